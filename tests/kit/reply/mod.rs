//! One answer of a scripted model.

mod dialects;

use std::io::Write;

use serde_json::{Value, json};

pub(crate) use self::dialects::aws_frame;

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
    /// What an API signs [`Self::reasoning`] with.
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

    pub(crate) fn json(body: Value) -> Self {
        Self::raw(200, "application/json", body.to_string())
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
        let stream = if is_bedrock { "application/vnd.amazon.eventstream" } else { "text/event-stream" };
        let default_header = self.raw.is_none().then(|| ("content-type".into(), stream.into()));
        for (name, value) in self.headers.iter().chain(&default_header) {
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
}
