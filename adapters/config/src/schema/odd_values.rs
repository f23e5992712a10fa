//! Decides what a value that the schema refuses costs. It costs only what it configures, unless going on without it
//! could leave the agent with less restraint, or send data elsewhere, than the user meant.

use std::collections::HashMap;

use crush_domain::extension::hook::HookEvent;
use serde_json::Value;

use super::validate::{self, Invalid, KeyPath};
use crate::json::{self, Object};

/// The layer is checked again after each odd value. With more than this many, it is no config of ours.
const MAX_ODD_VALUES: usize = 100;
/// Without one of these options, calls would not be restricted, or sessions would be kept somewhere else.
const ESSENTIAL_OPTIONS: [&str; 6] =
    ["data_directory", "disabled_tools", "project_name", "sandbox", "storage", "verify_command"];
/// The keys of a provider or a server that do not bear on where it is, what it runs or whether it is used.
const MINOR_KEYS: [&str; 10] = [
    "summary",
    "title",
    "cache_markers",
    "discover_models",
    "flat_rate",
    "id",
    "models",
    "name",
    "sessionless",
    "timeout",
];

/// What is done about an odd value.
#[derive(Debug, PartialEq)]
pub(crate) enum Remedy {
    Stop,
    /// The value that this many of the keys lead to is left out.
    LeaveOut(usize),
    /// The option gets its more careful value.
    Replace(Value),
    /// The provider or server is turned off with this key of its entry. Leaving it out would leave it on, as a lower
    /// layer or the catalog defines it.
    TurnOff(&'static str),
}

/// A value that was refused, with what became of it.
pub(crate) struct OddValue {
    /// Where the value is in the file as it was written.
    pub keys: KeyPath,
    pub message: String,
}

/// What is wrong with a layer that can be used all the same.
#[derive(Default)]
pub(crate) struct Findings {
    pub odd_values: Vec<OddValue>,
    pub unknown_keys: Vec<KeyPath>,
}

/// Takes the odd values out of a layer. It fails at one that work must not go on without.
pub(crate) fn remove(layer: &mut Object) -> Result<Findings, Invalid> {
    let mut odd_values = Vec::new();
    let mut removed_items = RemovedItems::default();
    loop {
        let invalid = match validate::check(layer) {
            Ok(unknown_keys) => return Ok(Findings { odd_values, unknown_keys }),
            Err(invalid) => invalid,
        };
        let written_keys = removed_items.as_written(&invalid.keys);
        let remedy = if odd_values.len() < MAX_ODD_VALUES { remedy_for(&invalid.keys) } else { Remedy::Stop };
        let Some(outcome) = apply(remedy, &invalid.keys, layer, &mut removed_items) else {
            return Err(Invalid { keys: written_keys, ..invalid });
        };
        let message = format!("{}: {}; {outcome}", validate::dotted(&written_keys), invalid.cause);
        odd_values.push(OddValue { keys: written_keys, message });
    }
}

/// Picks the remedy for an odd value at the place that `keys` lead to.
pub(crate) fn remedy_for(keys: &[impl AsRef<str>]) -> Remedy {
    let keys: Vec<_> = keys.iter().map(AsRef::as_ref).collect();
    let leave_out = Remedy::LeaveOut(keys.len());
    match keys[..] {
        ["permissions", "allowed_tools", ..] => leave_out,
        [] | ["options" | "hooks" | "models"] | ["permissions", ..] => Remedy::Stop,
        ["models", "large"] | ["models", "large", "provider" | "model"] => Remedy::Stop,
        ["hooks", event, ..] if HookEvent::may_mean_a_guard(event) => Remedy::Stop,
        // A hook that lost its matcher or its condition would run more often than it is meant to.
        ["hooks", _, _, ..] => Remedy::LeaveOut(3),
        ["options", option, ..] if ESSENTIAL_OPTIONS.contains(&option) => Remedy::Stop,
        ["options", "disable_default_providers" | "disable_metrics" | "disable_provider_auto_update"] => {
            Remedy::Replace(true.into())
        }
        ["options", "auto_lsp" | "recall" | "sandbox_network"] => Remedy::Replace(false.into()),
        ["options", "run_approval"] => Remedy::Replace("ask".into()),
        ["providers" | "mcp" | "lsp" | "custom_tools", _, key, ..] if MINOR_KEYS.contains(&key) => leave_out,
        ["providers", _, ..] => Remedy::TurnOff("disable"),
        ["mcp" | "lsp" | "custom_tools", _, ..] => Remedy::TurnOff("disabled"),
        _ => leave_out,
    }
}

/// Changes the layer, and returns the words for what has happened. It is `None` if loading must stop.
fn apply(remedy: Remedy, keys: &[String], layer: &mut Object, removed_items: &mut RemovedItems) -> Option<String> {
    match remedy {
        Remedy::Stop => None,
        Remedy::LeaveOut(depth) => {
            let (last, parents) = keys[..depth].split_last()?;
            if parents.is_empty() {
                layer.shift_remove(last)?;
            } else if let Value::Array(items) = json::at_mut(layer, parents)? {
                items.remove(last.parse().ok().filter(|index| *index < items.len())?);
                removed_items.add(parents);
            } else {
                json::at_mut(layer, parents)?.as_object_mut()?.shift_remove(last)?;
            }
            Some(if depth == keys.len() { "it is left out" } else { "the hook is left out" }.to_owned())
        }
        Remedy::Replace(value) => {
            let outcome = format!("it counts as {value}");
            *json::at_mut(layer, keys)? = value;
            Some(outcome)
        }
        Remedy::TurnOff(switch) => {
            let entry = json::section(json::section(layer, &keys[0]), &keys[1]);
            if let Some(key) = keys.get(2) {
                entry.shift_remove(key);
            }
            entry.insert(switch.to_owned(), true.into());
            Some(format!("{} is turned off", validate::dotted(&keys[..2])))
        }
    }
}

/// Counts the items that have been removed from each list. They are found in order, so all came before the next one.
#[derive(Default)]
struct RemovedItems(HashMap<KeyPath, usize>);

impl RemovedItems {
    fn add(&mut self, list: &[String]) {
        *self.0.entry(self.as_written(list)).or_default() += 1;
    }

