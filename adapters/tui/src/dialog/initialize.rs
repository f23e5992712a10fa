//! Offers to have the agent study a new project and write its first context file.

use crush_ports::protocol::Command;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Choice, Dialog, Reaction};
use crate::effect::Effect;
use crate::input::Input;
use crate::keys::{Action, AppCommand, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 60;

/// The offer. Nobody asked for it, so any input that is not an answer closes it and goes on to the editor.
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
            pager: Pager::new("Initialize this project?", listing, WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Initialize"), (Action::No, "No thanks")], Action::Yes),
        }
    }
}

impl Dialog for Initialize {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::Offer, Scope::YesNo]
    }

    fn set_focused(&mut self, is_focused: bool) {
        self.buttons.set_focused(is_focused);
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        if action.is_none() {
            return Reaction::PassOn;
        }
        match self.buttons.handle_action(action) {
            Some(Action::Yes) => Reaction::Done(Choice::Command(AppCommand::Initialize)),
            Some(Action::No) => Reaction::Done(Choice::Effect(Effect::send(Command::EndInitializationOffers))),
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
