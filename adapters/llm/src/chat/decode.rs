//! Decodes the chunks of a Chat Completions reply.
//!
//! Servers disagree on the type of nearly every leaf, so leaves are read as any JSON value.

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::{self, Reply};
use crate::tool_calls::CallFragment;

/// The `format` with which a gateway labels Claude's reasoning.
pub(super) const CLAUDE_FORMAT: &str = "anthropic-claude-v1";

/// The key under which Google puts its signature on a reply's first call. The signature is stored under the same key.
pub(super) const EXTRA_CONTENT: &str = "extra_content";

const NANODOLLARS_PER_DOLLAR: f64 = 1e9;

/// The decoder of the Chat Completions API.
pub(crate) struct ChunkDecoder {
    /// Whether the server is a known gateway. Only then is the cost that it reports known to be in dollars.
    pub is_gateway: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Option<Choice>>>,
    usage: Value,
    /// Groq reports the usage in here.
    x_groq: Value,
    error: Value,
    /// A message outside any choice is the text of an error.
    message: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    /// The whole reply, which a server that did not stream sends in place of `delta`.
    message: Option<Delta>,
    finish_reason: Value,
    /// OpenRouter gives the vendor's own word here.
    native_finish_reason: Value,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Value,
    tool_calls: Value,
}

impl Decoder for ChunkDecoder {
    fn ends_with_done(&self) -> bool {
        true
    }

    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let chunk: Chunk = reply::parse_event(json)?;
        let is_bare_error_message = chunk.choices.is_none() && !str_of(&chunk.message).is_empty();
        let choice = chunk.choices.unwrap_or_default().into_iter().flatten().next().unwrap_or_default();

        // The usage is read before any error, because a request that fails is paid for too.
        let usage_fields = [&chunk.usage, &choice.usage, &chunk.x_groq["usage"]];
        if let Some(usage) = usage_fields.into_iter().find_map(parse_usage) {
            reply.usage = usage;
            if !self.is_gateway {
                reply.usage.billed = None;
            }
        }
        if is_error(&chunk.error) || is_bare_error_message {
            return Err(ProviderError::from_body(json));
        }
        if is_error(&choice.error) {
            return Err(ProviderError::from_body(&choice.error.to_string()));
        }

        if let Some(delta) = &choice.delta {
            add_delta(delta, reply)?;
        } else if let Some(message) = &choice.message {
            add_delta(message, reply)?;
            // A whole message is complete even if it gives no reason.
            reply.set_finish_reason("stop")?;
        }
        // A gateway may pass on Gemini's word for a reply that stops at the end of a segment.
        let words = [&choice.finish_reason, &choice.native_finish_reason];
        if words.iter().any(|word| str_of(word).eq_ignore_ascii_case("continuation")) {
            return reply.set_finish_reason("length");
        }
        reply.set_finish_reason(str_of(&choice.finish_reason))
    }
}

/// Whether an `error` field holds an error. Some servers send an empty one with every chunk.
fn is_error(error: &Value) -> bool {
    match error {
        Value::Object(fields) => !fields.is_empty(),
        Value::String(message) => !message.is_empty(),
        _ => false,
    }
}

fn add_delta(delta: &Delta, reply: &mut Reply) -> Result<(), ProviderError> {
    add_reasoning(delta, reply);
    add_content(delta, reply);
    for call in items(&delta.tool_calls) {
        // A call of any other type is one that the provider runs itself.
        if matches!(str_of(&call["type"]), "" | "function") {
            add_call(call, reply)?;
        }
    }
    Ok(())
}

/// A server that sends reasoning in several fields sends the same text in each, so only one of them is read.
fn add_reasoning(delta: &Delta, reply: &mut Reply) {
    let mut plain_text = str_of(&delta.reasoning_content);
    if plain_text.is_empty() {
        plain_text = str_of(&delta.reasoning);
    }
    reply.push_reasoning(plain_text);
    for detail in items(&delta.reasoning_details) {
        if plain_text.is_empty() {
            reply.push_reasoning(str_of(&detail["text"]));
            reply.push_reasoning(str_of(&detail["summary"]));
        }
        if let Some(signature) = detail_signature(detail) {
            reply.push_signature(signature);
        }
    }
}

