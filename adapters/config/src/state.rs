//! The state file, which Go Crush also reads and writes.

use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::preferences::Preference;
use crush_domain::secret::Secret;
use crush_ports::protocol::Reasoning;
use serde_json::{Value, json};

use crate::file;
use crate::json::Object;
use crate::places::Places;

const MAX_RECENT: usize = 5;

pub(crate) fn location(places: &Places) -> PathBuf {
    places.data.join("crush.json")
}

pub(crate) fn remember_model(places: &Places, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
    let slot = match slot {
        Slot::Large => "large",
        Slot::Small => "small",
    };
    let is_same = |entry: &Value| entry["provider"] == model.provider && entry["model"] == model.model;
    let change = |state: &mut Object| {
        let chosen = json!({"model": model.model, "provider": model.provider});
        let recent = section(state, "recent_models").entry(slot).or_insert(Value::Null);
        let earlier = recent.as_array().into_iter().flatten().filter(|entry| !is_same(entry)).cloned();
        *recent = std::iter::once(chosen.clone()).chain(earlier).take(MAX_RECENT).collect();
        // Choosing the same model again keeps the effort that was saved with it.
        let current = section(state, "models").entry(slot).or_insert(Value::Null);
        if !is_same(current) {
            *current = chosen;
        }
    };
    file::update_json(&location(places), change).map(drop)
}

pub(crate) fn remember_reasoning(places: &Places, reasoning: &Reasoning) -> Result<(), Failure> {
    let values = [
        ("reasoning_effort", json!(reasoning.effort.as_deref().unwrap_or_default())),
        ("think", json!(reasoning.think)),
    ];
    set(places, &["models", "large"], values)
}

pub(crate) fn remember_preference(places: &Places, preference: Preference) -> Result<(), Failure> {
    match preference {
        Preference::Compact(compact) => set(places, &["options", "tui"], [("compact_mode", json!(compact))]),
        Preference::Transparent(transparent) => set(places, &["options", "tui"], [("transparent", json!(transparent))]),
        Preference::Theme(name) => set(places, &["options", "tui"], [("theme", json!(name))]),
        Preference::Notifications(style) => set(places, &["options"], [("notifications", json!(style))]),
    }
}

/// A saved key is expanded when it is read, so whatever would run or change in it is escaped.
pub(crate) fn remember_key(places: &Places, provider: &str, key: &Secret) -> Result<(), Failure> {
    let key = key.expose();
    let escaped = if key.contains(['$', '`']) {
        key.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`")
    } else {
        key.to_owned()
    };
    set(places, &["providers", provider], [("api_key", json!(escaped))])
}

fn set<const N: usize>(places: &Places, path: &[&str], values: [(&str, Value); N]) -> Result<(), Failure> {
    let change = |state: &mut Object| {
        path.iter()
            .fold(state, |object, key| section(object, key))
            .extend(values.map(|(key, value)| (key.to_owned(), value)));
    };
    file::update_json(&location(places), change).map(drop)
}

pub(crate) fn with_recent(recent: &[ModelRef], model: &ModelRef) -> Vec<ModelRef> {
    std::iter::once(model).chain(recent.iter().filter(|other| *other != model)).take(MAX_RECENT).cloned().collect()
}

fn section<'a>(state: &'a mut Object, key: &str) -> &'a mut Object {
    let value = state.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Object::new().into();
    }
    let Value::Object(object) = value else { unreachable!("it was just made an object") };
    object
}
