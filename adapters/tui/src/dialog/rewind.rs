//! Shows what a rewind or a redo would do, and asks how much of it to do.

use crush_domain::project::undo::{self, UndoRequest};
use crush_ports::protocol::RewindView;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::buttons::Buttons;
use super::pager::Pager;
use super::review::{DIFF_WIDTH, append_changes};
use super::{Dialog, Reaction, SessionChoice};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::{Wrap, pluralize};

const TEXT_WIDTH: u16 = 72;

/// The preview of a rewind or a redo, with a button for each way to go on.
pub(crate) struct Rewind {
    request: UndoRequest,
    /// Whether the preview warned of conflicts or gaps. Going on then overrides them.
    needs_force: bool,
    has_files: bool,
    pager: Pager,
    buttons: Buttons,
}

impl Rewind {
    /// Makes the dialog around the `listing` that [`Self::describe`] made of `view`.
    pub(crate) fn new(mut request: UndoRequest, view: &RewindView, listing: Listing) -> Self {
        // The user confirms the prompt that was shown, even if a later one has arrived by then.
        if let UndoRequest::Rewind { to: to @ None, .. } = &mut request {
            to.clone_from(&view.first_message);
        }
        let needs_force = !view.conflicts.is_empty() || !view.gaps.is_empty();
        let has_files = !view.files.is_empty();
        let verb = if request == UndoRequest::Redo { "Bring back" } else { "Take back" };
        let title = format!("{verb} {}?", pluralize(view.prompts.len(), "turn"));
        let pager = Pager::new(&title, listing, if has_files { DIFF_WIDTH } else { TEXT_WIDTH });
        let default = if needs_force || !view.blockers.is_empty() { Action::No } else { Action::Yes };
        let buttons = Buttons::new(buttons(&request, view), default);
        Self { request, needs_force, has_files, pager, buttons }
    }

    /// Writes the dialog's text. It compares whole files, so call it off the thread that draws.
    pub(crate) fn describe(view: &RewindView) -> Listing {
        let mut listing = Listing::default();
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
        let heading = if view.files.is_empty() { "No file would change." } else { "These files would be:" };
        listing.push_prose(heading, styles::MUTED);
        append_changes(&mut listing, &view.files);
        listing
    }

    fn confirm(&self, request: UndoRequest) -> Reaction {
        Reaction::done(SessionChoice::Rewind { request, force: self.needs_force })
    }
}

/// While something blocks the files from being restored, only the buttons that leave them alone are offered.
fn buttons(request: &UndoRequest, view: &RewindView) -> Vec<(Action, &'static str)> {
    let is_blocked = !view.blockers.is_empty();
    let mut buttons = Vec::new();
    if *request == UndoRequest::Redo {
        if !is_blocked {
            buttons.push((Action::Yes, "Redo"));
        }
    } else {
        if is_blocked {
            buttons.push((Action::ChatOnly, "Conversation only"));
        } else if view.files.is_empty() {
            buttons.push((Action::Yes, "Rewind"));
        } else {
            buttons.push((Action::Yes, "Both"));
            buttons.push((Action::FilesOnly, "Files only"));
            buttons.push((Action::ChatOnly, "Conversation only"));
        }
        buttons.push((Action::Fork, "Fork instead"));
    }
    buttons.push((Action::No, "Cancel"));
    buttons
}

impl Dialog for Rewind {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo, Scope::Rewind]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let Some(action) = self.buttons.handle_action(self.action_for(input)) else { return Reaction::Handled };
        match (action, self.request.clone()) {
            (Action::No, _) => Reaction::Close,
            (Action::Yes, request) => self.confirm(request),
            (Action::FilesOnly, UndoRequest::Rewind { to, .. }) if self.has_files => {
                self.confirm(UndoRequest::Rewind { to, scope: undo::Scope::Files })
            }
            (Action::ChatOnly, UndoRequest::Rewind { to, .. }) => {
                self.confirm(UndoRequest::Rewind { to, scope: undo::Scope::Conversation })
            }
            (Action::Fork, UndoRequest::Rewind { to, .. }) => Reaction::done(SessionChoice::Fork { before: to }),
            (Action::Scroll(scroll), _) => {
                self.pager.scroll(scroll);
                Reaction::Handled
            }
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }

    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        self.pager.take_uncolored()
    }
}
