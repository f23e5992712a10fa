//! One row of the key table, and the builder with which the table is written.

use super::action::Action;
use super::scope::Scope;

/// Says what some keys do in one scope, and where the user gets to see that.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Binding {
    pub scope: Scope,
    /// The default keys. Ask a `Keymap` for those in use.
    pub(super) keys: &'static [&'static str],
    pub action: Action,
    /// The name under which the user can rebind it. It is empty if they cannot.
    pub name: &'static str,
    /// Its text in the help line. It is empty if the help line leaves it out.
    pub(super) help: &'static str,
    pub palette: Option<PaletteEntry>,
}

/// How the command palette lists a binding.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PaletteEntry {
    pub label: &'static str,
    /// Other words that find it.
    pub aliases: &'static str,
}

/// Starts a binding. `keys` may be empty, for an action that only the palette or the user's own key reaches.
pub(super) const fn bind(scope: Scope, keys: &'static [&'static str], action: Action) -> Binding {
    Binding { scope, keys, action, name: "", help: "", palette: None }
}

impl Binding {
    /// Lets the user rebind it, and lists it in the full help. The keys of dialogs have no names.
    pub(super) const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Puts its first key in the help line. Neighbours with the same text share an entry.
    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// Lists it in the command palette.
    pub(super) const fn palette(self, label: &'static str, aliases: &'static str) -> Self {
        Self { palette: Some(PaletteEntry { label, aliases }), ..self }
    }
}
