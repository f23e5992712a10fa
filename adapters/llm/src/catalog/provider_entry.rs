//! Reads a provider and its models in the JSON form in which Catwalk and Hyper serve them.

use std::collections::BTreeMap;

use crush_domain::model::Model;
use crush_domain::model::entry::ModelEntry;
use crush_ports::catalog::KnownProvider;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// These headers are dropped from an entry, because they would credit our requests to Charm.
const ATTRIBUTION_HEADERS: [&str; 4] = ["app-code", "http-referer", "x-cerebras-3rd-party-integration", "x-title"];

/// One provider of a listing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ProviderEntry {
    pub id: String,
    name: String,
    r#type: String,
    api_key: String,
    api_endpoint: String,
    pub default_large_model_id: Option<String>,
    pub default_small_model_id: Option<String>,
    /// The day on which the built-in models were last checked, in seconds since the Unix epoch. Only the built-in
    /// catalog has this key and the next.
    pub checked_at: Option<u64>,
    pub retired: Vec<String>,
    default_headers: Option<BTreeMap<String, String>>,
    /// The models stay as text until the provider is used, since parsing them all would slow the start.
    models: Option<Box<RawValue>>,
}

impl ProviderEntry {
    /// Returns `None` for a provider that we cannot talk to, or whose settings could run a command.
    pub(super) fn to_known_provider(&self) -> Option<KnownProvider> {
        if matches!(self.id.as_str(), "" | "copilot") {
            return None;
        }
        if !is_text_or_variable(&self.api_key) || !is_text_or_variable(&self.api_endpoint) {
            return None;
        }
        let provider_type = if self.r#type.is_empty() { "openai-compat" } else { &self.r#type };
        let mut headers = self.default_headers.clone().unwrap_or_default();
        headers.retain(|name, _| !ATTRIBUTION_HEADERS.contains(&name.to_lowercase().as_str()));
        Some(KnownProvider {
            id: self.id.clone(),
            name: self.name.clone(),
            kind: serde_json::from_value(provider_type.into()).ok()?,
            api_key: self.api_key.clone(),
            api_endpoint: self.api_endpoint.clone(),
            default_large: self.default_large_model_id.clone(),
            default_small: self.default_small_model_id.clone(),
            retired: self.retired.clone(),
            headers: headers.into_iter().collect(),
        })
    }

    /// Whether a model has this id. It searches the text, since parsing every provider's models would slow the start.
    pub(super) fn lists(&self, id: &str) -> bool {
        self.models.as_ref().is_some_and(|json| mentions(json.get(), id))
    }

    pub(super) fn models(&self) -> serde_json::Result<Vec<Model>> {
        match &self.models {
            Some(json) => parse_models(json.get()),
            None => Ok(Vec::new()),
        }
    }
}

/// Whether a list of models, which is not parsed, has `id` as a whole string.
pub(super) fn mentions(json: &str, id: &str) -> bool {
    json.contains(&format!("\"{id}\""))
}

/// Whether a setting is plain text or one `$VARIABLE`. Anything else might run a command when it is expanded.
fn is_text_or_variable(template: &str) -> bool {
    match template.strip_prefix('$') {
        Some(name) => name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        None => !template.contains(['$', '`']),
    }
}

pub(super) fn parse_models(json: &str) -> serde_json::Result<Vec<Model>> {
    Ok(parse_entries(json)?.into_iter().map(|entry| entry.complete(Model::default())).collect())
}

/// Go writes an empty list or map as null, so a null counts as a missing key.
fn parse_entries(json: &str) -> serde_json::Result<Vec<ModelEntry>> {
    if !json.contains("null") {
        return serde_json::from_str(json);
    }
    let mut models: Vec<Value> = serde_json::from_str(json)?;
    for model in &mut models {
        remove_nulls(model);
    }
    serde_json::from_value(models.into())
}

fn remove_nulls(value: &mut Value) {
    let Value::Object(object) = value else { return };
    object.retain(|_, field| !field.is_null());
    for field in object.values_mut() {
        remove_nulls(field);
    }
}
