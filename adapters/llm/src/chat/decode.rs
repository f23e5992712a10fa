//! Chunks into a reply. Servers disagree on the type of nearly every leaf, so leaves are read as any value.

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use serde::Deserialize;
use serde_json::Value;

use crate::error::ProviderError;
use crate::reply::{self, Decoder, Reply};
use crate::tool_calls::CallFragment;

pub(super) const CLAUDE_FORMAT: &str = "anthropic-claude-v1";

/// Where Google puts its signature, on the first call of a reply. It is kept in a seal under the same key.
pub(super) const EXTRA_CONTENT: &str = "extra_content";

pub(crate) struct ChunkDecoder {
    /// Whether the cost that it reports is known to be in dollars.
    pub is_gateway: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Option<Choice>>>,
    usage: Value,
    x_groq: Value,
    error: Value,
    /// Outside a choice, this is an error's.
    message: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    /// In place of `delta`, when the server did not stream.
    message: Option<Delta>,
    finish_reason: Value,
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
        let chunk: Chunk = reply::parse(json)?;
        let is_bare_message = chunk.choices.is_none() && !str_of(&chunk.message).is_empty();
        let choice = chunk.choices.into_iter().flatten().flatten().next().unwrap_or_default();
        // A request that fails is paid for too.
        if let Some(usage) = [&chunk.usage, &choice.usage, &chunk.x_groq["usage"]].into_iter().find_map(usage) {
            reply.usage = Usage { billed: usage.billed.filter(|_| self.is_gateway), ..usage };
        }
        if is_error(&chunk.error) || is_bare_message {
            return Err(ProviderError::reported(json));
        }
        if is_error(&choice.error) {
            return Err(ProviderError::reported(&choice.error.to_string()));
        }
        match (choice.delta, choice.message) {
            (Some(delta), _) => add(&delta, reply)?,
            (None, Some(message)) => {
                add(&message, reply)?;
                reply.stop("stop")?;
            }
            (None, None) => {}
        }
        reply.stop(str_of(&choice.finish_reason))
    }
}

fn is_error(error: &Value) -> bool {
    error.as_object().is_some_and(|error| !error.is_empty()) || !str_of(error).is_empty()
}

fn add(delta: &Delta, reply: &mut Reply) -> Result<(), ProviderError> {
    // A server that sends reasoning in several fields sends the same text in each.
    let plain = [&delta.reasoning_content, &delta.reasoning].map(str_of).into_iter().find(|text| !text.is_empty());
    reply.reasoning(plain.unwrap_or_default());
    for detail in items(&delta.reasoning_details) {
        if plain.is_none() {
            reply.reasoning(str_of(&detail["text"]));
            reply.reasoning(str_of(&detail["summary"]));
        }
        seal(detail).into_iter().for_each(|seal| reply.seal(seal));
    }

    reply.text(str_of(&delta.content));
    reply.text(str_of(&delta.refusal));
    // Mistral sends a list of parts, with its reasoning among them.
    for part in items(&delta.content) {
        items(&part["thinking"]).for_each(|thought| reply.reasoning(str_of(&thought["text"])));
        reply.text(str_of(&part["text"]));
    }

    // A call of any other type is one that the provider runs itself.
    for call in items(&delta.tool_calls).filter(|call| matches!(str_of(&call["type"]), "" | "function")) {
        let (name, arguments) = (str_of(&call["function"]["name"]), &call["function"]["arguments"]);
        let object = arguments.is_object().then(|| arguments.to_string());
        let arguments = object.as_deref().unwrap_or(str_of(arguments));
        reply.call(&CallFragment { index: call["index"].as_u64(), id: str_of(&call["id"]), name, arguments })?;
        if call[EXTRA_CONTENT]["google"]["thought_signature"].is_string() {
            reply.seal(ReasoningSignature::Redacted(
                serde_json::json!({EXTRA_CONTENT: call[EXTRA_CONTENT]}).to_string(),
            ));
        }
    }
    Ok(())
}

/// A gateway needs a detail back with its id and format, so all but Claude's signatures are kept
/// as the detail's JSON.
fn seal(detail: &Value) -> Option<ReasoningSignature> {
    let signature = str_of(&detail["signature"]);
    if signature.is_empty() && str_of(&detail["data"]).is_empty() {
        return None;
    }
    if !signature.is_empty() && detail["format"] == CLAUDE_FORMAT {
        return Some(ReasoningSignature::Signature(signature.into()));
    }
    let mut opaque = detail.as_object()?.clone();
    opaque.retain(|key, value| key != "text" && !value.is_null());
    Some(ReasoningSignature::Redacted(Value::Object(opaque).to_string()))
}

fn usage(usage: &Value) -> Option<Usage> {
    if usage.is_null() {
        return None;
    }
    let count = |paths: &[&str]| paths.iter().filter_map(|path| usage.pointer(path)?.as_u64()).max().unwrap_or(0);
    let prompt = count(&["/prompt_tokens"]);
    let cache_read = count(&["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"]);
    let cache_write = count(&["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"]);
    // xAI and Gemini count reasoning in the total alone.
    let output = count(&["/completion_tokens"]).max(count(&["/total_tokens"]).saturating_sub(prompt));
    let input = prompt.saturating_sub(cache_read).saturating_sub(cache_write);
    // With the user's own key, a gateway charges only its fee, and the vendor behind it the rest.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    let billed = usage["cost"].as_f64().map(|cost| ((cost + upstream.unwrap_or(0.0)) * 1e9).round() as u64);
    Some(Usage { input, output, cache_read, cache_write, billed }).filter(|usage| *usage != Usage::default())
}
