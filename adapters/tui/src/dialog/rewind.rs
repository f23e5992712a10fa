//! Shows what a rewind or a redo would do, and asks how much of it to do.

use crush_domain::project::undo::{self, UndoRequest};
use crush_ports::protocol::RewindView;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::buttons::Buttons;
use super::pager::Pager;
use super::review::{DIFF_WIDTH, list_changes};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::text::{Wrap, pluralize};

pub(crate) struct Rewind {
    request: UndoRequest,
    needs_force: bool,
    has_files: bool,
    pager: Pager,
    buttons: Buttons,
}

impl Rewind {
    pub(crate) fn new(request: UndoRequest, view: &RewindView) -> Self {
        let mut listing = Listing::default();
        let needs_force = !view.conflicts.is_empty() || !view.gaps.is_empty();
        let has_files = !view.files.is_empty();
        for prompt in &view.prompts {
            listing.push(Span::styled("> ", styles::ACCENT), prompt, styles::STRONG, Wrap::Words);
        }
        listing.push_blank();
        for reason in view.blockers.iter().chain(&view.gaps) {
            listing.push_prose(reason, styles::WARNING.bold());
        }
        if !view.conflicts.is_empty() {
            let warning =
                format!("Changed meanwhile: {}. Going on sets those versions aside.", undo::listed(&view.conflicts));
            listing.push_prose(&warning, styles::WARNING.bold());
        }
        for caveat in &view.caveats {
            listing.push_prose(caveat, styles::WARNING);
        }
        for (command, paths) in view.paths_by_command() {
            listing.push_prose(&format!("Changed while `{command}` ran: {}.", undo::listed(&paths)), styles::MUTED);
        }
        listing.push_prose(if has_files { "These files would be:" } else { "No file would change." }, styles::MUTED);
        list_changes(&mut listing, &view.files);
        let is_blocked = !view.blockers.is_empty();
        let (verb, mut buttons) = match request {
            UndoRequest::Redo if is_blocked => ("Bring back", Vec::new()),
            _ if is_blocked => ("Take back", vec![(Action::ChatOnly, "Conversation only")]),
            UndoRequest::Redo => ("Bring back", vec![(Action::Yes, "Redo")]),
            _ if has_files => {
                let buttons = vec![
                    (Action::Yes, "Both"),
                    (Action::FilesOnly, "Files only"),
                    (Action::ChatOnly, "Conversation only"),
                ];
                ("Take back", buttons)
            }
            _ => ("Take back", vec![(Action::Yes, "Rewind")]),
        };
        buttons.extend((request != UndoRequest::Redo).then_some((Action::Fork, "Fork instead")));
        buttons.push((Action::No, "Cancel"));
        let title = format!("{verb} {}?", pluralize(view.prompts.len(), "turn"));
        let pager = Pager::new(title, listing, if has_files { DIFF_WIDTH } else { 72 });
        Self {
            request,
            needs_force,
            has_files,
            pager,
            buttons: Buttons::new(buttons, if needs_force || is_blocked { Action::No } else { Action::Yes }),
        }
    }
}

impl Dialog for Rewind {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo, Scope::Rewind]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let (action, force) = (self.buttons.resolve(self.action(input)), self.needs_force);
        let request = match (action, self.request.clone()) {
            (Some(Action::No), _) => return Reaction::Close,
            (Some(Action::Scroll(scroll)), _) => {
                self.pager.scroll(scroll);
                return Reaction::Handled;
            }
            (Some(Action::Fork), UndoRequest::Rewind { to, .. }) => return Reaction::Do(Box::new(|app| app.fork(to))),
            (Some(Action::Yes), request) => request,
            (Some(Action::FilesOnly), UndoRequest::Rewind { to, .. }) if self.has_files => {
                UndoRequest::Rewind { to, scope: undo::Scope::Files }
            }
            (Some(Action::ChatOnly), UndoRequest::Rewind { to, .. }) => {
                UndoRequest::Rewind { to, scope: undo::Scope::Conversation }
            }
            _ => return Reaction::Handled,
        };
        Reaction::Do(Box::new(move |app| app.rewind(request, force)))
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }

    fn uncolored(&mut self) -> Vec<HighlightedCode> {
        std::mem::take(&mut self.pager.uncolored)
    }
}
