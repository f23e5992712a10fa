//! A provider as Catwalk and Hyper serve it.

use std::collections::BTreeMap;

use crush_domain::model::Model;
use crush_ports::catalog::KnownProvider;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// They would credit our requests to Charm.
const ATTRIBUTION_HEADERS: [&str; 4] = ["app-code", "http-referer", "x-cerebras-3rd-party-integration", "x-title"];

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
    default_headers: Option<BTreeMap<String, String>>,
    /// Parsed only for a provider that is used.
    pub models: Option<Box<RawValue>>,
}

impl ProviderEntry {
    /// `None` for one that we cannot talk to, or whose settings would run a command.
    pub(super) fn known(&self) -> Option<KnownProvider> {
        let is_harmless = |template: &str| match template.strip_prefix('$') {
            Some(name) => name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
            None => !template.contains(['$', '`']),
        };
        if matches!(&*self.id, "" | "copilot") || !is_harmless(&self.api_key) || !is_harmless(&self.api_endpoint) {
            return None;
        }
        let kind = if self.r#type.is_empty() { "openai-compat" } else { &self.r#type };
        let mut headers = self.default_headers.clone().unwrap_or_default();
        headers.retain(|name, _| !ATTRIBUTION_HEADERS.contains(&&*name.to_lowercase()));
        Some(KnownProvider {
            id: self.id.clone(),
            name: self.name.clone(),
            kind: serde_json::from_value(kind.into()).ok()?,
            api_key: self.api_key.clone(),
            api_endpoint: self.api_endpoint.clone(),
            default_large: self.default_large_model_id.clone(),
            default_small: self.default_small_model_id.clone(),
            headers: headers.into_iter().collect(),
        })
    }

    pub(super) fn models(&self) -> serde_json::Result<Vec<Model>> {
        self.models.as_ref().map_or(Ok(Vec::new()), |json| models(json.get()))
    }
}

pub(super) fn models(json: &str) -> serde_json::Result<Vec<Model>> {
    if !json.contains("null") {
        return serde_json::from_str(json);
    }
    // Go writes an empty list or map as null.
    fn drop_nulls(value: &mut Value) {
        if let Some(object) = value.as_object_mut() {
            object.retain(|_, value| !value.is_null());
            object.values_mut().for_each(drop_nulls);
        }
    }
    let mut models: Vec<Value> = serde_json::from_str(json)?;
    models.iter_mut().for_each(drop_nulls);
    serde_json::from_value(models.into())
}
