//! Describes one answer of the scripted model, independently of the API in which it is sent.

mod dialects;

use std::io::Write;

use serde_json::{Value, json};

pub(crate) use self::dialects::aws_frame;

/// The content of one answer, and how the server delivers it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reply {
    reasoning: String,
    /// The signature of the reasoning in the Messages API, in place of [`Self::SIGNATURE`].
    signature: Option<String>,
    /// Whether the reasoning comes again before each call, as the progress notes of recent Claude models do.
    is_interleaved: bool,
    text: String,
    /// The name and arguments of each tool call.
    calls: Vec<(String, String)>,
    /// The input and output token counts.
    usage: Option<(u64, u64)>,
    is_out_of_tokens: bool,
    /// An HTTP status and body to send in place of the content above.
    raw: Option<(u16, Vec<u8>)>,
    headers: Vec<(String, String)>,
    chunk_size: Option<usize>,
    pub(crate) ending: Ending,
    pub(crate) is_held: bool,
}

/// How a reply's stream ends.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Complete,
    /// The connection closes before the final event.
    Cut,
    /// The final event never comes, and the connection stays open.
    Hang,
}

impl Reply {
    /// The signature that comes with [`Self::reasoning`], in the APIs that sign it.
    pub(crate) const SIGNATURE: &str = "c2lnbmVk";

    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Creates a reply that calls a tool. `arguments` is JSON, or a string to send unchanged. The call's id is
    /// `call_<request>_<call>`, both counted from 1.
    pub(crate) fn call(name: &str, arguments: impl ToString) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// Creates an HTTP error, with `message` where both OpenAI and Anthropic put it.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::raw(status, "application/json", json!({"type": "error", "error": {"message": message}}).to_string())
    }

    pub(crate) fn json(body: Value) -> Self {
        Self::raw(200, "application/json", body.to_string())
    }

    pub(crate) fn raw(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { raw: Some((status, body.into())), ..Self::default() }.header("content-type", content_type)
    }

    /// Creates a reply that sends its headers and then stalls.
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

    /// Repeats the reasoning before each call. Only the Messages API can send that.
    #[must_use]
    pub(crate) fn interleaved(self) -> Self {
        Self { is_interleaved: true, ..self }
    }

    #[must_use]
    pub(super) fn signed(self, signature: String) -> Self {
        Self { signature: Some(signature), ..self }
    }

    /// The type of each block that the reply has in the Messages API.
    pub(super) fn block_types(&self) -> Vec<Value> {
        self.messages(0).iter().filter_map(|event| event["content_block"].get("type").cloned()).collect()
    }

    /// Sets the token counts. A reply reports no usage unless this is called.
    #[must_use]
    pub(crate) fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    /// Makes the reply end as if it had reached the output limit.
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

    /// Encodes the whole HTTP response, in the format of the API that `path` belongs to.
    pub(crate) fn to_http(&self, path: &str, request_number: usize) -> Vec<u8> {
        let path = path.split('?').next().unwrap_or_default();
        let is_bedrock = path.ends_with("/invoke-with-response-stream");
        let (status, body) = match &self.raw {
            Some(raw) => raw.clone(),
            None if path.ends_with("/chat/completions") => (200, self.chat(request_number).into()),
            None if path.ends_with("/v1/messages") || path.ends_with(":streamRawPredict") => {
                (200, dialects::to_sse(&self.messages(request_number)).into())
            }
            None if is_bedrock => (200, dialects::to_aws_frames(&self.messages(request_number))),
            None if path.ends_with("/responses") => (200, dialects::to_sse(&self.responses(request_number)).into()),
            None if path.ends_with(":streamGenerateContent") => (200, self.gemini(request_number).into()),
            None => return Self::error(404, "no such path").to_http(path, request_number),
        };
        let mut http = format!("HTTP/1.1 {status} \r\ntransfer-encoding: chunked\r\n").into_bytes();
        for (name, value) in &self.headers {
            write!(http, "{name}: {value}\r\n").unwrap();
        }
        if self.raw.is_none() {
            let content_type = if is_bedrock { "application/vnd.amazon.eventstream" } else { "text/event-stream" };
            write!(http, "content-type: {content_type}\r\n").unwrap();
        }
        http.extend(b"\r\n");
        for chunk in body.chunks(self.chunk_size.unwrap_or(usize::MAX)) {
            write!(http, "{:x}\r\n", chunk.len()).unwrap();
            http.extend_from_slice(chunk);
            http.extend(b"\r\n");
        }
        if self.ending == Ending::Complete {
            // An empty chunk ends the body.
            http.extend(b"0\r\n\r\n");
        }
        http
    }
}
