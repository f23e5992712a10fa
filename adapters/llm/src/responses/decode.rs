//! Decodes the events of a Responses reply.

use std::collections::HashSet;

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::{self, Reply};
use crate::tool_calls::CallFragment;

/// An item of encrypted reasoning, as it is stored in a `ReasoningSignature` until it is sent back.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredReasoning {
    pub id: String,
    pub data: String,
}

/// The decoder of the Responses API.
///
/// The API repeats content: in deltas, in the event that ends its item, and in the event that ends the response. Some
/// servers leave out the earlier forms, so the first form that arrives is the one that is used.
#[derive(Default)]
pub(crate) struct EventDecoder {
    /// The indexes of the open items whose content has come in deltas.
    streamed_items: HashSet<Option<u64>>,
    /// Whether any delta or item has arrived.
    has_output: bool,
}

impl Decoder for EventDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let event: Value = reply::parse_event(json)?;
        let index = event["output_index"].as_u64();
        let delta = str_of(&event["delta"]);
        if !delta.is_empty() {
            self.streamed_items.insert(index);
            self.has_output = true;
            reply.check_size(self.streamed_items.len() * size_of::<Option<u64>>())?;
        }
        match str_of(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => reply.push_text(delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => reply.push_reasoning(delta),
            // Each part of a summary after the first starts a new paragraph.
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => reply.push_reasoning("\n\n"),
            "function_call_arguments.delta" => {
                reply.push_call(&CallFragment { index, arguments: delta, ..CallFragment::default() })?;
            }
            "output_item.added" if event["item"]["type"] == "function_call" => {
                reply.push_call(&call_without_arguments(index, &event["item"]))?;
            }
            "output_item.added" if event["item"]["type"] == "message" => {
                reply.start_text(str_of(&event["item"]["phase"]))
            }
            "output_item.done" => self.finish_item(index, &event["item"], reply)?,
            "completed" | "done" | "incomplete" | "failed" => self.finish_response(&event["response"], reply)?,
            // A server that did not stream sends the response itself.
            _ if event["object"] == "response" => self.finish_response(&event, reply)?,
            "error" => return Err(ProviderError::from_body(json)),
            _ if !event["error"].is_null() => return Err(ProviderError::from_body(json)),
            _ => {}
        }
        Ok(())
    }
}

impl EventDecoder {
    fn finish_item(&mut self, index: Option<u64>, item: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        self.has_output = true;
        let was_streamed = self.streamed_items.remove(&index);
        if !was_streamed {
            add_item_content(index, item, reply)?;
        }
        let encrypted = str_of(&item["encrypted_content"]);
        if item["type"] == "reasoning" && !encrypted.is_empty() {
            let stored = StoredReasoning { id: str_of(&item["id"]).into(), data: encrypted.into() };
            reply.push_signature(ReasoningSignature::Redacted(json!(stored).to_string()));
        }
        Ok(())
    }

    fn finish_response(&mut self, response: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        reply.usage = parse_usage(&response["usage"]);
        if response["error"].is_object() {
            return Err(ProviderError::from_body(&response["error"].to_string()));
        }
        if !self.has_output {
            for (index, item) in items(&response["output"]).enumerate() {
                self.finish_item(Some(index as u64), item, reply)?;
            }
        }
        let finish_reason = match (str_of(&response["status"]), str_of(&response["incomplete_details"]["reason"])) {
            ("incomplete", "content_filter") => "content_filter",
            ("incomplete", _) => "length",
            ("failed" | "cancelled", _) => "error",
            _ => "stop",
        };
        reply.set_finish_reason(finish_reason)?;
        reply.is_complete = true;
        Ok(())
    }
}

/// Adds the whole content of an item that had no deltas.
fn add_item_content(index: Option<u64>, item: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
    match str_of(&item["type"]) {
        "message" => {
            reply.start_text(str_of(&item["phase"]));
            for text in texts(&item["content"]) {
                reply.push_text(text);
            }
        }
        "reasoning" => {
            for text in texts(&item["summary"]).chain(texts(&item["content"])) {
                reply.push_reasoning(text);
            }
        }
        "function_call" => {
            let arguments = str_of(&item["arguments"]);
            reply.push_call(&CallFragment { arguments, ..call_without_arguments(index, item) })?;
        }
        _ => {}
    }
    Ok(())
}

/// Returns the text of each part in a list. A refusal counts as text.
fn texts(parts: &Value) -> impl Iterator<Item = &str> {
    items(parts).flat_map(|part| [str_of(&part["text"]), str_of(&part["refusal"])])
}

fn call_without_arguments(index: Option<u64>, item: &Value) -> CallFragment<'_> {
    CallFragment { index, id: str_of(&item["call_id"]), name: str_of(&item["name"]), arguments: "" }
}

fn parse_usage(usage: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cache_read = count(&usage["input_tokens_details"]["cached_tokens"]);
    let cache_write = count(&usage["input_tokens_details"]["cache_write_tokens"]);
    let input = count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    let cache_write_long = count(&usage["input_tokens_details"]["cache_write_tokens_details"]["ttl_12h_tokens"]);
    Usage {
        input,
        output: count(&usage["output_tokens"]),
        cache_read,
        cache_write,
        cache_write_long,
        ..Usage::default()
    }
}
