//! Asks a server which models it has, and each kind of server for what it knows of them.

use std::time::Duration;

use crush_domain::json::{items, str_of};
use crush_domain::model::Model;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_net::Http;
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::{small_request, target};

/// For the list, and again for the details.
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_MODELS: usize = 5000;
const OLLAMA_AT_ONCE: usize = 5;

struct Server<'a> {
    http: &'a Http,
    endpoint: &'a Endpoint,
    /// The same without its final `/v1`.
    root: Endpoint,
}

/// `known` is what the server said before.
pub(super) async fn models(http: &Http, endpoint: &Endpoint, known: &[Model]) -> Result<Vec<Model>, String> {
    let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/v1").to_owned();
    let server = Server { http, endpoint, root: Endpoint { base_url, ..endpoint.clone() } };
    let list = server.ask(endpoint, target::models_path(endpoint), None).await?;
    let entries = items(&list[if endpoint.kind == ProviderType::Google { "models" } else { "data" }]);
    let mut models: Vec<_> = entries.map(listed).filter(|model| !model.id.is_empty()).take(MAX_MODELS).collect();
    if models.is_empty() {
        return Err("its list is empty".into());
    }
    // The first is the default, and these cannot talk.
    models.sort_by_key(|model| model.id.to_lowercase().contains("embed"));
    // Details are a bonus: whatever has not come in time is left as it was.
    let _ = tokio::time::timeout(TIMEOUT, server.describe(&mut models)).await;
    for model in models.iter_mut().filter(|model| model.context_window == 0) {
        known.iter().find(|earlier| earlier.id == model.id).into_iter().for_each(|earlier| model.clone_from(earlier));
    }
    Ok(models)
}

fn first_count(value: &Value, paths: &[&str]) -> u64 {
    let counts = paths.iter().filter_map(|path| value.pointer(path)?.as_f64());
    counts.map(|count| count as u64).find(|&count| count > 0).unwrap_or(0)
}

/// llama-server, vLLM and some gateways give the window in the list itself.
fn listed(entry: &Value) -> Model {
    let windows = [
        "/meta/n_ctx",
        "/meta/n_ctx_train",
        "/max_model_len",
        "/context_length",
        "/context_window",
        "/inputTokenLimit",
    ];
    let id = entry["id"].as_str().unwrap_or_else(|| str_of(&entry["name"]).trim_start_matches("models/"));
    Model { id: id.into(), context_window: first_count(entry, &windows), ..Model::default() }
}

impl Server<'_> {
    async fn ask(&self, at: &Endpoint, path: &str, body: Option<Value>) -> Result<Value, String> {
        let url = target::url(at, path).map_err(|error| error.message)?;
        let answer = small_request::ask(self.http, at, url, body, TIMEOUT).await?;
        Some(answer.json())
            .filter(|json| answer.status.is_success() && json.is_object())
            .ok_or_else(|| answer.describe_failure())
    }

    async fn describe(&self, models: &mut [Model]) -> Result<(), String> {
        type Fill = fn(&mut Model, &Value);
        let (at, path, [list, key], fill): (_, _, _, Fill) = match self.endpoint.kind {
            ProviderType::Lmstudio => (&self.root, "/api/v1/models", ["models", "key"], lmstudio),
            ProviderType::Litellm => (&self.root, "/model/info", ["data", "model_name"], litellm),
            ProviderType::Omlx => (self.endpoint, "/models/status", ["models", "id"], omlx),
            ProviderType::Llamacpp => {
                let properties = self.ask(&self.root, "/props", None).await?;
                models.iter_mut().for_each(|model| llamacpp(model, &properties));
                return Ok(());
            }
            ProviderType::Ollama => {
                for some in models.chunks_mut(OLLAMA_AT_ONCE) {
                    let shows = some.iter_mut().map(|model| self.show(model));
                    shows.collect::<futures_util::stream::FuturesUnordered<_>>().count().await;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let details = self.ask(at, path, None).await?;
        for model in models {
            items(&details[list]).find(|entry| entry[key] == model.id).into_iter().for_each(|entry| fill(model, entry));
        }
        Ok(())
    }

    async fn show(&self, model: &mut Model) {
        let Ok(shown) = self.ask(&self.root, "/api/show", Some(json!({"model": model.id}))).await else { return };
        let set =
            str_of(&shown["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
        let mut facts = shown["model_info"].as_object().into_iter().flatten();
        let trained = facts.find(|(key, _)| key.ends_with(".context_length")).and_then(|(_, tokens)| tokens.as_u64());
        let can = |what: &str| items(&shown["capabilities"]).any(|capability| capability == what);
        (model.context_window, model.supports_attachments, model.can_reason) =
            (set.or(trained).unwrap_or(0), can("vision"), can("thinking"));
    }
}

/// The window that it was started with, which may be far below what the model was trained for.
fn llamacpp(model: &mut Model, properties: &Value) {
    let window = first_count(properties, &["/default_generation_settings/n_ctx"]);
    model.context_window = if window > 0 { window } else { model.context_window };
    model.supports_attachments = properties["modalities"]["vision"] == true;
}

fn lmstudio(model: &mut Model, entry: &Value) {
    model.context_window = first_count(entry, &["/loaded_instances/0/config/context_length", "/max_context_length"]);
    model.name = str_of(&entry["display_name"]).into();
    model.supports_attachments = entry["capabilities"]["vision"] == true;
}

fn litellm(model: &mut Model, entry: &Value) {
    let info = &entry["model_info"];
    let price = |key: &str| info[key].as_f64().unwrap_or(0.0) * 1e6;
    model.context_window = first_count(info, &["/max_input_tokens"]);
    model.default_max_tokens = first_count(info, &["/max_output_tokens"]);
    (model.cost_per_1m_in, model.cost_per_1m_out) = (price("input_cost_per_token"), price("output_cost_per_token"));
    model.supports_attachments = info["supports_vision"] == true;
}

fn omlx(model: &mut Model, entry: &Value) {
    model.context_window = first_count(entry, &["/max_context_window"]);
    model.default_max_tokens = first_count(entry, &["/max_tokens"]);
}
