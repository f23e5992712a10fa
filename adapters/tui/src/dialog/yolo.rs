//! Asks the user to confirm yolo mode, in which tools run without asking for permission.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Choice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 68;

/// The question, whose default answer is to keep asking.
pub(crate) struct Yolo {
    pager: Pager,
    buttons: Buttons,
}

impl Yolo {
    pub(crate) fn new() -> Self {
        let mut listing = Listing::default();
        listing.push_prose("The agent will run commands and change files without asking.", styles::WARNING);
        listing.push_prose("Deny rules still hold. It lasts until you turn it off or quit.", styles::TEXT);
        Self {
            pager: Pager::new("Turn on yolo mode?", listing, WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Turn on"), (Action::No, "Keep asking")], Action::No),
        }
    }
}

impl Dialog for Yolo {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::YesNo]
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.buttons.handle_action(self.action_for(input)) {
            Some(Action::Yes) => Reaction::Done(Choice::EnableYolo),
            Some(Action::No) => Reaction::Close,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
