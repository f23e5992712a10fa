//! The state file, which Go Crush also reads and writes.

use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::secret::Secret;
use crush_domain::settings::integration::DOCKER;
use crush_domain::settings::preferences::Preference;
use crush_ports::login::Token;
use crush_ports::protocol::Reasoning;
use serde_json::{Value, json};

use crate::file;
use crate::json::Object;
use crate::places::Dirs;

const MAX_RECENT: usize = 5;

pub(crate) fn location(places: &Dirs) -> PathBuf {
    places.data.join("crush.json")
}

pub(crate) fn remember_model(places: &Dirs, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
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

/// Forgets the saved small model if it came with the saved large one and `large` is another provider's. Go Crush saves
/// the two as a pair, so titles would go on being written by the provider that the user has left. Says whether it did.
pub(crate) fn forget_stale_small(places: &Dirs, large: &ModelRef) -> Result<bool, Failure> {
    let state: Value = file::read_json(&location(places))?;
    let provider = &state["models"]["small"]["provider"];
    if !provider.is_string() || *provider != state["models"]["large"]["provider"] || *provider == large.provider {
        return Ok(false);
    }
    edit(places, &["models"], |models| drop(models.shift_remove("small")))?;
    Ok(true)
}

pub(crate) fn remember_reasoning(places: &Dirs, reasoning: &Reasoning) -> Result<(), Failure> {
    let values = [
        ("reasoning_effort", json!(reasoning.effort.as_deref().unwrap_or_default())),
        ("think", json!(reasoning.think)),
    ];
    set(places, &["models", "large"], values)
}

pub(crate) fn remember_preference(places: &Dirs, preference: Preference) -> Result<(), Failure> {
    match preference {
        Preference::Compact(compact) => set(places, &["options", "tui"], [("compact_mode", json!(compact))]),
        Preference::Transparent(transparent) => set(places, &["options", "tui"], [("transparent", json!(transparent))]),
        Preference::Theme(name) => set(places, &["options", "tui"], [("theme", json!(name))]),
        Preference::Notifications(style) => set(places, &["options"], [("notifications", json!(style))]),
    }
}

/// The key takes the place of any sign-in.
pub(crate) fn remember_key(places: &Dirs, provider: &str, key: &Secret) -> Result<(), Failure> {
    edit(places, &["providers", provider], |saved| {
        saved.shift_remove("oauth");
        saved.insert("api_key".into(), literal(key).into());
    })
}

pub(crate) fn token(places: &Dirs, provider: &str) -> Result<Option<Token>, Failure> {
    let state: Value = file::read_json(&location(places))?;
    let saved = &state["providers"][provider]["oauth"];
    Ok(saved["access_token"].as_str().map(|access| Token {
        access: Secret::new(access),
        refresh: Secret::new(saved["refresh_token"].as_str().unwrap_or_default()),
        expires_in: saved["expires_in"].as_i64().unwrap_or(0),
        expires_at: saved["expires_at"].as_i64().unwrap_or(0),
    }))
}

pub(crate) fn remember_token(places: &Dirs, provider: &str, token: &Token) -> Result<(), Failure> {
    let oauth = json!({
    "access_token": token.access.expose(),
    "refresh_token": token.refresh.expose(),
    "expires_in": token.expires_in,
    "expires_at": token.expires_at,
    });
    set(places, &["providers", provider], [("api_key", literal(&token.access).into()), ("oauth", oauth)])
}

pub(crate) fn forget_token(places: &Dirs, provider: &str) -> Result<(), Failure> {
    edit(places, &["providers"], |providers| {
        let saved = section(providers, provider);
        saved.retain(|key, _| key != "api_key" && key != "oauth");
        if saved.is_empty() {
            providers.shift_remove(provider);
        }
    })
}

pub(crate) fn grant(places: &Dirs, server: &str) -> Option<Value> {
    let state: Value = file::read_json(&location(places)).ok()?;
    Some(state["mcp"][server]["oauth_token"].clone()).filter(Value::is_object)
}

pub(crate) fn keep_grant(places: &Dirs, server: &str, grant: Option<Value>) -> Result<(), Failure> {
    edit(places, &["mcp"], |servers| {
        let saved = section(servers, server);
        saved.shift_remove("oauth_token");
        saved.extend(grant.map(|grant| ("oauth_token".to_owned(), grant)));
        if saved.is_empty() {
            servers.shift_remove(server);
        }
    })
}

pub(crate) fn remember_docker(places: &Dirs, enabled: bool) -> Result<(), Failure> {
    let gateway = json!({"type": "stdio", "command": "docker", "args": ["mcp", "gateway", "run"]});
    edit(places, &["mcp"], |servers| {
        drop(if enabled { servers.insert(DOCKER.into(), gateway) } else { servers.shift_remove(DOCKER) })
    })
}

/// A saved key is expanded when it is read, so whatever would run or change in it is escaped.
pub(crate) fn literal(key: &Secret) -> String {
    let key = key.expose();
    if key.contains(['$', '`']) {
        key.replace('\\', "\\\\").replace('$', "\\$").replace('`', "\\`")
    } else {
        key.to_owned()
    }
}

fn set<const N: usize>(places: &Dirs, path: &[&str], values: [(&str, Value); N]) -> Result<(), Failure> {
    edit(places, path, |object| object.extend(values.map(|(key, value)| (key.to_owned(), value))))
}

fn edit(places: &Dirs, path: &[&str], change: impl FnOnce(&mut Object)) -> Result<(), Failure> {
    let change = |state: &mut Object| change(path.iter().fold(state, |object, key| section(object, key)));
    file::update_json(&location(places), change).map(drop)
}

pub(crate) fn with_recent(recent: &[ModelRef], model: &ModelRef) -> Vec<ModelRef> {
    std::iter::once(model).chain(recent.iter().filter(|other| *other != model)).take(MAX_RECENT).cloned().collect()
}

pub(crate) fn section<'a>(state: &'a mut Object, key: &str) -> &'a mut Object {
    let value = state.entry(key).or_insert(Value::Null);
    if !value.is_object() {
        *value = Object::new().into();
    }
    let Value::Object(object) = value else { unreachable!("it was just made an object") };
    object
}
