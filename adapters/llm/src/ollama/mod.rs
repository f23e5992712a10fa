//! Keeps Ollama from answering a prompt that it has cut.
//!
//! Ollama lists the window that a model was trained for, but runs it with a smaller one. Over Chat Completions it drops
//! what does not fit without saying so, both before the reply and while it writes. This module turns either into the
//! error that other servers give, from which the engine learns the window and makes room.

mod native_chat;

use std::time::Duration;

use crush_domain::context::history::{Content, Entry};
use crush_domain::json::{items, str_of};
use crush_domain::model::cost::estimate_tokens;
use crush_domain::model::provider::Endpoint;
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelRequest};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::Reply;
use crate::{small_request, target};

const LIST_TIMEOUT: Duration = Duration::from_secs(3);
/// Loading a model or reading a prompt may take this long. The request itself would have had to wait for both too.
const WORK_TIMEOUT: Duration = Duration::from_secs(1800);
/// A request of this size fits any window that a model can be used with.
const ALWAYS_FITS_BYTES: usize = 512;
/// The first version of Ollama whose own API can be told to refuse a prompt instead of cutting it.
const FIRST_VERSION_THAT_REFUSES: [u32; 3] = [0, 12, 6];
/// The most tokens that a local model is expected to spend on one image.
const MAX_IMAGE_TOKENS: u64 = 4096;

/// Refuses a request that does not fit the model's window. Returns the window, if Ollama tells it.
pub(crate) async fn check_window(
    http: &Http,
    request: &ModelRequest<'_>,
    body: &[u8],
) -> Result<Option<u64>, ProviderError> {
    if body.len() <= ALWAYS_FITS_BYTES {
        return Ok(None);
    }
    let server = Server { http, root: target::server_root(request.endpoint) };
    let size = PromptSize::of(request, body);
    let assumed = request.model.context_window;
    let Some(window) = server.window(&request.model.id).await else {
        return if assumed > 0 && size.likely_tokens > assumed { Err(overflow(assumed)) } else { Ok(None) };
    };
    if size.max_tokens < window {
        return Ok(Some(window));
    }
    // An engine that assumes a larger window is told of the real one while there is still room for a reply.
    let is_window_overstated = assumed == 0 || assumed > window;
    if is_window_overstated && size.likely_tokens > window / 4 * 3 {
        return Err(overflow(window));
    }
    let fits = server.try_prompt(body, window).await.unwrap_or(size.likely_tokens < window);
    if fits { Ok(Some(window)) } else { Err(overflow(window)) }
}

/// The engine reads the window from these words.
fn overflow(window: u64) -> ProviderError {
    let message = format!("the maximum context length is {window} tokens; OLLAMA_CONTEXT_LENGTH raises it");
    ProviderError::new(ErrorKind::ContextOverflow, message)
}

/// What can be said of a prompt's size without the model's tokenizer.
struct PromptSize {
    likely_tokens: u64,
    max_tokens: u64,
}

impl PromptSize {
    fn of(request: &ModelRequest<'_>, body: &[u8]) -> Self {
        let mut images = Vec::new();
        for entry in request.history {
            match entry {
                Entry::User(content) => images.extend(content.iter().filter_map(|piece| match piece {
                    Content::Image(media) => Some(*media),
                    Content::Text(_) => None,
                })),
                Entry::Result(result) => images.extend(result.image),
                Entry::Assistant(_) | Entry::System(_) => {}
            }
        }
        let image_bytes: usize = images.iter().map(|media| media.base64.len()).sum();
        let image_halves: u64 = images.iter().map(|media| max_half_tokens(media.base64.as_bytes())).sum();
        let max_text_tokens = max_half_tokens(body).saturating_sub(image_halves) / 2;
        Self {
            likely_tokens: estimate_tokens(body.len().saturating_sub(image_bytes)),
            max_tokens: max_text_tokens + images.len() as u64 * MAX_IMAGE_TOKENS,
        }
    }
}

/// Small letters and spaces take half a token each at most. Any other byte, such as a digit, may take a whole one.
fn max_half_tokens(text: &[u8]) -> u64 {
    text.iter().map(|byte| if byte.is_ascii_lowercase() || *byte == b' ' { 1 } else { 2 }).sum()
}

/// Ollama's own API.
struct Server<'a> {
    http: &'a Http,
    root: Endpoint,
}

impl Server<'_> {
    /// Asks for the window that the model runs with. Ollama tells it only for a loaded model, so this may load it.
    async fn window(&self, model: &str) -> Option<u64> {
        let mut loaded = self.request_json("/api/ps", None, LIST_TIMEOUT).await?;
        if loaded["models"].is_array() && find_model(&loaded, model).is_none() {
            // Without a prompt, this request only loads the model.
            self.request_json("/api/generate", Some(json!({"model": model})), WORK_TIMEOUT).await?;
            loaded = self.request_json("/api/ps", None, LIST_TIMEOUT).await?;
        }
        loaded_window(&loaded, model)
    }

    /// Has Ollama read the prompt of a Chat Completions `body` uncut. Returns whether it fits, if Ollama can tell.
    ///
    /// Ollama keeps what it has read, so the real request does not have to wait for that again.
    async fn try_prompt(&self, body: &[u8], window: u64) -> Option<bool> {
        let version = self.request_json("/api/version", None, LIST_TIMEOUT).await?;
        let numbers = str_of(&version["version"]).split(['.', '-']).map_while(|number| number.parse::<u32>().ok());
        if numbers.lt(FIRST_VERSION_THAT_REFUSES) {
            return None;
        }
        let trial = native_chat::trial_request(serde_json::from_slice(body).ok()?);
        let answer = self.request_json("/api/chat", Some(trial), WORK_TIMEOUT).await?;
        if let Some(tokens) = answer["prompt_eval_count"].as_u64() {
            return Some(tokens < window);
        }
        let error = answer["error"].to_string();
        ["context length", "context size"].iter().any(|phrase| error.contains(phrase)).then_some(false)
    }

    async fn request_json(&self, path: &str, body: Option<Value>, timeout: Duration) -> Option<Value> {
        let url = target::url(&self.root, path).ok()?;
        let response = small_request::send_authorized(self.http, &self.root, url, body, timeout).await.ok()?;
        Some(response.json())
    }
}

/// Reads a model's window from the answer of `/api/ps`.
pub(crate) fn loaded_window(loaded: &Value, model: &str) -> Option<u64> {
    find_model(loaded, model)?["context_length"].as_u64().filter(|&tokens| tokens > 0)
}

/// Finds a model among those that are loaded. Ollama ignores case in a name, and a name without a tag means `:latest`.
fn find_model<'a>(loaded: &'a Value, model: &str) -> Option<&'a Value> {
    let normalize = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    items(&loaded["models"]).find(|entry| normalize(str_of(&entry["name"])) == normalize(model))
}

/// Fails a reply that has run past the end of the window, for which Ollama has dropped the start of the prompt.
pub(crate) struct WindowGuard {
    pub decoder: Box<dyn Decoder>,
    pub window: u64,
}

impl Decoder for WindowGuard {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        self.decoder.decode(json, reply)?;
        if reply.usage.prompt_tokens().saturating_add(reply.usage.output) > self.window {
            // Without its finish reason, the reply does not count as complete.
            reply.finish_reason = None;
            return Err(overflow(self.window));
        }
        Ok(())
    }

    fn ends_with_done(&self) -> bool {
        self.decoder.ends_with_done()
    }
}
