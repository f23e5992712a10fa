//! Reads the editor's messages.

use agent_client_protocol_schema::v1::Error;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::errors::{invalid_params, invalid_request, with_message};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// One message from the editor.
pub(crate) enum Incoming {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// The answer to one of our requests. If the editor answered with an error, `result` is null.
    Response {
        id: Value,
        result: Value,
    },
    /// A line that is not valid JSON-RPC, and the error to answer it with.
    Malformed {
        id: Value,
        error: Error,
    },
}

/// Splits the input into messages.
pub(crate) struct Reader<R>(BufReader<R>);

impl<R: AsyncRead + Unpin> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self(BufReader::new(input))
    }

    /// Returns the next message, skipping blank lines, or `None` at the end of the input.
    pub(crate) async fn next(&mut self) -> Option<Incoming> {
        loop {
            let line = self.read_line().await?;
            if line.is_empty() {
                return None;
            }
            if is_cut_off(&line) {
                drop(line);
                self.skip_rest_of_line().await?;
                let error = invalid_request(format!("a message is at most {} MiB", MAX_MESSAGE_BYTES >> 20));
                return Some(Incoming::Malformed { id: Value::Null, error });
            }
            if !line.trim_ascii().is_empty() {
                return Some(parse_message(&line));
            }
        }
    }

    /// Returns `None` if reading fails.
    async fn skip_rest_of_line(&mut self) -> Option<()> {
        loop {
            let piece = self.read_line().await?;
            if !is_cut_off(&piece) {
                return Some(());
            }
        }
    }

    /// Reads up to the end of the line or the size limit, whichever comes first. Returns `None` if reading fails.
    async fn read_line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.0).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        Some(line)
    }
}

/// Whether reading stopped at the size limit, before the end of the line.
fn is_cut_off(line: &[u8]) -> bool {
    line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n")
}

fn parse_message(line: &[u8]) -> Incoming {
    let error = match serde_json::from_slice(line) {
        Ok(Value::Object(message)) => return classify(message),
        Ok(_) => invalid_request("a message is one JSON object"),
        Err(error) => with_message(Error::parse_error(), error),
    };
    Incoming::Malformed { id: Value::Null, error }
}

/// Tells from a message's fields which kind of message it is.
fn classify(mut message: Map<String, Value>) -> Incoming {
    let id = message.remove("id");
    let has_version = message.get("jsonrpc").is_some_and(|version| version == "2.0");
    let is_valid = has_version && id.as_ref().is_none_or(is_valid_id);
    let has_outcome = message.contains_key("result") || message.contains_key("error");
    let params = match message.remove("params") {
        None | Some(Value::Null) => json!({}),
        Some(params) => params,
    };
    match (id, message.remove("method")) {
        (Some(id), Some(Value::String(method))) if is_valid => Incoming::Request { id, method, params },
        (None, Some(Value::String(method))) if is_valid => Incoming::Notification { method, params },
        (Some(id), None) if has_outcome => {
            Incoming::Response { id, result: message.remove("result").unwrap_or_default() }
        }
        (id, _) => Incoming::Malformed {
            id: id.filter(is_valid_id).unwrap_or_default(),
            error: invalid_request("a request has jsonrpc \"2.0\", an id and a method"),
        },
    }
}

fn is_valid_id(id: &Value) -> bool {
    id.is_string() || id.is_i64() || id.is_null()
}

/// Decodes a request's `params` as the type that its method takes.
pub(crate) fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(invalid_params)
}
