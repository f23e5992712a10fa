//! One answer of a scripted model, and its form in each API.

use std::io::Write;

use serde_json::{Value, json};

#[derive(Debug, Clone, Default)]
pub(crate) struct Reply {
    reasoning: String,
    text: String,
    /// Names and arguments.
    calls: Vec<(String, String)>,
    /// Input and output.
    usage: Option<(u64, u64)>,
    is_out_of_tokens: bool,
    /// A status and a body, in place of all the above.
    raw: Option<(u16, Vec<u8>)>,
    headers: Vec<(String, String)>,
    chunk_size: Option<usize>,
    pub(crate) ending: Ending,
    pub(crate) is_held: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Complete,
    Cut,
    Hang,
}

impl Reply {
    /// What Messages signs [`Self::reasoning`] with.
    pub(crate) const SIGNATURE: &str = "c2lnbmVk";

    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `arguments` is JSON, or a string to send as it is. The id is `call_<request>_<call>`, each from 1.
    pub(crate) fn call(name: &str, arguments: impl ToString) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// An HTTP error, with `message` where both APIs put it.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::raw(status, "application/json", json!({"type": "error", "error": {"message": message}}).to_string())
    }

    pub(crate) fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some((status, body.into())), ..Self::default() }.header("content-type", content_type)
    }

    /// The headers, and then nothing.
    pub(crate) fn hang() -> Self {
        Self::raw(200, "text/event-stream", "").then_hang()
    }

    #[must_use]
    pub(crate) fn and_call(mut self, name: &str, arguments: impl ToString) -> Self {
        self.calls.push((name.into(), arguments.to_string()));
        self
    }

    #[must_use]
    pub(crate) fn reasoning(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    /// Without this, none is reported.
    #[must_use]
    pub(crate) fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    /// Ends for having reached the output limit.
    #[must_use]
    pub(crate) fn out_of_tokens(self) -> Self {
        Self { is_out_of_tokens: true, ..self }
    }

    #[must_use]
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends the body in HTTP chunks of this many bytes.
    #[must_use]
    pub(crate) fn chunked(self, bytes: usize) -> Self {
        Self { chunk_size: Some(bytes), ..self }
    }

    /// Sends the content but not the reply's end, and closes the connection.
    #[must_use]
    pub(crate) fn then_cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Sends the content but not the reply's end, and keeps the connection open.
    #[must_use]
    pub(crate) fn then_hang(self) -> Self {
        Self { ending: Ending::Hang, ..self }
    }

    /// Sends nothing, not even headers, until the server's `release` is called.
    #[must_use]
    pub(crate) fn held(self) -> Self {
        Self { is_held: true, ..self }
    }

    pub(crate) fn to_http(&self, path: &str, request_number: usize) -> Vec<u8> {
        let path = path.split('?').next().unwrap_or_default();
        let (status, body) = match &self.raw {
            Some(raw) => raw.clone(),
            None if path.ends_with("/chat/completions") => (200, self.chat(request_number).into()),
            None if path.ends_with("/v1/messages") => (200, self.messages(request_number).into()),
            None => return Self::error(404, "no such path").to_http(path, request_number),
        };
        let mut http = format!("HTTP/1.1 {status} \r\ntransfer-encoding: chunked\r\n").into_bytes();
        let usual = self.raw.is_none().then(|| ("content-type".into(), "text/event-stream".into()));
        for (name, value) in self.headers.iter().chain(&usual) {
            write!(http, "{name}: {value}\r\n").unwrap();
        }
        http.extend(b"\r\n");
        let last = (self.ending == Ending::Complete).then_some(&[][..]);
        for chunk in body.chunks(self.chunk_size.unwrap_or(usize::MAX)).chain(last) {
            write!(http, "{:x}\r\n", chunk.len()).unwrap();
            http.extend_from_slice(chunk);
            http.extend(b"\r\n");
        }
        http
    }

    /// Picks among an API's words for running out of tokens, calling a tool and being done.
    fn stop_reason(&self, [out_of_tokens, calls, done]: [&'static str; 3]) -> &'static str {
        match (self.is_out_of_tokens, self.calls.is_empty()) {
            (true, _) => out_of_tokens,
            (false, false) => calls,
            (false, true) => done,
        }
    }

    fn chat(&self, request_number: usize) -> String {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(halves(&self.reasoning).map(|piece| json!({"reasoning_content": piece})));
        deltas.extend(halves(&self.text).map(|piece| json!({"content": piece})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let (id, function) = (call_id(request_number, index), json!({"name": name, "arguments": ""}));
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            let more = |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
            deltas.extend(halves(arguments).map(more));
        }
        let chunk = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let mut events: Vec<_> = deltas.into_iter().map(|delta| chunk(delta).to_string()).collect();
        if self.ending == Ending::Complete {
            let reason = self.stop_reason(["length", "tool_calls", "stop"]);
            events.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}).to_string());
            let usage = self.usage.map(|(input, output)| json!({"prompt_tokens": input, "completion_tokens": output}));
            events.extend(usage.map(|usage| json!({"choices": [], "usage": usage}).to_string()));
            events.push("[DONE]".into());
        }
        events.iter().map(|event| format!("data: {event}\n\n")).collect()
    }

    fn messages(&self, request_number: usize) -> String {
        let pieces =
            |kind: &str, key: &str, text| halves(text).map(|piece| json!({"type": kind, key: piece})).collect();
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if !self.reasoning.is_empty() {
            blocks.push((
                json!({"type": "thinking", "thinking": ""}),
                pieces("thinking_delta", "thinking", &self.reasoning),
            ));
            blocks[0].1.push(json!({"type": "signature_delta", "signature": Self::SIGNATURE}));
        }
        if !self.text.is_empty() {
            blocks.push((json!({"type": "text", "text": ""}), pieces("text_delta", "text", &self.text)));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let block = json!({"type": "tool_use", "id": call_id(request_number, index), "name": name, "input": {}});
            blocks.push((block, pieces("input_json_delta", "partial_json", arguments)));
        }

        let message = json!({"role": "assistant", "usage": {"input_tokens": self.usage.map(|usage| usage.0)}});
        let mut events = vec![json!({"type": "message_start", "message": message})];
        for (index, (block, deltas)) in blocks.iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(deltas.iter().map(|d| json!({"type": "content_block_delta", "index": index, "delta": d})));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        if self.ending == Ending::Complete {
            let delta = json!({"stop_reason": self.stop_reason(["max_tokens", "tool_use", "end_turn"])});
            let usage = json!({"output_tokens": self.usage.map(|usage| usage.1)});
            events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
            events.push(json!({"type": "message_stop"}));
        }
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
    }
}

fn call_id(request_number: usize, index: usize) -> String {
    format!("call_{request_number}_{}", index + 1)
}

/// Everything is sent in two pieces, so that a client has to join them.
fn halves(text: &str) -> impl Iterator<Item = &str> {
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    [first, second].into_iter().filter(|piece| !piece.is_empty())
}
