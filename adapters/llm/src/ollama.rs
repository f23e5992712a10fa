//! Checks a request against Ollama's real context window.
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
/// Loading a model may take this long. The wait costs nothing, since the request itself would have had to wait too.
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// Ollama's default window has never been smaller than this.
const MIN_WINDOW: u64 = 2048;
/// Most text has more bytes to a token, so a request is judged too long rather than too short.
const BYTES_PER_TOKEN: u64 = 3;

/// Refuses a request that may not fit the real window, as other servers do by themselves. The engine then learns the
/// window from the error. If the engine already assumes a window that is small enough, the request passes.
pub(crate) async fn check_window(
    http: &Http,
    request: &ModelRequest<'_>,
    body_bytes: usize,
) -> Result<(), ProviderError> {
    let tokens = body_bytes as u64 / BYTES_PER_TOKEN;
    if tokens <= MIN_WINDOW {
        return Ok(());
    }
    let Some(real) = real_window(http, request.endpoint, &request.model.id).await else { return Ok(()) };
    let assumed = request.model.context_window;
    if tokens <= real || (1..=real).contains(&assumed) {
        return Ok(());
    }
    let message = format!("the maximum context length is {real} tokens; OLLAMA_CONTEXT_LENGTH raises it");
    Err(ProviderError::new(ErrorKind::ContextOverflow, message))
}

/// Asks for the window that the model runs with, and loads the model first if need be.
async fn real_window(http: &Http, endpoint: &Endpoint, model: &str) -> Option<u64> {
    let root = target::server_root(endpoint);
    let mut loaded = request_json(http, &root, "/api/ps", None, LIST_TIMEOUT).await?;
    if loaded["models"].is_array() && find_model(&loaded, model).is_none() {
        // Without a prompt, this request only loads the model.
        request_json(http, &root, "/api/generate", Some(json!({"model": model})), LOAD_TIMEOUT).await?;
        loaded = request_json(http, &root, "/api/ps", None, LIST_TIMEOUT).await?;
    }
    find_model(&loaded, model)?["context_length"].as_u64().filter(|&tokens| tokens > 0)
}

async fn request_json(
    http: &Http,
    root: &Endpoint,
    path: &str,
    body: Option<Value>,
    timeout: Duration,
) -> Option<Value> {
    let url = target::url(root, path).ok()?;
    let response = small_request::send_authorized(http, root, url, body, timeout).await.ok()?;
    Some(response.json())
}

/// Finds a model among those that are loaded. Ollama ignores case in a name, and a name without a tag means `:latest`.
fn find_model<'a>(loaded: &'a Value, model: &str) -> Option<&'a Value> {
    let normalize = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    items(&loaded["models"]).find(|entry| normalize(str_of(&entry["name"])) == normalize(model))
}