fn add_content(delta: &Delta, reply: &mut Reply) {
    reply.push_text(str_of(&delta.content));
    reply.push_text(str_of(&delta.refusal));
    // Mistral sends a list of parts, with its reasoning among them.
    for part in items(&delta.content) {
        for thought in items(&part["thinking"]) {
            reply.push_reasoning(str_of(&thought["text"]));
        }
        reply.push_text(str_of(&part["text"]));
    }
}

fn add_call(call: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    // The arguments should be JSON inside a string, but some servers send the object itself.
    let arguments = match &call["function"]["arguments"] {
        object @ Value::Object(_) => &object.to_string(),
        text => str_of(text),
    };
    reply.push_call(&CallFragment {
        index: call["index"].as_u64(),
        id: str_of(&call["id"]),
        name: str_of(&call["function"]["name"]),
        arguments,
    })?;
    let extra_content = &call[EXTRA_CONTENT];
    if extra_content["google"]["thought_signature"].is_string() {
        reply.push_signature(ReasoningSignature::Redacted(json!({EXTRA_CONTENT: extra_content}).to_string()));
    }
    Ok(())
}

/// Returns what must be stored to send a reasoning detail back, if the detail is signed or encrypted.
///
/// For Claude that is the signature. For other models a gateway needs the detail's id and format too, so all of its
/// JSON is kept, except for the text.
fn detail_signature(detail: &Value) -> Option<ReasoningSignature> {
    let signature = str_of(&detail["signature"]);
    if signature.is_empty() && str_of(&detail["data"]).is_empty() {
        return None;
    }
    if !signature.is_empty() && detail["format"] == CLAUDE_FORMAT {
        return Some(ReasoningSignature::Signature(signature.into()));
    }
    let mut stored = detail.as_object()?.clone();
    stored.retain(|key, value| key != "text" && !value.is_null());
    Some(ReasoningSignature::Redacted(Value::Object(stored).to_string()))
}

/// Returns `None` if the usage is missing or all zero.
fn parse_usage(usage: &Value) -> Option<Usage> {
    if usage.is_null() {
        return None;
    }
    // Vendors report one count under different names.
    let count = |paths: &[&str]| paths.iter().filter_map(|path| usage.pointer(path)?.as_u64()).max().unwrap_or(0);
    let prompt = count(&["/prompt_tokens"]);
    let cache_read = count(&["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"]);
    let cache_write = count(&[
        "/prompt_tokens_details/cache_write_tokens",
        "/prompt_tokens_details/cache_creation_tokens",
        "/cache_creation_input_tokens",
    ]);
    let cache_write_long = count(&[
        "/prompt_tokens_details/cache_creation_token_details/ephemeral_1h_input_tokens",
        "/prompt_tokens_details/cache_write_tokens_details/ttl_12h_tokens",
        "/cache_creation/ephemeral_1h_input_tokens",
    ]);
    // xAI and Gemini count reasoning tokens only in the total.
    let output = count(&["/completion_tokens"]).max(count(&["/total_tokens"]).saturating_sub(prompt));
    let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
    let billed = billed_nanodollars(usage);
    let parsed = Usage { input, output, cache_read, cache_write, cache_write_long, repeated_input: 0, billed };
    (parsed != Usage::default()).then_some(parsed)
}

fn billed_nanodollars(usage: &Value) -> Option<u64> {
    let mut dollars = usage["cost"].as_f64()?;
    // With the user's own key, a gateway charges only its fee, and the vendor behind it charges the rest.
    if usage["is_byok"] == true {
        dollars += usage["cost_details"]["upstream_inference_cost"].as_f64().unwrap_or(0.0);
    }
    Some((dollars * NANODOLLARS_PER_DOLLAR).round() as u64)
}
