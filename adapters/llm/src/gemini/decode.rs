//! Decodes the chunks of a Gemini reply.

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use crush_ports::model::ErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::{self, Reply};
use crate::tool_calls::CallFragment;

/// A thought signature, as it is stored in a `ReasoningSignature` until it is sent back.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSignature {
    pub data: String,
    /// Which of the reply's calls the signature came on, if it came on one.
    pub call: Option<usize>,
}

/// The decoder of the Gemini API.
#[derive(Default)]
pub(crate) struct ChunkDecoder {
    /// Gemini sends each call whole and without an index, so the calls are counted here.
    call_count: usize,
}

impl Decoder for ChunkDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let chunk: Value = reply::parse_event(json)?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::from_body(json));
        }
        if let Some(usage) = parse_usage(&chunk["usageMetadata"]) {
            reply.usage = usage;
        }
        let candidate = &chunk["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            self.add_part(part, reply)?;
        }
        if chunk["promptFeedback"]["blockReason"].is_string() {
            return reply.set_finish_reason("safety");
        }
        set_finish_reason(candidate, reply)
    }
}

impl ChunkDecoder {
    fn add_part(&mut self, part: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let text = str_of(&part["text"]);
        if part["thought"] == true {
            reply.push_reasoning(text);
        } else {
            reply.push_text(text);
        }

        let mut call_index = None;
        let function = &part["functionCall"];
        if function.is_object() {
            let arguments = if function["args"].is_null() { "{}".into() } else { function["args"].to_string() };
            reply.push_call(&CallFragment {
                index: Some(self.call_count as u64),
                id: str_of(&function["id"]),
                name: str_of(&function["name"]),
                arguments: &arguments,
            })?;
            call_index = Some(self.call_count);
            self.call_count += 1;
        }

        let signature = str_of(&part["thoughtSignature"]);
        if !signature.is_empty() {
            let stored = StoredSignature { data: signature.into(), call: call_index };
            reply.push_signature(ReasoningSignature::Redacted(json!(stored).to_string()));
        }
        Ok(())
    }
}

/// Reads a chunk's counts, which are the totals so far. Returns `None` if the chunk has none.
fn parse_usage(metadata: &Value) -> Option<Usage> {
    let count = |key: &str| metadata[key].as_u64().unwrap_or(0);
    let prompt = count("promptTokenCount");
    if prompt == 0 {
        return None;
    }
    let cache_read = count("cachedContentTokenCount");
    let output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
    Some(Usage { input: prompt.saturating_sub(cache_read), output, cache_read, ..Usage::default() })
}

fn set_finish_reason(candidate: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    let word = str_of(&candidate["finishReason"]);
    let gave_up = |kind| {
        let message = format!("the model gave up ({word}) {}", str_of(&candidate["finishMessage"]));
        ProviderError::new(kind, message)
    };
    match word {
        "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "IMAGE_SAFETY" | "LANGUAGE" => {
            reply.set_finish_reason("safety")
        }
        // After these, asking again is likely to give a valid reply.
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
            Err(gave_up(ErrorKind::Interrupted))
        }
        "MISSING_THOUGHT_SIGNATURE" => Err(gave_up(ErrorKind::ReasoningRejected)),
        "FINISH_REASON_UNSPECIFIED" => Ok(()),
        _ => reply.set_finish_reason(word),
    }
}
