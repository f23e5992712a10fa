//! Joins the two halves of the key table.

use super::action::Action;
use super::binding::Binding;
use super::{dialogs, panes};

pub(crate) fn bindings() -> impl Iterator<Item = &'static Binding> {
    panes::BINDINGS.iter().chain(dialogs::BINDINGS)
}

/// Returns the key to show for a dialog's action, or an empty string if it has none.
pub(crate) fn key_for(action: Action) -> &'static str {
    let binding = dialogs::BINDINGS.iter().find(|binding| binding.action == action);
    binding.and_then(|binding| binding.keys.first().copied()).unwrap_or("")
}