    /// Turns positions in the shortened lists into positions in the file.
    fn as_written(&self, keys: &[String]) -> KeyPath {
        let mut written = KeyPath::new();
        for key in keys {
            match (self.0.get(&written), key.parse::<usize>()) {
                (Some(removed), Ok(index)) => written.push((index + removed).to_string()),
                _ => written.push(key.clone()),
            }
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn without_odd_values(layer: Value) -> Option<(Value, Vec<String>)> {
        let mut layer = layer.as_object().unwrap().clone();
        let findings = remove(&mut layer).ok()?;
        Some((layer.into(), findings.odd_values.into_iter().map(|odd| odd.message).collect()))
    }

    #[test]
    fn an_allow_rule_that_cannot_be_read_allows_nothing_and_the_others_hold() {
        let layer = json!({"permissions": {"allowed_tools": ["git log", "view", 7]}});
        let (layer, messages) = without_odd_values(layer).unwrap();
        assert_eq!(layer, json!({"permissions": {"allowed_tools": ["view"]}}));
        assert!(messages[0].contains("did you mean bash(git log *)?"), "{messages:?}");
        assert!(messages[1].starts_with("permissions.allowed_tools[2]: "), "{messages:?}");
    }

    #[test]
    fn an_odd_value_costs_only_what_it_configures() {
        let (layer, _) = without_odd_values(json!({
            "options": {"debug": "yes", "disable_metrics": "yes", "tui": {"diff_mode": "wide", "compact_mode": true}},
            "mcp": {"a": {"type": "ws"}, "b": {"type": "streamable-http", "timeout": "9"}, "c": "npx c"},
            "providers": {"own": {"base_url": 8080}},
            "hooks": {"SessionEnd": [{"command": "a", "matcher": "("}, {"command": "b"}]},
            "env": 1,
        }))
        .unwrap();
        let expected = json!({
            "options": {"disable_metrics": true, "tui": {"compact_mode": true}},
            "mcp": {"a": {"disabled": true}, "b": {"type": "streamable-http"}, "c": {"disabled": true}},
            "providers": {"own": {"disable": true}},
            "hooks": {"SessionEnd": [{"command": "b"}]},
        });
        assert_eq!(layer, expected);
    }

    #[test]
    fn an_odd_guard_stops_loading() {
        for layer in [
            json!({"permissions": {"deny": ["git push"]}}),
            json!({"permissions": ["bash"]}),
            json!({"options": {"sandbox": true}}),
            json!({"options": {"disabled_tools": "bash"}}),
            json!({"hooks": {"PreToolUse": [{"command": "a", "timeout": "9"}]}}),
        ] {
            assert_eq!(without_odd_values(layer.clone()), None, "{layer}");
        }
    }
}
