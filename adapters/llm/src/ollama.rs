//! Ollama's real context window.
//!
//! Ollama lists the window that a model was trained for, but runs it with a smaller one, and cuts a longer request
//! without saying so. It tells the real window only for a model that is loaded.

use std::time::Duration;

use crush_domain::json::{items, str_of};
use crush_domain::model::provider::Endpoint;
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelRequest};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::{small_request, target};

const LIST_TIMEOUT: Duration = Duration::from_secs(3);
/// The request would have had to wait for the loading too.
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// Ollama's default window has never been smaller.
const SMALLEST_WINDOW: u64 = 2048;
/// Fewer than in most text, so that a request is judged too long rather than too short.
const BYTES_PER_TOKEN: u64 = 3;

/// Refuses a request that may not fit a window which is smaller than the one we assume, as other servers do by
/// themselves. The engine then learns the window from the error.
pub(crate) async fn check_window(
    http: &Http,
    request: &ModelRequest<'_>,
    body_bytes: usize,
) -> Result<(), ProviderError> {
    let tokens = body_bytes as u64 / BYTES_PER_TOKEN;
    if tokens <= SMALLEST_WINDOW {
        return Ok(());
    }
    let Some(real) = real_window(http, request.endpoint, &request.model.id).await else { return Ok(()) };
    let assumed = request.model.context_window;
    if tokens <= real || (1..=real).contains(&assumed) {
        return Ok(());
    }
    let message = format!("the maximum context length is {real} tokens; OLLAMA_CONTEXT_LENGTH raises it");
    Err(ProviderError::known(ErrorKind::ContextOverflow, message))
}

async fn real_window(http: &Http, endpoint: &Endpoint, model: &str) -> Option<u64> {
    let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/v1").to_owned();
    let root = Endpoint { base_url, ..endpoint.clone() };
    let ask = async |path, body, timeout| {
        let url = target::url(&root, path).ok()?;
        Some(small_request::ask(http, &root, url, body, timeout).await.ok()?.json())
    };
    let mut running = ask("/api/ps", None, LIST_TIMEOUT).await?;
    if running["models"].is_array() && entry(&running, model).is_none() {
        // Without a prompt, this only loads the model.
        ask("/api/generate", Some(json!({"model": model})), LOAD_TIMEOUT).await?;
        running = ask("/api/ps", None, LIST_TIMEOUT).await?;
    }
    entry(&running, model)?["context_length"].as_u64().filter(|&tokens| tokens > 0)
}

fn entry<'a>(running: &'a Value, model: &str) -> Option<&'a Value> {
    let untagged = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    items(&running["models"]).find(|entry| untagged(str_of(&entry["name"])) == untagged(model))
}
