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

/// Gemini's longest answer has about half as many segments.
const MAX_SEGMENTS: usize = 32;
/// The finish reasons that mean that a filter has stopped the reply.
const FILTER_REASONS: [&str; 13] = [
    "BLOCKLIST",
    "ESCALATION",
    "IMAGE_OTHER",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "IMAGE_SAFETY",
    "LANGUAGE",
    "MODEL_ARMOR",
    "PROHIBITED_CONTENT",
    "PUP_LIMITED_DISABLED",
    "RECITATION",
    "SAFETY",
    "SPII",
];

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
    /// The tokens with which the reply's later segments were asked for.
    used_tokens: Vec<String>,
    /// The latest continuation token of this segment. It may come before the chunk that ends the segment.
    token: String,
    /// Whether this segment has ended before the end of the reply.
    is_unfinished: bool,
    /// Each segment is a request of its own, and is billed in full.
    earlier_usage: Usage,
    total_usage: Usage,
}

impl Decoder for ChunkDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let chunk: Value = reply::parse_event(json)?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::from_body(json));
        }
        if let Some(usage) = parse_usage(&chunk["usageMetadata"]) {
            self.total_usage = with_segment(self.earlier_usage, usage);
            reply.usage = self.total_usage;
        }
        let candidate = &chunk["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            self.add_part(part, reply)?;
        }
        let feedback = &chunk["promptFeedback"];
        if let Some(word) = feedback["blockReason"].as_str() {
            return refuse(word, &feedback["blockReasonMessage"], reply);
        }
        if let Some(token) = candidate["continuationToken"].as_str() {
            token.clone_into(&mut self.token);
        }
        self.is_unfinished |= candidate["finishReason"] == "CONTINUATION";
        set_finish_reason(candidate, reply)
    }

    fn take_continuation(&mut self) -> Option<String> {
        let token = std::mem::take(&mut self.token);
        let is_unfinished = std::mem::take(&mut self.is_unfinished);
        // A token that was used before would only repeat its segment.
        let is_new = !token.is_empty() && !self.used_tokens.contains(&token);
        if !is_unfinished || !is_new || self.used_tokens.len() >= MAX_SEGMENTS {
            return None;
        }
        self.earlier_usage = self.total_usage;
        self.used_tokens.push(token.clone());
        Some(token)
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

/// Adds a segment's counts to those of the segments before it.
fn with_segment(earlier: Usage, segment: Usage) -> Usage {
    if earlier == Usage::default() {
        return segment;
    }
    Usage {
        input: earlier.input.saturating_add(segment.input),
        output: earlier.output.saturating_add(segment.output),
        cache_read: earlier.cache_read.saturating_add(segment.cache_read),
        repeated_input: earlier.repeated_input.saturating_add(segment.prompt_tokens()),
        ..Usage::default()
    }
}

/// Ends a reply that a filter has stopped, with the filter's name and Google's explanation.
fn refuse(filter: &str, explanation: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    match str_of(explanation) {
        "" => reply.push_refusal(filter),
        explanation => reply.push_refusal(&format!("{filter}: {explanation}")),
    }
    reply.set_finish_reason("safety")
}

fn set_finish_reason(candidate: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    let word = str_of(&candidate["finishReason"]);
    let gave_up = |kind| {
        let message = format!("the model gave up ({word}) {}", str_of(&candidate["finishMessage"]));
        ProviderError::new(kind, message)
    };
    match word {
        _ if FILTER_REASONS.contains(&word) => refuse(word, &candidate["finishMessage"], reply),
        // The reply counts as cut off, unless its next segment can be asked for.
        "CONTINUATION" => reply.set_finish_reason("length"),
        // After these, asking again is likely to give a valid reply.
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" | "OTHER" => {
            Err(gave_up(ErrorKind::Interrupted))
        }
        "MISSING_THOUGHT_SIGNATURE" => Err(gave_up(ErrorKind::ReasoningRejected)),
        "FINISH_REASON_UNSPECIFIED" => Ok(()),
        _ => reply.set_finish_reason(word),
    }
}
