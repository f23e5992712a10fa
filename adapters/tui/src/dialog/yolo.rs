//! Confirms that tools may run unasked.

use crush_domain::permission::Mode;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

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
            pager: Pager::new("Turn on yolo mode?".to_owned(), listing, 68),
            buttons: Buttons::new(vec![(Action::Yes, "Turn on"), (Action::No, "Keep asking")], Action::No),
        }
    }
}

impl Dialog for Yolo {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::YesNo]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match self.buttons.resolve(self.action(input)) {
            Some(Action::Yes) => Reaction::Do(Box::new(|app| app.set_mode(Mode { yolo: true, ..app.mode() }))),
            Some(Action::No) => Reaction::Close,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }
}
