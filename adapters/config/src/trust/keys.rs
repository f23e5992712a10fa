//! Which keys of a project's `crush.json` need trust.
//!
//! A key is harmless if it chooses among the user's own models, changes the display or restricts the agent. Every
//! other key needs trust, and so does a choice of model that turns out to lead to another provider.

use serde_json::Value;

use crate::json::{self, Object};

const HARMLESS_SECTIONS: [&str; 4] = ["$schema", "models", "recent_models", "tools"];
const HARMLESS_OPTIONS: [&str; 12] = [
    "attribution",
    "cache_ttl",
    "disable_auto_summarize",
    "disabled_skills",
    "disabled_tools",
    "fallback_models",
    "idle_timeout",
    "max_background_jobs",
    "notifications",
    "request_timeout",
    "progress",
    "tui",
];

/// The keys of `layer` that need trust, joined with dots. An empty object or list sets nothing, and needs none.
pub(crate) fn needing_trust(layer: &Object) -> Vec<String> {
    let mut keys = Vec::new();
    for (key, value) in layer {
        if key != "options" && !HARMLESS_SECTIONS.contains(&key.as_str()) && !is_empty(value) {
            keys.push(key.clone());
        }
    }
    if let Some(Value::Object(options)) = layer.get("options") {
        for (key, value) in options {
            if !is_harmless_option(key, value) && !is_empty(value) {
                keys.push(format!("options.{key}"));
            }
        }
    }
    // A model's provider options can rewrite any part of a request.
    if let Some(Value::Object(slots)) = layer.get("models") {
        for (slot, model) in slots {
            if model.get("provider_options").is_some_and(|options| !is_empty(options)) {
                keys.push(format!("models.{slot}.provider_options"));
            }
        }
    }
    // A key binding could make the key that denies a tool call allow it.
    if json::at(layer, &["options", "tui", "keys"]).is_some_and(|bindings| !is_empty(bindings)) {
        keys.push("options.tui.keys".into());
    }
    keys
}

/// Whether `layer` chooses a model. Whether that needs trust is known only once the providers are.
pub(crate) fn chooses_models(layer: &Object) -> bool {
    layer.contains_key("models") || json::at(layer, &["options", "fallback_models"]).is_some()
}

fn is_harmless_option(key: &str, value: &Value) -> bool {
    match key {
        // A project may turn these features off, but may not turn them on after the user has turned them off.
        "disable_metrics" | "disable_provider_auto_update" => *value == true,
        "recall" => *value == false,
        _ => HARMLESS_OPTIONS.contains(&key),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(object) => object.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}
