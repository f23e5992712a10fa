//! Offers to have the agent write the project's first context file.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

/// Nobody asked for it, so it gives way to any input that is not an answer.
pub(crate) struct Initialize {
    pager: Pager,
    buttons: Buttons,
}

impl Initialize {
    pub(crate) fn new(file: &str) -> Self {
        let mut listing = Listing::default();
        let offer = format!("The agent can study this project and write {file}, which every later session reads.");
        listing.push_prose(&offer, styles::TEXT);
        listing.push_prose("You can also do this later, from the command palette.", styles::MUTED);
        Self {
            pager: Pager::new("Initialize this project?".to_owned(), listing, 60),
            buttons: Buttons::new(vec![(Action::Yes, "Initialize"), (Action::No, "No thanks")], Action::Yes),
        }
    }
}

impl Dialog for Initialize {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Offer, Scope::YesNo]
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.is_focused = is_focused;
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let action = self.action(input);
        if action.is_none() {
            return Reaction::GiveWay;
        }
        match self.buttons.resolve(action) {
            Some(Action::Yes) => Reaction::Perform(AppCommand::Initialize),
            Some(Action::No) => Reaction::DeclineInitialization,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }
}
