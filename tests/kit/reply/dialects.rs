//! Encodes a scripted reply in the streaming format of each model API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{Ending, Reply};

impl Reply {
    /// Picks this reply's stop reason from an API's names for the three cases.
    fn stop_reason(&self, [out_of_tokens, calls, done]: [&'static str; 3]) -> &'static str {
        if self.is_out_of_tokens {
            out_of_tokens
        } else if self.calls.is_empty() {
            done
        } else {
            calls
        }
    }

    /// Encodes the reply as an OpenAI Chat Completions stream.
    pub(super) fn chat(&self, request_number: usize) -> String {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(halves(&self.reasoning).map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(halves(&self.text).map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let id = call_id(request_number, index);
            let function = json!({"name": name, "arguments": ""});
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            let more = |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
            deltas.extend(halves(arguments).map(more));
        }
        let chunk = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let mut events: Vec<_> = deltas.into_iter().map(|delta| chunk(delta).to_string()).collect();
        if self.ending == Ending::Complete {
            let reason = self.stop_reason(["length", "tool_calls", "stop"]);
            events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}).to_string());
            if let Some((input, output)) = self.usage {
                let usage = json!({"prompt_tokens": input, "completion_tokens": output});
                events.push(json!({"choices": [], "usage": usage}).to_string());
            }
            events.push("[DONE]".into());
        }
        events.iter().map(|event| format!("data: {event}\n\n")).collect()
    }

    /// Encodes the reply as the events of Anthropic's Messages API.
    pub(super) fn messages(&self, request_number: usize) -> Vec<Value> {
        let pieces =
            |kind: &str, key: &str, text| halves(text).map(|piece| json!({"type": kind, key: piece})).collect();
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        let mut thinking: Vec<Value> = pieces("thinking_delta", "thinking", &self.reasoning);
        let signature = self.signature.as_deref().unwrap_or(Self::SIGNATURE);
        thinking.push(json!({"type": "signature_delta", "signature": signature}));
        let thinking = (json!({"type": "thinking", "thinking": ""}), thinking);
        if !self.reasoning.is_empty() {
            blocks.push(thinking.clone());
        }
        if !self.text.is_empty() {
            blocks.push((json!({"type": "text", "text": ""}), pieces("text_delta", "text", &self.text)));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            if self.is_interleaved && !self.reasoning.is_empty() {
                blocks.push(thinking.clone());
            }
            let block = json!({"type": "tool_use", "id": call_id(request_number, index), "name": name, "input": {}});
            blocks.push((block, pieces("input_json_delta", "partial_json", arguments)));
        }

        let message = json!({"role": "assistant", "usage": {"input_tokens": self.usage.map(|usage| usage.0)}});
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (block, deltas)) in blocks.iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            for delta in deltas {
                events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        if self.ending == Ending::Complete {
            let delta = json!({"stop_reason": self.stop_reason(["max_tokens", "tool_use", "end_turn"])});
            let usage = json!({"output_tokens": self.usage.map(|usage| usage.1)});
            events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
            events.push(json!({"type": "message_stop"}));
        }
        events
    }

    /// Encodes the reply as the events of OpenAI's Responses API.
    pub(super) fn responses(&self, request_number: usize) -> Vec<Value> {
        let mut items = Vec::new();
        if !self.reasoning.is_empty() {
            let item = json!({"type": "reasoning", "id": format!("rs_{request_number}"), "encrypted_content": Self::SIGNATURE});
            items.push((item, "reasoning_summary_text", &self.reasoning));
        }
        if !self.text.is_empty() {
            let item = json!({"type": "message", "role": "assistant", "content": []});
            items.push((item, "output_text", &self.text));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let item = json!({"type": "function_call", "call_id": call_id(request_number, index), "name": name, "arguments": ""});
            items.push((item, "function_call_arguments", arguments));
        }
        let mut events = vec![json!({"type": "response.created", "response": {"status": "in_progress"}})];
        for (index, (item, kind, content)) in items.iter().enumerate() {
            let stage = |name: &str, item| json!({"type": format!("response.output_item.{name}"), "output_index": index, "item": item});
            let mut whole = item.clone();
            match *kind {
                "output_text" => whole["content"] = json!([{"type": kind, "text": content}]),
                "function_call_arguments" => whole["arguments"] = json!(content),
                _ => {}
            }
            events.push(stage("added", item));
            for piece in halves(content) {
                events.push(json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece}));
            }
            events.push(stage("done", &whole));
        }
        if self.ending == Ending::Complete {
            let status = self.stop_reason(["incomplete", "completed", "completed"]);
            let usage = self.usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output}));
            let response = json!({"id": format!("resp_{request_number}"), "status": status, "usage": usage});
            events.push(json!({"type": format!("response.{status}"), "response": response}));
        }
        events
    }

    /// Encodes the reply as a Gemini stream. Gemini sends each call whole, so a call whose arguments are not JSON is
    /// left out.
    pub(super) fn gemini(&self, request_number: usize) -> String {
        let mut parts: Vec<_> = halves(&self.reasoning).map(|piece| json!({"text": piece, "thought": true})).collect();
        let thoughts = parts.len();
        parts.extend(halves(&self.text).map(|piece| json!({"text": piece})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let args =
                if arguments.is_empty() && !self.is_out_of_tokens { Ok(json!({})) } else { arguments.parse::<Value>() };
            if let Ok(args) = args {
                let id = call_id(request_number, index);
                parts.push(json!({"functionCall": {"id": id, "name": name, "args": args}}));
            }
        }
        let first_call = parts.iter().position(|part| part["functionCall"].is_object());
        // Gemini signs the first call, or else the first part after the thoughts.
        if thoughts > 0
            && let Some(part) = parts.get_mut(first_call.unwrap_or(thoughts))
        {
            part["thoughtSignature"] = Self::SIGNATURE.into();
        }
        let mut chunks: Vec<_> =
            parts.iter().map(|part| json!({"candidates": [{"content": {"parts": [part]}}]})).collect();
        if self.ending == Ending::Complete {
            let reason = self.stop_reason(["MAX_TOKENS", "STOP", "STOP"]);
            let usage =
                self.usage.map(|(input, output)| json!({"promptTokenCount": input, "candidatesTokenCount": output}));
            chunks.push(json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage}));
        }
        chunks.iter().map(|chunk| format!("data: {chunk}\r\n\r\n")).collect()
    }
}

/// Writes server-sent events, each named after its `type` field.
pub(super) fn to_sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

/// Wraps each event in a frame, as Bedrock does.
pub(super) fn to_aws_frames(events: &[Value]) -> Vec<u8> {
    let payload = |event: &Value| json!({"bytes": BASE64_STANDARD.encode(event.to_string())});
    events.iter().flat_map(|event| aws_frame((":event-type", "chunk"), &payload(event))).collect()
}

/// Encodes one frame of Amazon's event stream, with a single header.
pub(crate) fn aws_frame((name, value): (&str, &str), payload: &Value) -> Vec<u8> {
    let header = [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat();
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let payload = payload.to_string().into_bytes();
    let lengths = [16 + header.len() + payload.len(), header.len()].map(|length| (length as u32).to_be_bytes());
    checked([checked(lengths.concat()), header, payload].concat())
}

fn call_id(request_number: usize, index: usize) -> String {
    format!("call_{request_number}_{}", index + 1)
}

/// Splits text into two pieces, so that the client under test has to join them.
fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second].into_iter().filter(|piece| !piece.is_empty())
}
