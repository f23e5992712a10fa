//! Shows the files of a project that could run commands or redirect keys, and asks whether they may take effect.

use crush_ports::protocol::TrustRequest;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{ChatChoice, Choice, Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;
use crate::widgets::text::BaseDirs;

const WIDTH: u16 = 100;

/// The trust prompt, whose default answer is to go on without the files.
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
            pager: Pager::new("Trust this project?", listing, WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Trust"), (Action::No, "Go on without them")], Action::No),
        }
    }
}

impl Dialog for Trust {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Buttons, Scope::Pager, Scope::YesNo]
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.set_focused(is_focused);
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.buttons.handle_action(self.action_for(input)) {
            Some(Action::Yes) => return Reaction::done(ChatChoice::GrantTrust),
            Some(Action::No) => return Reaction::Done(Choice::RefuseTrust),
            Some(Action::Scroll(scroll)) => self.pager.scroll(scroll),
            _ => {}
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
