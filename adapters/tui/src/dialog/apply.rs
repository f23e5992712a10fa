//! Shows the work in a session's worktree, and asks whether to merge it into the user's files.

use crush_domain::project::undo;
use crush_ports::protocol::ApplyView;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::review::{DIFF_WIDTH, append_changes};
use super::{Dialog, Reaction, SessionChoice};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::syntax::HighlightedCode;

const TEXT_WIDTH: u16 = 60;

pub(crate) struct Apply {
    pager: Pager,
    buttons: Buttons,
    can_apply: bool,
}

impl Apply {
    /// Makes the dialog around the `listing` that [`Self::describe`] made of `view`.
    pub(crate) fn new(view: &ApplyView, listing: Listing) -> Self {
        let can_apply = view.conflicts.is_empty() && !view.is_up_to_date;
        let buttons = if can_apply {
            Buttons::new(vec![(Action::Yes, "Apply"), (Action::No, "Cancel")], Action::Yes)
        } else {
            Buttons::new(vec![(Action::No, "Close")], Action::No)
        };
        let title = format!("Apply the worktree {} to your files?", view.worktree);
        let width = if view.is_up_to_date { TEXT_WIDTH } else { DIFF_WIDTH };
        Self { pager: Pager::new(&title, listing, width), buttons, can_apply }
    }

    /// Writes the dialog's text. It compares whole files, so call it off the thread that draws.
    pub(crate) fn describe(view: &ApplyView) -> Listing {
        let mut listing = Listing::default();
        if !view.left_out.is_empty() {
            let warning = format!(
                "These differ too, but are not applied since git ignores them: {}.",
                undo::listed(&view.left_out)
            );
            listing.push_prose(&warning, styles::WARNING);
        }
        if view.is_up_to_date {
            listing.push_prose("Your files already have all that can be applied.", styles::MUTED);
            return listing;
        }
        if !view.conflicts.is_empty() {
            let files = undo::listed(&view.conflicts);
            let warning = format!("Nothing can be applied, since your own changes conflict with these: {files}.");
            listing.push_prose(&warning, styles::WARNING.bold());
        }
        if !view.merged.is_empty() {
            listing.push_prose(&format!("Your own changes stay in {}.", undo::listed(&view.merged)), styles::MUTED);
        }
        append_changes(&mut listing, &view.files);
        listing
    }
}

impl Dialog for Apply {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.buttons.handle_action(self.action_for(input)) {
            Some(Action::Yes) if self.can_apply => return Reaction::done(SessionChoice::Apply),
            Some(Action::No) => return Reaction::Close,
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }

    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        self.pager.take_uncolored()
    }
}
