//! Shows a project's files and asks whether they may take effect.

use crush_ports::protocol::TrustRequest;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::text::BaseDirs;

pub(crate) struct Trust {
    pager: Pager,
    buttons: Buttons,
}

impl Trust {
    pub(crate) fn new(request: &TrustRequest, base_dirs: &BaseDirs) -> Self {
        let mut listing = Listing::default();
        let warning = "These files can run commands or redirect your keys and code. Trust them only if you trust \
                       whoever wrote them. You will be asked again if they change.";
        listing.push_prose(warning, styles::TEXT);
        for file in &request.files {
            listing.push_blank();
            listing.push_verbatim(&base_dirs.abbreviate(&file.path), styles::STRONG);
            listing.push_prose(&file.reason, styles::WARNING);
            listing.push_verbatim(&file.content, styles::CODE);
        }
        Self {
            pager: Pager::new("Trust this project?".to_owned(), listing, 100),
            buttons: Buttons::new(vec![(Action::Yes, "Trust"), (Action::No, "Go on without them")], Action::No),
        }
    }
}

impl Dialog for Trust {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo]
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.is_focused = is_focused;
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match self.buttons.resolve(self.action(input)) {
            Some(answer @ (Action::Yes | Action::No)) => return Reaction::Trust(answer == Action::Yes),
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw(frame, screen, |width, rows| self.buttons.lines(width, rows));
    }
}
