//! Offers to use the set-up that the user has made for other agents.

use crush_domain::settings::import::Import;
use crush_ports::protocol::Command;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Choice, Dialog, Reaction};
use crate::effect::Effect;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 64;

/// The offer. Nobody asked for it, so any input that is not an answer closes it and goes on to the editor.
pub(crate) struct ImportOffer {
    imports: Vec<Import>,
    pager: Pager,
    buttons: Buttons,
}

impl ImportOffer {
    pub(crate) fn new(imports: Vec<Import>) -> Self {
        let agents: Vec<_> = imports.iter().map(|import| import.title()).collect();
        let names: Vec<_> = imports.iter().map(|import| import.name()).collect();
        let mut listing = Listing::default();
        listing.push_prose(
            "Crush can use your instructions, commands, settings, hooks, servers and plugins where they are. It \
             changes none of them, and does not read your sign-in.",
            styles::TEXT,
        );
        let later = format!(
            "You will not be asked again. To do this later, add `option import {}` to your crushrc.",
            names.join(" ")
        );
        listing.push_prose(&later, styles::MUTED);
        Self {
            pager: Pager::new(&format!("Use your {} set-up?", agents.join(" and ")), listing, WIDTH),
            buttons: Buttons::new(vec![(Action::Yes, "Use it"), (Action::No, "No thanks")], Action::Yes),
            imports,
        }
    }
}

impl Dialog for ImportOffer {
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
        let accepted = match self.buttons.handle_action(action) {
            Some(Action::Yes) => self.imports.clone(),
            Some(Action::No) => Vec::new(),
            _ => return Reaction::Handled,
        };
        Reaction::Done(Choice::Effect(Effect::send(Command::AnswerImportOffer {
            offered: self.imports.clone(),
            accepted,
        })))
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
