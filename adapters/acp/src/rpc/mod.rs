//! JSON-RPC, one message to a line.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use agent_client_protocol_schema::v1::Error;
use crush_domain::failure::{Failure, Kind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use crate::lock;

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
/// Past this, senders wait, and the engine merges the deltas that they have not taken.
const QUEUED_MESSAGES: usize = 64;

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
    /// `result` is null for an error.
    Response {
        id: Value,
        result: Value,
    },
    Malformed {
        id: Value,
        error: Error,
    },
}

pub(crate) struct Reader<R>(BufReader<R>);

impl<R: AsyncRead + Unpin> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self(BufReader::new(input))
    }

    pub(crate) async fn next(&mut self) -> Option<Incoming> {
        let mut is_too_long = false;
        loop {
            let mut line = Vec::new();
            let read = (&mut self.0).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await.ok()?;
            if read as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
                is_too_long = true;
            } else if is_too_long {
                let error = with_message(
                    Error::invalid_request(),
                    format!("a message is at most {} MiB", MAX_MESSAGE_BYTES >> 20),
                );
                return Some(Incoming::Malformed { id: Value::Null, error });
            } else if read == 0 {
                return None;
            } else if !line.trim_ascii().is_empty() {
                return Some(Incoming::of(&line));
            }
        }
    }
}

impl Incoming {
    fn of(line: &[u8]) -> Self {
        let malformed = |id, error| Self::Malformed { id, error };
        let mut message = match serde_json::from_slice(line) {
            Ok(Value::Object(message)) => message,
            Ok(_) => {
                return malformed(Value::Null, with_message(Error::invalid_request(), "a message is one JSON object"));
            }
            Err(error) => return malformed(Value::Null, with_message(Error::parse_error(), error)),
        };
        let [version, id, method, params, result, error] =
            ["jsonrpc", "id", "method", "params", "result", "error"].map(|key| message.remove(key));
        let is_usable = |id: &Value| id.is_string() || id.is_i64() || id.is_null();
        let is_sound = version.is_some_and(|version| version == "2.0") && id.as_ref().is_none_or(is_usable);
        let params = params.filter(|params| !params.is_null()).unwrap_or_else(|| json!({}));
        match (id, method) {
            (Some(id), Some(Value::String(method))) if is_sound => Self::Request { id, method, params },
            (None, Some(Value::String(method))) if is_sound => Self::Notification { method, params },
            (Some(id), None) if result.is_some() || error.is_some() => {
                Self::Response { id, result: result.unwrap_or_default() }
            }
            (id, _) => {
                let error = with_message(Error::invalid_request(), "a request has jsonrpc \"2.0\", an id and a method");
                malformed(id.filter(is_usable).unwrap_or_default(), error)
            }
        }
    }
}

enum Outgoing {
    Line(String),
    Flush(oneshot::Sender<()>),
}

/// The editor.
pub(crate) struct Peer {
    outgoing: mpsc::Sender<Outgoing>,
    asked: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    last_id: AtomicU64,
}

impl Peer {
    pub(crate) fn writing_to(mut output: impl AsyncWrite + Unpin + Send + 'static) -> Arc<Self> {
        let (outgoing, mut queue) = mpsc::channel(QUEUED_MESSAGES);
        tokio::spawn(async move {
            while let Some(next) = queue.recv().await {
                match next {
                    Outgoing::Line(line) => output.write_all(line.as_bytes()).await.and(output.flush().await)?,
                    Outgoing::Flush(done) => drop(done),
                }
            }
            std::io::Result::Ok(())
        });
        Arc::new(Self { outgoing, asked: Mutex::default(), last_id: AtomicU64::new(0) })
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // An editor that has gone closes our input too, which ends the work.
        let _ = self.outgoing.send(Outgoing::Line(format!("{message}\n"))).await;
    }

    pub(crate) async fn flush(&self) {
        let (done, written) = oneshot::channel();
        let _ = (self.outgoing.send(Outgoing::Flush(done)).await, written.await);
    }

    pub(crate) async fn notify(&self, method: &str, params: impl Serialize) {
        self.send(json!({"method": method, "params": value(params)})).await;
    }

    pub(crate) async fn respond(&self, id: Value, outcome: Result<Value, Error>) {
        self.send(match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) => json!({"id": id, "error": error}),
        })
        .await;
    }

    /// The second future gives the answer, or `None` for an error or anything else unexpected.
    pub(crate) async fn ask<T: DeserializeOwned, P: Serialize>(
        &self,
        method: &str,
        params: P,
    ) -> impl Future<Output = Option<T>> + use<T, P> {
        let (id, (answer, answered)) = (self.last_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        lock(&self.asked).insert(id, answer);
        self.send(json!({"id": id, "method": method, "params": value(params)})).await;
        async { serde_json::from_value(answered.await.ok()?).ok() }
    }

    pub(crate) fn answered(&self, id: &Value, result: Value) {
        let _ = id.as_u64().and_then(|id| lock(&self.asked).remove(&id)).map(|answer| answer.send(result));
    }
}

/// Null for what JSON cannot hold, which is only a path that is not UTF-8.
pub(crate) fn value(parse_params: impl Serialize) -> Value {
    serde_json::to_value(parse_params).unwrap_or_default()
}

pub(crate) fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params).map_err(invalid)
}

pub(crate) fn invalid(cause: impl std::fmt::Display) -> Error {
    with_message(Error::invalid_params(), cause)
}

/// Editors show the message, and few show the data.
pub(crate) fn with_message(mut error: Error, cause: impl std::fmt::Display) -> Error {
    error.message = crush_domain::text::head(&cause.to_string(), 4000).to_owned();
    error
}

pub(crate) fn failed(failure: Failure) -> Error {
    let error = match failure.kind {
        Kind::Invalid => Error::invalid_params(),
        Kind::NotFound => Error::resource_not_found(None),
        _ => Error::internal_error(),
    };
    with_message(error, failure)
}
