//! Asks the user to confirm that they want to quit.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Choice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 36;

/// The question, which warns if quitting would stop a turn.
pub(crate) struct Quit {
    pager: Pager,
    buttons: Buttons,
}

impl Quit {
    pub(crate) fn new(stops_turn: bool, quit_key: &str) -> Self {
        let mut listing = Listing::default();
        if stops_turn {
            listing.push_prose("This stops the running turn.", styles::WARNING);
        }
        listing.push_prose(&format!("Press {quit_key} again to quit."), styles::TEXT);
        Self {
            pager: Pager::new("Quit?", listing, WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Quit"), (Action::No, "Stay")], Action::No),
        }
    }
}

impl Dialog for Quit {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::YesNo]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.buttons.handle_action(self.action_for(input)) {
            Some(Action::Yes) => Reaction::Done(Choice::Quit),
            Some(Action::No) => Reaction::Close,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
