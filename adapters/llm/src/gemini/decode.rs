//! Chunks into a reply.

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use crush_ports::model::ErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::reply::{self, Decoder, Reply};
use crate::tool_calls::CallFragment;

/// A thought signature, as it is kept in a seal.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSignature {
    pub data: String,
    /// Which of the reply's calls it came on, if it came on one.
    pub call: Option<usize>,
}

#[derive(Default)]
pub(crate) struct ChunkDecoder {
    calls: usize,
}

impl Decoder for ChunkDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let chunk: Value = reply::parse(json)?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::reported(json));
        }
        // Each chunk's counts are totals.
        let count = |key: &str| chunk["usageMetadata"][key].as_u64().unwrap_or(0);
        if count("promptTokenCount") > 0 {
            let cache_read = count("cachedContentTokenCount");
            let output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
            let input = count("promptTokenCount").saturating_sub(cache_read);
            reply.usage = Usage { input, output, cache_read, ..Usage::default() };
        }
        let candidate = &chunk["candidates"][0];
        items(&candidate["content"]["parts"]).try_for_each(|part| self.part(part, reply))?;
        let gave_up = |kind, word| {
            ProviderError::known(kind, format!("the model gave up ({word}) {}", str_of(&candidate["finishMessage"])))
        };
        match str_of(&candidate["finishReason"]) {
            _ if chunk["promptFeedback"]["blockReason"].is_string() => reply.stop("safety"),
            "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "IMAGE_SAFETY" | "LANGUAGE" => {
                reply.stop("safety")
            }
            // Another sample is likely to be sound.
            word @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER") => {
                Err(gave_up(ErrorKind::Interrupted, word))
            }
            word @ "MISSING_THOUGHT_SIGNATURE" => Err(gave_up(ErrorKind::ReasoningRejected, word)),
            "FINISH_REASON_UNSPECIFIED" => Ok(()),
            word => reply.stop(word),
        }
    }
}

impl ChunkDecoder {
    fn part(&mut self, part: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let (text, function) = (str_of(&part["text"]), &part["functionCall"]);
        if part["thought"] == true {
            reply.reasoning(text)
        } else {
            reply.text(text)
        }
        let call = function.is_object().then_some(self.calls);
        if let Some(index) = call {
            let arguments = &if function["args"].is_null() { "{}".into() } else { function["args"].to_string() };
            let (id, name) = (str_of(&function["id"]), str_of(&function["name"]));
            reply.call(&CallFragment { index: Some(index as u64), id, name, arguments })?;
            self.calls += 1;
        }
        if let Some(data) = part["thoughtSignature"].as_str().filter(|data| !data.is_empty()) {
            reply.seal(ReasoningSignature::Redacted(json!(StoredSignature { data: data.into(), call }).to_string()));
        }
        Ok(())
    }
}
