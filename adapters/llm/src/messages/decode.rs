//! Stream events into a reply.

use crush_domain::json::str_of;
use crush_domain::session::message::ReasoningSignature;
use serde::Deserialize;
use serde_json::Value;

use crate::error::ProviderError;
use crate::reply::{self, Decoder, Reply};
use crate::tool_calls::CallFragment;

#[derive(Default)]
pub(crate) struct EventDecoder {
    /// The open blocks that are calls for us. The provider streams its own tools' input in the same way.
    calls: Vec<Option<u64>>,
    signature: String,
}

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
    /// These two belong to a whole message, from a server that did not stream.
    content: Value,
    stop_reason: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    text: Value,
    thinking: Value,
    signature: Value,
    partial_json: Value,
    stop_reason: Value,
}

impl Decoder for EventDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let event: Event = reply::parse(json)?;
        let (index, delta) = (event.index.as_u64(), event.delta.unwrap_or_default());
        add_usage(&event.message["usage"], reply);
        add_usage(&event.usage, reply);
        match str_of(&event.r#type) {
            kind if kind == "error" || !event.error.is_null() => return Err(ProviderError::reported(json)),
            "content_block_start" => self.start(index, &event.content_block, reply)?,
            "content_block_delta" => {
                reply.text(str_of(&delta.text));
                reply.reasoning(str_of(&delta.thinking));
                self.signature.push_str(str_of(&delta.signature));
                reply.check_size(self.signature.len())?;
                if self.calls.contains(&index) {
                    reply.call(&CallFragment {
                        index,
                        arguments: str_of(&delta.partial_json),
                        ..CallFragment::default()
                    })?;
                }
            }
            "content_block_stop" => {
                self.seal(reply);
                self.calls.retain(|open| *open != index);
            }
            "message_delta" => {
                self.seal(reply);
                reply.stop(str_of(&delta.stop_reason))?;
            }
            "message_stop" => reply.has_ended = true,
            "message" => {
                for (index, block) in (0..).zip(event.content.as_array().into_iter().flatten()) {
                    self.start(Some(index), block, reply)?;
                }
                self.seal(reply);
                reply.stop(str_of(&event.stop_reason))?;
                reply.has_ended = true;
            }
            _ => {}
        }
        Ok(())
    }
}

impl EventDecoder {
    /// A block may arrive with some or all of its content.
    fn start(&mut self, index: Option<u64>, block: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        self.seal(reply);
        match str_of(&block["type"]) {
            "text" => reply.text(str_of(&block["text"])),
            "thinking" => {
                reply.reasoning(str_of(&block["thinking"]));
                self.signature.push_str(str_of(&block["signature"]));
            }
            "redacted_thinking" => reply.seal(ReasoningSignature::Redacted(str_of(&block["data"]).into())),
            "tool_use" => {
                let input = &block["input"];
                let is_given = input.as_object().is_some_and(|input| !input.is_empty());
                let arguments = &if is_given { input.to_string() } else { String::new() };
                reply.call(&CallFragment {
                    index,
                    id: str_of(&block["id"]),
                    name: str_of(&block["name"]),
                    arguments,
                })?;
                self.calls.retain(|open| *open != index);
                self.calls.push(index);
            }
            _ => {}
        }
        Ok(())
    }

    fn seal(&mut self, reply: &mut Reply) {
        reply.seal(ReasoningSignature::Signature(std::mem::take(&mut self.signature)));
    }
}

/// Later counts are totals, but leave out or zero what has not changed.
fn add_usage(reported: &Value, reply: &mut Reply) {
    let usage = &mut reply.usage;
    for (key, count) in [
        ("input_tokens", &mut usage.input),
        ("output_tokens", &mut usage.output),
        ("cache_read_input_tokens", &mut usage.cache_read),
        ("cache_creation_input_tokens", &mut usage.cache_write),
    ] {
        *count = reported[key].as_u64().filter(|&tokens| tokens > 0).unwrap_or(*count);
    }
}
