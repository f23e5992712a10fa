//! Confirms leaving.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

pub(crate) struct Quit {
    pager: Pager,
    buttons: Buttons,
}

impl Quit {
    pub(crate) fn new(busy: bool, key: &str) -> Self {
        let mut listing = Listing::default();
        if busy {
            listing.push_prose("This stops the running turn.", styles::WARNING);
        }
        listing.push_prose(&format!("Press {key} again to quit."), styles::TEXT);
        Self {
            pager: Pager::new("Quit?".to_owned(), listing, 36),
            buttons: Buttons::new(vec![(Action::Yes, "Quit"), (Action::No, "Stay")], Action::No),
        }
    }
}

impl Dialog for Quit {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::YesNo]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match self.buttons.resolve(self.action(input)) {
            Some(Action::Yes) => Reaction::Quit,
            Some(Action::No) => Reaction::Close,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }
}
