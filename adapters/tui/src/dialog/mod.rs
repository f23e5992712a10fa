//! The dialogs. Each owns its state, its keys and its drawing, and answers an input with a [`Reaction`]. None of them
//! can reach the rest of the interface: what a dialog wants done is in the value that it returns.

mod agents;
mod apply;
mod arguments;
mod buttons;
mod frame;
mod help;
mod images;
mod import;
mod initialize;
mod jobs;
mod key_entry;
mod menu;
pub(crate) mod menus;
mod models;
mod pager;
mod palette;
mod permission;
mod picker;
mod queue;
mod quit;
mod race_board;
mod race_setup;
mod reaction;
mod results;
mod review;
mod rewind;
mod sessions;
mod sign_in;
mod stack;
mod trust;
mod welcome;
mod yolo;

use std::any::Any;

use ratatui::Frame;
use ratatui::layout::Rect;

pub(crate) use self::agents::AgentList;
pub(crate) use self::apply::Apply;
pub(crate) use self::arguments::Arguments;
pub(crate) use self::frame::answer_hint;
pub(crate) use self::help::Help;
pub(crate) use self::images::Images;
pub(crate) use self::import::ImportOffer;
pub(crate) use self::initialize::Initialize;
pub(crate) use self::jobs::Jobs;
pub(crate) use self::menu::Menu;
pub(crate) use self::models::Models;
pub(crate) use self::palette::{Palette, PaletteItem};
pub(crate) use self::permission::Permission;
pub(crate) use self::queue::Queue;
pub(crate) use self::quit::Quit;
pub(crate) use self::race_board::RaceBoard;
pub(crate) use self::race_setup::RaceSetup;
pub(crate) use self::reaction::{
    AfterSignIn, AgentAction, ChatChoice, Choice, RaceChoice, Reaction, RootChoice, SessionChoice,
};
pub(crate) use self::review::Review;
pub(crate) use self::rewind::Rewind;
pub(crate) use self::sessions::Sessions;
pub(crate) use self::sign_in::SignIn;
pub(crate) use self::stack::Stack;
pub(crate) use self::trust::Trust;
pub(crate) use self::welcome::Welcome;
pub(crate) use self::yolo::Yolo;
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll};
use crate::widgets::syntax::HighlightedCode;

/// A box that is drawn over the screen and can take the keyboard.
pub(crate) trait Dialog: Any + Send {
    /// Returns the scopes whose keys apply now. They also fill the help line.
    fn scopes(&self) -> &'static [Scope];

    fn handle_input(&mut self, input: &Input) -> Reaction;

    /// Draws the dialog somewhere within `screen`.
    fn draw(&mut self, frame: &mut Frame, screen: Rect);

    /// Tells the dialog whether keys reach it, so that it highlights no answer while they do not.
    fn set_focused(&mut self, _is_focused: bool) {}

    /// Returns the code that the last frame drew without colours.
    fn take_uncolored(&mut self) -> Vec<HighlightedCode> {
        Vec::new()
    }

    /// Returns what `input` means in the dialog's current scopes.
    fn action_for(&self, input: &Input) -> Option<Action> {
        match input {
            Input::Key(key) => keys::action(self.scopes(), *key),
            Input::Wheel(rows) => Some(Action::Scroll(Scroll::Lines(*rows))),
            _ => None,
        }
    }
}
