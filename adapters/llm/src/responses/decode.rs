//! Stream events into a reply.

use std::collections::HashSet;

use crush_domain::json::{items, str_of};
use crush_domain::model::cost::Usage;
use crush_domain::session::message::ReasoningSignature;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::ProviderError;
use crate::reply::{self, Decoder, Reply};
use crate::tool_calls::CallFragment;

/// A reasoning item, as it is kept in a seal.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredReasoning {
    pub id: String,
    pub data: String,
}

#[derive(Default)]
pub(crate) struct EventDecoder {
    /// The open items whose content has come in pieces. Any other brings it whole at its end.
    streamed: HashSet<Option<u64>>,
    has_output: bool,
}

impl Decoder for EventDecoder {
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError> {
        let event: Value = reply::parse(json)?;
        let (index, delta) = (event["output_index"].as_u64(), str_of(&event["delta"]));
        if !delta.is_empty() {
            self.streamed.insert(index);
            self.has_output = true;
            reply.check_size(self.streamed.len() * size_of::<Option<u64>>())?;
        }
        match str_of(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => reply.text(delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => reply.reasoning(delta),
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => reply.reasoning("\n\n"),
            "function_call_arguments.delta" => {
                reply.call(&CallFragment { index, arguments: delta, ..CallFragment::default() })?
            }
            "output_item.added" if event["item"]["type"] == "function_call" => call(index, &event["item"], "", reply)?,
            "output_item.done" => self.item(index, &event["item"], reply)?,
            "completed" | "done" | "incomplete" | "failed" => self.end(&event["response"], reply)?,
            _ if event["object"] == "response" => self.end(&event, reply)?,
            kind if kind == "error" || !event["error"].is_null() => return Err(ProviderError::reported(json)),
            _ => {}
        }
        Ok(())
    }
}

impl EventDecoder {
    fn item(&mut self, index: Option<u64>, item: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let is_new = !self.streamed.remove(&index);
        self.has_output = true;
        let texts = |key| {
            items(&item[key]).filter(move |_| is_new).flat_map(|part| [&part["text"], &part["refusal"]]).map(str_of)
        };
        match str_of(&item["type"]) {
            "message" => texts("content").for_each(|text| reply.text(text)),
            "function_call" if is_new => call(index, item, str_of(&item["arguments"]), reply)?,
            "reasoning" => {
                texts("summary").chain(texts("content")).for_each(|text| reply.reasoning(text));
                let (id, data) = (str_of(&item["id"]).into(), str_of(&item["encrypted_content"]).to_owned());
                if !data.is_empty() {
                    reply.seal(ReasoningSignature::Redacted(json!(StoredReasoning { id, data }).to_string()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, response: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let count = |path| response["usage"].pointer(path).and_then(Value::as_u64).unwrap_or(0);
        let [cache_read, cache_write] =
            ["/input_tokens_details/cached_tokens", "/input_tokens_details/cache_write_tokens"].map(count);
        let input = count("/input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
        reply.usage = Usage { input, output: count("/output_tokens"), cache_read, cache_write, billed: None };
        if response["error"].is_object() {
            return Err(ProviderError::reported(&response["error"].to_string()));
        }
        if !self.has_output {
            (0..).zip(items(&response["output"])).try_for_each(|(index, item)| self.item(Some(index), item, reply))?;
        }
        reply.stop(match (str_of(&response["status"]), str_of(&response["incomplete_details"]["reason"])) {
            ("incomplete", "content_filter") => "content_filter",
            ("incomplete", _) => "length",
            ("failed" | "cancelled", _) => "error",
            _ => "stop",
        })?;
        reply.has_ended = true;
        Ok(())
    }
}

fn call(index: Option<u64>, item: &Value, arguments: &str, reply: &mut Reply) -> Result<(), ProviderError> {
    reply.call(&CallFragment { index, id: str_of(&item["call_id"]), name: str_of(&item["name"]), arguments })
}
