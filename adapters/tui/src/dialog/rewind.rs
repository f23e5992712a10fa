//! Shows what a rewind or a redo would do, and asks how much of it to do.

use crush_domain::undo::{self, Wish};
use crush_ports::protocol::RewindView;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::buttons::Buttons;
use super::pager::Pager;
use super::review::{DIFF_WIDTH, list_changes};
use super::{Dialog, Reaction};
use crate::ink;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::listing::Listing;
use crate::syntax::Code;
use crate::text::{Wrap, counted};

pub(crate) struct Rewind {
    wish: Wish,
    has_conflicts: bool,
    has_files: bool,
    pager: Pager,
    buttons: Buttons,
}

impl Rewind {
    pub(crate) fn new(wish: Wish, view: &RewindView) -> Self {
        let (mut listing, has_conflicts, has_files) =
            (Listing::default(), !view.conflicts.is_empty(), !view.files.is_empty());
        view.prompts
            .iter()
            .for_each(|prompt| listing.push(Span::styled("> ", ink::ACCENT), prompt, ink::STRONG, Wrap::Words));
        listing.blank();
        if has_conflicts {
            let warning =
                format!("Changed meanwhile: {}. Going on sets those versions aside.", undo::listed(&view.conflicts));
            listing.prose(&warning, ink::WARNING.bold());
        }
        view.caveats.iter().for_each(|caveat| listing.prose(caveat, ink::WARNING));
        listing.prose(if has_files { "These files would be:" } else { "No file would change." }, ink::MUTED);
        list_changes(&mut listing, &view.files);
        let (verb, mut buttons) = match wish {
            Wish::Redo => ("Bring back", vec![(Action::Yes, "Redo")]),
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
        buttons.extend((wish != Wish::Redo).then_some((Action::Fork, "Fork instead")));
        buttons.push((Action::No, "Cancel"));
        let title = format!("{verb} {}?", counted(view.prompts.len(), "turn"));
        let pager = Pager::new(title, listing, if has_files { DIFF_WIDTH } else { 72 });
        Self {
            wish,
            has_conflicts,
            has_files,
            pager,
            buttons: Buttons::new(buttons, if has_conflicts { Action::No } else { Action::Yes }),
        }
    }
}

impl Dialog for Rewind {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo, Scope::Rewind]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let (action, force) = (self.buttons.resolve(self.action(input)), self.has_conflicts);
        let wish = match (action, self.wish.clone()) {
            (Some(Action::No), _) => return Reaction::Close,
            (Some(Action::Scroll(scroll)), _) => {
                self.pager.scroll(scroll);
                return Reaction::Handled;
            }
            (Some(Action::Fork), Wish::Rewind { to, .. }) => return Reaction::Do(Box::new(|app| app.fork(to))),
            (Some(Action::Yes), wish) => wish,
            (Some(Action::FilesOnly), Wish::Rewind { to, .. }) if self.has_files => {
                Wish::Rewind { to, scope: undo::Scope::Files }
            }
            (Some(Action::ChatOnly), Wish::Rewind { to, .. }) => Wish::Rewind { to, scope: undo::Scope::Conversation },
            _ => return Reaction::Handled,
        };
        Reaction::Do(Box::new(move |app| app.rewind(wish, force)))
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }

    fn uncolored(&mut self) -> Vec<Code> {
        std::mem::take(&mut self.pager.uncolored)
    }
}
