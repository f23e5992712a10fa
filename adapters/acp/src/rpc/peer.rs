//! Writes messages to the editor, and matches its responses with our requests.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use agent_client_protocol_schema::v1::Error;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

/// When this many messages are unwritten, senders wait. The engine then merges the deltas that they have not taken.
const MAX_QUEUED_MESSAGES: usize = 64;

/// The editor, as the other end of the JSON-RPC connection.
pub(crate) struct Peer {
    outgoing: mpsc::Sender<Outgoing>,
    /// Our requests that the editor has not answered, by id.
    pending: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    next_id: AtomicU64,
}

enum Outgoing {
    Line(String),
    /// Asks the writer to signal once it has written every earlier line.
    Flush(oneshot::Sender<()>),
}

/// A request that has been sent, and whose response can be awaited.
pub(crate) struct PendingResponse(oneshot::Receiver<Value>);

impl PendingResponse {
    /// Returns `None` if the editor answers with an error, or with anything that is not a `T`.
    pub(crate) async fn wait<T: DeserializeOwned>(self) -> Option<T> {
        let result = self.0.await.ok()?;
        serde_json::from_value(result).ok()
    }
}

impl Peer {
    /// Starts the task that writes to `output`.
    pub(crate) fn start(output: impl AsyncWrite + Unpin + Send + 'static) -> Self {
        let (outgoing, queue) = mpsc::channel(MAX_QUEUED_MESSAGES);
        tokio::spawn(write_messages(queue, output));
        Self { outgoing, pending: Mutex::default(), next_id: AtomicU64::new(0) }
    }

    pub(crate) async fn notify(&self, method: &str, params: impl Serialize) {
        self.send(json!({"method": method, "params": to_json(params)})).await;
    }

    pub(crate) async fn respond(&self, id: Value, result: Result<Value, Error>) {
        let message = match result {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) => json!({"id": id, "error": error}),
        };
        self.send(message).await;
    }

    /// Sends a request. It returns as soon as the request is queued, and does not wait for the response.
    pub(crate) async fn request(&self, method: &str, params: impl Serialize) -> PendingResponse {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = oneshot::channel();
        self.pending.lock().insert(id, sender);
        self.send(json!({"id": id, "method": method, "params": to_json(params)})).await;
        PendingResponse(receiver)
    }

    /// Hands a response to whoever made the request. A response with an unknown id is ignored.
    pub(crate) fn handle_response(&self, id: &Value, result: Value) {
        let Some(id) = id.as_u64() else { return };
        if let Some(sender) = self.pending.lock().remove(&id) {
            // Nobody is waiting any more if the turn has been cancelled.
            let _ = sender.send(result);
        }
    }

    /// Waits until everything that was sent has been written, or the output has failed.
    pub(crate) async fn flush(&self) {
        let (sender, written) = oneshot::channel();
        if self.outgoing.send(Outgoing::Flush(sender)).await.is_ok() {
            let _ = written.await;
        }
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // This fails only if the editor has gone. Our input is then closed too, which ends the process.
        let _ = self.outgoing.send(Outgoing::Line(format!("{message}\n"))).await;
    }
}

async fn write_messages(mut queue: mpsc::Receiver<Outgoing>, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    while let Some(next) = queue.recv().await {
        match next {
            Outgoing::Line(line) => {
                output.write_all(line.as_bytes()).await?;
                output.flush().await?;
            }
            Outgoing::Flush(written) => {
                let _ = written.send(());
            }
        }
    }
    Ok(())
}

/// Converts a value to JSON. The result is null if that fails, which only a path that is not UTF-8 can cause.
pub(crate) fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
