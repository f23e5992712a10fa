//! The one table of keys, which feeds the handlers, the help line, the full help and the palette. A binding maps
//! keys to an [`Action`] within a [`Scope`]. Whatever has the keyboard names the scopes that apply to it.

mod action;
mod binding;
mod dialogs;
mod map;
mod names;
mod panes;
mod scope;
mod table;

use crossterm::event::KeyEvent;

pub(crate) use self::action::{Action, AppCommand, Scroll};
pub(crate) use self::map::Keymap;
pub(crate) use self::scope::Scope;
pub(crate) use self::table::{bindings, key_for};
use crate::input::Input;

/// Returns what `key` does in the first of `scopes` that binds it, for scopes whose keys cannot be rebound.
pub(crate) fn action(scopes: &[Scope], key: KeyEvent) -> Option<Action> {
    Keymap::default().action(scopes, key)
}

/// Whether `input` is the default key for quitting. It is for screens that come before the user's config is read.
pub(crate) fn is_quit(input: &Input) -> bool {
    input.key().and_then(|key| action(&[Scope::Always], key)) == Some(Action::Run(AppCommand::Quit))
}
