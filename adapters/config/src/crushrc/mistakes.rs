//! Decides what a mistake in the call of a builtin costs. As in `crush.json`, it costs only what it configures, unless
//! that is a guard.

use super::change::{Action, Change};
use crate::schema::odd_values::{self, Remedy};

/// The changes that take the place of a setting which could not be made, with the words for what has happened.
pub(super) struct Fallback {
    pub changes: Vec<Change>,
    pub outcome: String,
}

/// Returns `None` if loading must stop without the setting that `keys` lead to.
pub(super) fn fallback_for(keys: &[&str]) -> Option<Fallback> {
    match odd_values::remedy_for(keys) {
        Remedy::Stop => None,
        Remedy::LeaveOut(_) => Some(left_out()),
        Remedy::Replace(value) => {
            let outcome = format!("{} counts as {value}", keys.join("."));
            Some(Fallback { changes: vec![Change::new(keys, "", Action::Set(value))], outcome })
        }
        Remedy::TurnOff(switch) => {
            let change = Change::new(&keys[..2], switch, Action::Set(true.into()));
            Some(Fallback { changes: vec![change], outcome: format!("{} is turned off", keys[..2].join(".")) })
        }
    }
}

pub(super) fn left_out() -> Fallback {
    Fallback { changes: Vec::new(), outcome: "it is left out".to_owned() }
}
