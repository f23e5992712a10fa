//! Asks a server which models it has. Local servers also tell details, such as the context window, each in its own way.

use std::time::Duration;

use crush_domain::json::{items, str_of};
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_net::Http;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{ollama, small_request, target};

/// This timeout applies once to the list of models, and once more to all of their details.
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_MODELS: usize = 5000;
/// Ollama describes one model for each request, and is sent this many at a time.
const OLLAMA_CONCURRENCY: usize = 5;
/// Where llama-server, vLLM and some gateways give a model's context window in the list itself.
const WINDOW_PATHS: [&str; 6] =
    ["/meta/n_ctx", "/meta/n_ctx_train", "/max_model_len", "/context_length", "/context_window", "/inputTokenLimit"];

/// Returns the server's models. One whose details do not arrive keeps those that it has in `previous`.
pub(super) async fn discover(http: &Http, endpoint: &Endpoint, previous: &[Model]) -> Result<Vec<Model>, String> {
    let server = ModelServer { http, endpoint, root: target::server_root(endpoint) };
    let mut models = server.list_models().await?;
    // The first model becomes the default, so those that only make embeddings go last.
    models.sort_by_key(|model| model.id.to_lowercase().contains("embed"));
    // The details are optional, so neither an error nor a timeout fails the discovery.
    let _ = tokio::time::timeout(TIMEOUT, server.add_details(&mut models)).await;
    for model in &mut models {
        if model.context_window == 0
            && let Some(known) = previous.iter().find(|known| known.id == model.id)
        {
            model.clone_from(known);
        }
    }
    Ok(models)
}

/// The server that is being asked.
struct ModelServer<'a> {
    http: &'a Http,
    endpoint: &'a Endpoint,
    /// The endpoint without its final `/v1`, which is where most servers keep their own routes.
    root: Endpoint,
}

impl ModelServer<'_> {
    async fn request_json(&self, base: &Endpoint, path: &str, body: Option<Value>) -> Result<Value, String> {
        let url = target::url(base, path).map_err(|error| error.message)?;
        let response = small_request::send_authorized(self.http, base, url, body, TIMEOUT).await?;
        let json = response.json();
        if !response.status.is_success() || !json.is_object() {
            return Err(response.describe_failure());
        }
        Ok(json)
    }

    async fn list_models(&self) -> Result<Vec<Model>, String> {
        let list = self.request_json(self.endpoint, target::models_path(self.endpoint), None).await?;
        let key = if self.endpoint.kind == ProviderType::Google { "models" } else { "data" };
        let models: Vec<_> = items(&list[key]).filter_map(listed_model).take(MAX_MODELS).collect();
        if models.is_empty() {
            return Err("its list is empty".into());
        }
        Ok(models)
    }

    async fn add_details(&self, models: &mut [Model]) -> Result<(), String> {
        match self.endpoint.kind {
            ProviderType::Lmstudio => {
                let details = self.request_json(&self.root, "/api/v1/models", None).await?;
                apply_details(models, &details["models"], "key", apply_lmstudio_details);
            }
            ProviderType::Litellm => {
                let details = self.request_json(&self.root, "/model/info", None).await?;
                apply_details(models, &details["data"], "model_name", apply_litellm_details);
            }
            ProviderType::Omlx => {
                let details = self.request_json(self.endpoint, "/models/status", None).await?;
                apply_details(models, &details["models"], "id", apply_omlx_details);
            }
            ProviderType::Llamacpp => {
                let properties = self.request_json(&self.root, "/props", None).await?;
                for model in models {
                    apply_llamacpp_details(model, &properties);
                }
            }
            ProviderType::Ollama => {
                for batch in models.chunks_mut(OLLAMA_CONCURRENCY) {
                    join_all(batch.iter_mut().map(|model| self.add_ollama_details(model))).await;
                }
                // Only a model that is loaded tells the window that it really runs with.
                let loaded = self.request_json(&self.root, "/api/ps", None).await?;
                for model in models {
                    model.context_window = ollama::loaded_window(&loaded, &model.id).unwrap_or(model.context_window);
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn add_ollama_details(&self, model: &mut Model) {
        if let Ok(details) = self.request_json(&self.root, "/api/show", Some(json!({"model": model.id}))).await {
            apply_ollama_details(model, &details);
        }
    }
}

/// Reads one entry of the list of models. Returns `None` if it has no id.
fn listed_model(entry: &Value) -> Option<Model> {
    let id = match entry["id"].as_str() {
        Some(id) => id,
        None => str_of(&entry["name"]).trim_start_matches("models/"),
    };
    if id.is_empty() {
        return None;
    }
    Some(Model { id: id.into(), context_window: first_count(entry, &WINDOW_PATHS), ..Model::default() })
}

/// Returns the first positive number at one of `paths`, or 0.
fn first_count(value: &Value, paths: &[&str]) -> u64 {
    let counts = paths.iter().filter_map(|path| value.pointer(path)?.as_f64());
    counts.map(|count| count as u64).find(|&count| count > 0).unwrap_or(0)
}

/// Calls `apply` with each model and the entry whose `id_key` names it.
fn apply_details(models: &mut [Model], entries: &Value, id_key: &str, apply: fn(&mut Model, &Value)) {
    for model in models {
        if let Some(entry) = items(entries).find(|entry| entry[id_key] == model.id) {
            apply(model, entry);
        }
    }
}

fn apply_ollama_details(model: &mut Model, details: &Value) {
    model.context_window = ollama_configured_window(details).or_else(|| ollama_trained_window(details)).unwrap_or(0);
    let has_capability = |name: &str| items(&details["capabilities"]).any(|capability| capability == name);
    model.supports_attachments = has_capability("vision");
    model.can_reason = has_capability("thinking");
}

fn ollama_configured_window(details: &Value) -> Option<u64> {
    str_of(&details["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
}

/// The key starts with the model's architecture, as in `llama.context_length`.
fn ollama_trained_window(details: &Value) -> Option<u64> {
    let info = details["model_info"].as_object()?;
    let (_, tokens) = info.iter().find(|(key, _)| key.ends_with(".context_length"))?;
    tokens.as_u64()
}

/// Takes the window that llama-server was started with, which may be far below what the model was trained for.
fn apply_llamacpp_details(model: &mut Model, properties: &Value) {
    let window = first_count(properties, &["/default_generation_settings/n_ctx"]);
    if window > 0 {
        model.context_window = window;
    }
    model.supports_attachments = properties["modalities"]["vision"] == true;
}

fn apply_lmstudio_details(model: &mut Model, entry: &Value) {
    model.context_window = first_count(entry, &["/loaded_instances/0/config/context_length", "/max_context_length"]);
    model.name = str_of(&entry["display_name"]).into();
    model.supports_attachments = entry["capabilities"]["vision"] == true;
}

fn apply_litellm_details(model: &mut Model, entry: &Value) {
    let info = &entry["model_info"];
    let price_per_million = |key: &str| info[key].as_f64().unwrap_or(0.0) * 1e6;
    model.context_window = first_count(info, &["/max_input_tokens"]);
    model.default_max_tokens = first_count(info, &["/max_output_tokens"]);
    model.cost_per_1m_in = price_per_million("input_cost_per_token");
    model.cost_per_1m_out = price_per_million("output_cost_per_token");
    model.supports_attachments = info["supports_vision"] == true;
}

fn apply_omlx_details(model: &mut Model, entry: &Value) {
    model.context_window = first_count(entry, &["/max_context_window"]);
    model.default_max_tokens = first_count(entry, &["/max_tokens"]);
}
