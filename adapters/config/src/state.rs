//! The state file, in which the user's choices, keys and tokens are saved. Go Crush reads and writes it too.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::secret::Secret;
use crush_domain::settings::import::Import;
use crush_domain::settings::preferences::Preference;
use crush_domain::tool::integration::DOCKER;
use crush_ports::login::Token;
use crush_ports::protocol::Reasoning;
use serde_json::{Value, json};

use crate::dirs::Dirs;
use crate::json::merge_entry;
use crate::json::{Object, section};
use crate::{expand, file};

const MAX_RECENT_MODELS: usize = 5;

/// The `crush.json` in the user's data folder. Every call reads it anew, because other processes change it too.
#[derive(Clone)]
pub(crate) struct StateFile {
    path: PathBuf,
}

impl StateFile {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { path: dirs.data.join("crush.json") }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `write` off the runtime's thread, because the methods that save may wait for another process's lock.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let state = self.clone();
        file::write_in_background(move || write(&state)).await
    }

    /// Saves `model` as the choice for `slot`, and as the first of the recent models.
    pub(crate) fn save_model(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
        let slot = match slot {
            Slot::Large => "large",
            Slot::Small => "small",
        };
        let is_same = |entry: &Value| entry["provider"] == model.provider && entry["model"] == model.model;
        let chosen = json!({"model": model.model, "provider": model.provider});
        self.edit(&[], |state| {
            let saved_recent = section(state, "recent_models").entry(slot).or_insert(Value::Null);
            let mut recent = saved_recent.as_array().cloned().unwrap_or_default();
            recent.retain(|entry| !is_same(entry));
            recent.insert(0, chosen.clone());
            recent.truncate(MAX_RECENT_MODELS);
            *saved_recent = recent.into();

            // Choosing the same model again keeps the effort that was saved with it.
            let saved_choice = section(state, "models").entry(slot).or_insert(Value::Null);
            if !is_same(saved_choice) {
                *saved_choice = chosen;
            }
        })
    }

    /// Forgets the saved small model if it has the provider of the saved large one, and `large` has another.
    /// Go Crush saves the two as a pair, so titles would go on being written by the provider that the user has left.
    /// Returns whether the small model was forgotten.
    pub(crate) fn forget_stale_small_model(&self, large: &ModelRef) -> Result<bool, Failure> {
        let state: Value = file::read_json(&self.path)?;
        let provider = &state["models"]["small"]["provider"];
        if !provider.is_string() || *provider != state["models"]["large"]["provider"] || *provider == large.provider {
            return Ok(false);
        }
        self.edit(&["models"], |models| {
            models.shift_remove("small");
        })?;
        Ok(true)
    }

    pub(crate) fn save_reasoning(&self, reasoning: &Reasoning) -> Result<(), Failure> {
        self.edit(&["models", "large"], |large| {
            large.insert("reasoning_effort".into(), json!(reasoning.effort.as_deref().unwrap_or_default()));
            large.insert("think".into(), json!(reasoning.think));
        })
    }

    pub(crate) fn save_preference(&self, preference: Preference) -> Result<(), Failure> {
        match preference {
            Preference::Compact(compact) => self.set(&["options", "tui"], "compact_mode", json!(compact)),
            Preference::Transparent(transparent) => self.set(&["options", "tui"], "transparent", json!(transparent)),
            Preference::Theme(name) => self.set(&["options", "tui"], "theme", json!(name)),
            Preference::Notifications(style) => self.set(&["options"], "notifications", json!(style)),
        }
    }

    /// Adds to the agents whose set-up is imported.
    pub(crate) fn save_imports(&self, imports: &[Import]) -> Result<(), Failure> {
        self.edit(&["options"], |options| merge_entry(options, "imports".into(), json!(imports)))
    }

    /// Saves a provider's key, which replaces any sign-in. It is escaped, because it is expanded when it is read.
    pub(crate) fn save_key(&self, provider: &str, key: &Secret) -> Result<(), Failure> {
        self.edit(&["providers", provider], |saved| {
            saved.shift_remove("oauth");
            saved.insert("api_key".into(), expand::escape(key.expose()).into());
        })
    }

    /// The token of the user's account with a provider, if they are signed in.
    pub(crate) fn token(&self, provider: &str) -> Result<Option<Token>, Failure> {
        let state: Value = file::read_json(&self.path)?;
        let saved = &state["providers"][provider]["oauth"];
        let Some(access) = saved["access_token"].as_str() else { return Ok(None) };
        Ok(Some(Token {
            access: Secret::new(access),
            refresh: Secret::new(saved["refresh_token"].as_str().unwrap_or_default()),
            expires_in: saved["expires_in"].as_i64().unwrap_or(0),
            expires_at: saved["expires_at"].as_i64().unwrap_or(0),
        }))
    }

    pub(crate) fn save_token(&self, provider: &str, token: &Token) -> Result<(), Failure> {
        let oauth = json!({
            "access_token": token.access.expose(),
            "refresh_token": token.refresh.expose(),
            "expires_in": token.expires_in,
            "expires_at": token.expires_at,
        });
        self.edit(&["providers", provider], |saved| {
            saved.insert("api_key".into(), expand::escape(token.access.expose()).into());
            saved.insert("oauth".into(), oauth);
        })
    }

    pub(crate) fn forget_token(&self, provider: &str) -> Result<(), Failure> {
        self.edit(&["providers"], |providers| {
            let saved = section(providers, provider);
            saved.retain(|key, _| key != "api_key" && key != "oauth");
            if saved.is_empty() {
                providers.shift_remove(provider);
            }
        })
    }

    /// The OAuth token of an MCP server.
    pub(crate) fn grant(&self, server: &str) -> Option<Value> {
        let state: Value = file::read_json(&self.path).ok()?;
        let grant = &state["mcp"][server]["oauth_token"];
        grant.is_object().then(|| grant.clone())
    }

    /// Saves the OAuth token of an MCP server. `None` removes it.
    pub(crate) fn save_grant(&self, server: &str, grant: Option<Value>) -> Result<(), Failure> {
        self.edit(&["mcp"], |servers| {
            let saved = section(servers, server);
            saved.shift_remove("oauth_token");
            if let Some(grant) = grant {
                saved.insert("oauth_token".into(), grant);
            }
            if saved.is_empty() {
                servers.shift_remove(server);
            }
        })
    }

    /// Adds or removes the MCP server through which Docker offers its catalog.
    pub(crate) fn save_docker_mcp(&self, enabled: bool) -> Result<(), Failure> {
        self.edit(&["mcp"], |servers| {
            if enabled {
                let gateway = json!({"type": "stdio", "command": "docker", "args": ["mcp", "gateway", "run"]});
                servers.insert(DOCKER.into(), gateway);
            } else {
                servers.shift_remove(DOCKER);
            }
        })
    }

    fn set(&self, path: &[&str], key: &str, value: Value) -> Result<(), Failure> {
        self.edit(path, |object| {
            object.insert(key.into(), value);
        })
    }

    /// Changes the object that the keys in `path` lead to, creating it if it is missing.
    fn edit(&self, path: &[&str], change: impl FnOnce(&mut Object)) -> Result<(), Failure> {
        file::update_json(&self.path, |state: &mut Object| {
            let mut object = state;
            for key in path {
                object = section(object, key);
            }
            change(object);
        })?;
        Ok(())
    }
}

/// Moves `model` to the front of the recent models in memory, as [`StateFile::save_model`] does on disk.
pub(crate) fn add_recent_model(recent: &mut Vec<ModelRef>, model: &ModelRef) {
    recent.retain(|other| other != model);
    recent.insert(0, model.clone());
    recent.truncate(MAX_RECENT_MODELS);
}
