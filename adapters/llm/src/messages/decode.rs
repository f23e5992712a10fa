//! Decodes the events of a Messages reply.

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use serde::Deserialize;
use serde_json::Value;

use crate::error::ProviderError;
use crate::exchange::Decoder;
use crate::reply::{self, Reply};
use crate::tool_calls::CallFragment;

/// The decoder of the Messages API.
#[derive(Default)]
pub(crate) struct EventDecoder {
    /// The indexes of the open blocks that are calls for us to run. The provider streams the input of its own tools
    /// in the same way, and that must be ignored.
    open_calls: Vec<Option<u64>>,
    /// The signature of the current thinking block, which may arrive in parts.
    signature: String,
}

/// An event of any type. Leaves are read as any JSON value, because other vendors of this API differ on their types.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: Value,
    index: Value,
    message: Value,
    content_block: Value,
    delta: Option<Delta>,
    usage: Value,
    error: Value,
    /// `content` and `stop_reason` belong to a whole message, from a server that did not stream.
    content: Value,
    stop_reason: Value,
    stop_details: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    text: Value,
    thinking: Value,
    signature: Value,
    partial_json: Value,
    stop_reason: Value,
    stop_details: Value,
}

impl Decoder for EventDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let event: Event = reply::parse_event(json)?;
        update_usage(&mut reply.usage, &event.message["usage"]);
        update_usage(&mut reply.usage, &event.usage);
        let event_type = str_of(&event.r#type);
        if event_type == "error" || !event.error.is_null() {
            return Err(ProviderError::from_body(json));
        }

        let index = event.index.as_u64();
        let delta = event.delta.unwrap_or_default();
        match event_type {
            "content_block_start" => self.start_block(index, &event.content_block, reply)?,
            "content_block_delta" => self.continue_block(index, &delta, reply)?,
            "content_block_stop" => {
                self.flush_signature(reply);
                self.open_calls.retain(|open| *open != index);
            }
            "message_delta" => {
                self.flush_signature(reply);
                report_refusal(&delta.stop_details, reply);
                reply.set_finish_reason(str_of(&delta.stop_reason))?;
            }
            "message_stop" => reply.is_complete = true,
            "message" => {
                for (index, block) in items(&event.content).enumerate() {
                    self.start_block(Some(index as u64), block, reply)?;
                }
                self.flush_signature(reply);
                report_refusal(&event.stop_details, reply);
                reply.set_finish_reason(str_of(&event.stop_reason))?;
                reply.is_complete = true;
            }
            _ => {}
        }
        Ok(())
    }
}

impl EventDecoder {
    /// Opens a block, which may already hold some or all of its content.
    fn start_block(&mut self, index: Option<u64>, block: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        self.flush_signature(reply);
        match str_of(&block["type"]) {
            "text" => {
                reply.start_text("");
                reply.push_text(str_of(&block["text"]));
            }
            "thinking" => {
                reply.push_reasoning(str_of(&block["thinking"]));
                self.signature.push_str(str_of(&block["signature"]));
            }
            "redacted_thinking" => reply.push_signature(ReasoningSignature::Redacted(str_of(&block["data"]).into())),
            "tool_use" => self.start_call(index, block, reply)?,
            _ => {}
        }
        Ok(())
    }

    fn start_call(&mut self, index: Option<u64>, block: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        // An empty object is a placeholder for arguments that will be streamed.
        let input = &block["input"];
        let has_input = input.as_object().is_some_and(|input| !input.is_empty());
        let arguments = if has_input { input.to_string() } else { String::new() };
        reply.push_call(&CallFragment {
            index,
            id: str_of(&block["id"]),
            name: str_of(&block["name"]),
            arguments: &arguments,
        })?;
        if !self.open_calls.contains(&index) {
            self.open_calls.push(index);
        }
        Ok(())
    }

    fn continue_block(&mut self, index: Option<u64>, delta: &Delta, reply: &mut Reply) -> Result<(), ProviderError> {
        reply.push_text(str_of(&delta.text));
        reply.push_reasoning(str_of(&delta.thinking));
        self.signature.push_str(str_of(&delta.signature));
        reply.check_size(self.signature.len())?;
        if self.open_calls.contains(&index) {
            let arguments = str_of(&delta.partial_json);
            reply.push_call(&CallFragment { index, arguments, ..CallFragment::default() })?;
        }
        Ok(())
    }

    /// Passes on the signature that has been collected, if there is one.
    fn flush_signature(&mut self, reply: &mut Reply) {
        reply.push_signature(ReasoningSignature::Signature(std::mem::take(&mut self.signature)));
    }
}

/// Passes on the category and the explanation of a refusal, as far as `details` has them.
fn report_refusal(details: &Value, reply: &mut Reply) {
    let category = str_of(&details["category"]);
    let explanation = str_of(&details["explanation"]);
    match (category, explanation) {
        ("", "") => {}
        ("", only) | (only, "") => reply.push_refusal(only),
        _ => reply.push_refusal(&format!("{explanation} ({category})")),
    }
}

/// Takes over the reported counts. They are totals, but a count that has not changed may be missing or zero.
fn update_usage(usage: &mut Usage, reported: &Value) {
    let counts = [
        (&reported["input_tokens"], &mut usage.input),
        (&reported["output_tokens"], &mut usage.output),
        (&reported["cache_read_input_tokens"], &mut usage.cache_read),
        (&reported["cache_creation_input_tokens"], &mut usage.cache_write),
        (&reported["cache_creation"]["ephemeral_1h_input_tokens"], &mut usage.cache_write_long),
    ];
    for (value, count) in counts {
        if let Some(tokens @ 1..) = value.as_u64() {
            *count = tokens;
        }
    }
}
