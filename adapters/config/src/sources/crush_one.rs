//! The keys of Crush 1.0's config that mean something else here, or that Crush does without.

use serde_json::Value;

use crate::json::{self, Object};
use crate::merged::MergedConfig;
use crate::schema::{ALLOW, ASK};

/// What a key that is not built costs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cost {
    /// The user would hardly notice, so only `crush doctor` names it.
    Little,
    /// The user is warned at every start.
    Feature,
    /// The provider would be sent requests that it is not meant to get, so it is turned off.
    Provider,
}

/// Each row holds a key, in which `*` stands for a name or a position, what it costs, and what holds in its place.
const NOT_BUILT: [(&str, Cost, &str); 17] = [
    ("active_router", Cost::Feature, "every step goes to the large model"),
    ("routers", Cost::Feature, "every step goes to the large model"),
    ("mcp.*.channel_enabled", Cost::Feature, "the server's tools work, but its messages start no turn"),
    ("mcp.*.channel_reply", Cost::Feature, "answers are not sent to the channel"),
    ("providers.*.auth", Cost::Feature, "give the provider an api_key"),
    ("providers.*.catalog", Cost::Feature, "the provider has the models that the config or its server lists"),
    ("providers.*.gateway", Cost::Provider, "the provider is turned off"),
    ("providers.*.usage", Cost::Feature, "no usage meter is shown"),
    ("providers.*.models.*.max_attachments", Cost::Little, "images are left out once the provider refuses them"),
    ("providers.*.models.*.type", Cost::Little, "`api` chooses a model's API"),
    ("permissions.allowed_commands", Cost::Little, "allow a command with a rule such as bash(curl *)"),
    ("options.coreutils", Cost::Little, "commands use the utilities on PATH"),
    ("options.experimental", Cost::Little, "CRUSH_CLIENT_SERVER and the CRUSH_SERVER_* variables set this"),
    ("options.pinentry_cache_timeout", Cost::Little, "GPG asks through its own pinentry"),
    ("options.pinentry_integrated", Cost::Little, "GPG asks through its own pinentry"),
    ("options.tui.editor_mode", Cost::Little, "the editor has Emacs's keys"),
    ("options.tui.nerd_fonts", Cost::Little, "the interface needs no special font"),
];

/// Whether the keys lead to a setting of Crush 1.0's that is not built. Such a key is not an unknown one.
pub(crate) fn is_not_built(keys: &[String]) -> bool {
    NOT_BUILT.iter().any(|(pattern, ..)| {
        let parts: Vec<_> = pattern.split('.').collect();
        parts.len() == keys.len() && parts.iter().zip(keys).all(|(part, key)| *part == "*" || part == key)
    })
}

/// Names each setting that is not built, with its origin, and turns off the providers that cannot do without theirs.
pub(crate) fn report_not_built(merged: &mut MergedConfig, warnings: &mut Vec<String>, unused: &mut Vec<String>) {
    for (pattern, cost, instead) in NOT_BUILT {
        for keys in find(&merged.object, pattern) {
            let source =
                merged.sources.iter().rfind(|source| json::at(&source.layer, &keys[..keys.len().min(3)]).is_some());
            let origin = source.map_or("the config", |source| &source.origin);
            let message = format!("{origin}: {} is not used: {instead}", keys.join("."));
            if cost == Cost::Little {
                unused.push(message)
            } else {
                warnings.push(message)
            }
            if cost == Cost::Provider {
                json::merge(&mut merged.object, json::nest(&[&keys[0], &keys[1], "disable"], true.into()));
            }
        }
    }
}

/// The keys of each value in `config` that fits the pattern, and that is not turned off or empty.
fn find(config: &Object, pattern: &str) -> Vec<Vec<String>> {
    let mut parts = pattern.split('.');
    let first = parts.next().unwrap_or_default();
    let mut found = Vec::from_iter(config.get(first).map(|value| (vec![first.to_owned()], value)));
    for part in parts {
        let mut deeper = Vec::new();
        for (keys, value) in found {
            let children: Vec<(String, &Value)> = match value {
                Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
                Value::Array(items) => {
                    items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
                }
                _ => Vec::new(),
            };
            for (key, child) in children.into_iter().filter(|(key, _)| part == "*" || key == part) {
                deeper.push(([&keys[..], &[key]].concat(), child));
            }
        }
        found = deeper;
    }
    let is_empty = |value: &Value| *value == false || *value == "" || value.as_object().is_some_and(Object::is_empty);
    found.into_iter().filter(|(_, value)| !is_empty(value)).map(|(keys, _)| keys).collect()
}

/// Turns the lists `blocked_commands` and `safe_commands` into rules. A list or an item of the wrong kind becomes a rule
/// of the wrong kind, and is then dealt with as one. Returns the safe commands that no rule can stand for.
pub(crate) fn translate_permissions(layer: &mut Object) -> Vec<String> {
    let Some(Value::Object(permissions)) = layer.get_mut("permissions") else { return Vec::new() };
    let blocked = permissions.shift_remove("blocked_commands");
    let safe = permissions.shift_remove("safe_commands");
    let as_list = |value: Value| if let Value::Array(items) = value { items } else { vec![Value::Array(vec![value])] };

    let mut left_out = Vec::new();
    for program in blocked.map(as_list).unwrap_or_default() {
        let rule = program.as_str().map_or(program.clone(), |program| format!("bash({} *)", program.trim()).into());
        json::merge(layer, json::nest(&ASK, vec![rule].into()));
    }
    for command in safe.map(as_list).unwrap_or_default() {
        match command.as_str() {
            // In a rule, a star would be a wildcard, and each command of a line is judged by itself.
            Some(line) if line.contains(['*', ';', '&', '|', '<', '>', '$', '`', '\n']) => {
                left_out.push(line.to_owned())
            }
            Some(line) => json::merge(layer, json::nest(&ALLOW, vec![format!("bash({})", line.trim())].into())),
            None => json::merge(layer, json::nest(&ALLOW, vec![command].into())),
        }
    }
    left_out
}
