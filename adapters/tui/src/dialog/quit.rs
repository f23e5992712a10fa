//! Asks the user to confirm that they want to quit.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::buttons::Buttons;
use super::pager::Pager;
use super::{Choice, Dialog, Reaction, RootChoice};
use crate::input::Input;
use crate::keys::{Action, AppCommand, Scope};
use crate::theme::styles;
use crate::widgets::listing::Listing;

const WIDTH: u16 = 36;
const WIDTH_WITH_TURNS: u16 = 56;

/// The question. If quitting would stop turns, it says so and offers to leave them running.
pub(crate) struct Quit {
    pager: Pager,
    buttons: Buttons,
    has_turns: bool,
}

impl Quit {
    pub(crate) fn new(turn_count: usize, quit_key: &str) -> Self {
        let has_turns = turn_count > 0;
        let mut listing = Listing::default();
        let mut buttons = vec![(Action::Yes, "Quit"), (Action::No, "Stay")];
        if has_turns {
            let (turns, them) = if turn_count == 1 {
                ("the running turn".into(), "it")
            } else {
                (format!("{turn_count} running turns"), "them")
            };
            listing.push_prose(&format!("This stops {turns}."), styles::WARNING);
            listing.push_prose(&format!("Background quits and leaves {them} running."), styles::TEXT);
            buttons.insert(1, (Action::LeaveRunning, "Background"));
        }
        listing.push_prose(&format!("Press {quit_key} again to quit."), styles::TEXT);
        Self {
            pager: Pager::new("Quit?", listing, if has_turns { WIDTH_WITH_TURNS } else { WIDTH }),
            buttons: Buttons::new(buttons, Action::No),
            has_turns,
        }
    }
}

impl Dialog for Quit {
    fn scopes(&self) -> &'static [Scope] {
        if self.has_turns {
            &[Scope::Buttons, Scope::YesNo, Scope::QuitWithTurns]
        } else {
            &[Scope::Buttons, Scope::YesNo]
        }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        match self.buttons.handle_action(self.action_for(input)) {
            Some(Action::Yes) => Reaction::done(RootChoice::Quit),
            Some(Action::LeaveRunning) => Reaction::Done(Choice::Command(AppCommand::SendToBackground)),
            Some(Action::No) => Reaction::Close,
            _ => Reaction::Handled,
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        self.pager.draw_with_buttons(frame, screen, &self.buttons);
    }
}
