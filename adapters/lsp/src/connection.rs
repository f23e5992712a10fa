//! JSON-RPC with a server. tower-lsp is made for servers, so we take its server's seat and send through its loopback.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};
use tower_lsp::Loopback;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};

use crate::lock;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_LINE_BYTES: u64 = 1 << 16;
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_LOGGED_BYTES: usize = 2000;
const CONTENT_MODIFIED_RETRIES: usize = 20;

type Pending = Arc<Mutex<HashMap<Id, oneshot::Sender<Result<Value, Error>>>>>;

pub(crate) struct Connection {
    outgoing: UnboundedSender<Request>,
    pending: Pending,
    next_id: AtomicI64,
    /// Why it would have ended. Its sender goes when the connection does.
    alive: watch::Receiver<String>,
    task: tokio::task::JoinHandle<()>,
    /// The server's name, if messages are logged.
    logged_as: Option<String>,
}

struct Channels(UnboundedReceiver<Request>, UnboundedSender<Response>);

impl Loopback for Channels {
    type RequestStream = UnboundedReceiver<Request>;
    type ResponseSink = UnboundedSender<Response>;

    fn split(self) -> (Self::RequestStream, Self::ResponseSink) {
        (self.0, self.1)
    }
}

impl Connection {
    /// `hear` takes what the server sends, in order, and gives the result if it knows the request.
    pub(crate) fn open(
        (output, input): (ChildStdout, ChildStdin),
        logged_as: Option<String>,
        hear: impl Fn(&str, &Value) -> Option<Value> + Send + 'static,
    ) -> Self {
        let ((outgoing, requests), (responses, mut answers)) = (mpsc::unbounded(), mpsc::unbounded::<Response>());
        let (pending, (life, alive)) = (Pending::default(), watch::channel("it closed the connection".to_owned()));
        let (mangled, name) = (responses.clone(), logged_as.clone());
        let service = tower::service_fn(move |request: Request| {
            log(name.as_deref(), "from", &request);
            let (method, id, params) = request.into_parts();
            let result = hear(&method, &params.unwrap_or_default()).ok_or_else(Error::method_not_found);
            let response = match id {
                // This is how a response arrives that lacks a result or has an odd error.
                Some(id) if method.is_empty() => {
                    mangled.unbounded_send(Response::from_error(id, Error::parse_error())).ok().and(None)
                }
                id => id.map(|id| Response::from_parts(id, result)),
            };
            std::future::ready(Ok::<_, Infallible>(response))
        });
        let (waiting, name) = (pending.clone(), logged_as.clone());
        let settle = async move {
            while let Some(response) = answers.next().await {
                log(name.as_deref(), "from", &json!(response));
                let (id, result) = response.into_parts();
                lock(&waiting).remove(&id).map(|answer| answer.send(result));
            }
        };
        let task = tokio::spawn(async move {
            let (framed, pipe) = tokio::io::duplex(1 << 16);
            let serve = tower_lsp::Server::new(framed, input, Channels(requests, responses)).serve(service);
            if let (Err(error), ..) = tokio::join!(relay(output, pipe), serve, settle)
                && error.kind() == io::ErrorKind::FileTooLarge
            {
                life.send_replace(error.to_string());
            }
        });
        Self { outgoing, pending, next_id: 1.into(), alive, task, logged_as }
    }

    pub(crate) fn notify(&self, method: &'static str, params: Value) {
        self.send(method, None, params);
    }

    fn send(&self, method: &'static str, id: Option<i64>, params: Value) {
        let request = id.into_iter().fold(Request::build(method), |request, id| request.id(id));
        let request = if params.is_null() { request } else { request.params(params) }.finish();
        // The greeting and the settings may hold a licence key.
        let is_private = matches!(method, "initialize" | "workspace/didChangeConfiguration");
        log(self.logged_as.as_deref(), "to", if is_private { &method } else { &request });
        // A closed connection shows in `ended`.
        let _ = self.outgoing.unbounded_send(request);
    }

    pub(crate) async fn request(&self, method: &'static str, params: Value) -> Result<Value, String> {
        for _ in 0..CONTENT_MODIFIED_RETRIES {
            let (id, (answer, answered)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
            lock(&self.pending).retain(|_, answer| !answer.is_closed());
            lock(&self.pending).insert(Id::Number(id), answer);
            self.send(method, Some(id), params.clone());
            let result = tokio::select! {
                biased;
                Ok(result) = answered => result,
                cause = self.ended() => return Err(cause),
                () = tokio::time::sleep(REQUEST_TIMEOUT) => {
                    self.notify("$/cancelRequest", json!({"id": id}));
                    return Err(format!("it did not answer within {} s", REQUEST_TIMEOUT.as_secs()));
                }
            };
            match result {
                Err(error) if error.code == ErrorCode::ContentModified => {
                    tokio::time::sleep(Duration::from_millis(250)).await
                }
                result => return result.map_err(|error| error.message.into()),
            }
        }
        Err("it is still loading the project".into())
    }

    pub(crate) async fn ended(&self) -> String {
        let _ = self.alive.clone().changed().await;
        self.alive.borrow().clone()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Passes on messages and nothing else, since tower-lsp gives up at a banner and takes any length on trust.
async fn relay(output: ChildStdout, mut pipe: DuplexStream) -> io::Result<()> {
    let (mut output, mut length, mut line) = (BufReader::new(output), None, Vec::new());
    while (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
        let header = String::from_utf8_lossy(&std::mem::take(&mut line)).to_ascii_lowercase();
        if let Some((_, value)) = header.split_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if let Some(length) = length.take_if(|_| header.trim().is_empty()) {
            if length > MAX_MESSAGE_BYTES {
                let cause = format!("it sent a message over {} MiB", MAX_MESSAGE_BYTES >> 20);
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
            }
            pipe.write_all(format!("Content-Length: {length}\r\n\r\n").as_bytes()).await?;
            tokio::io::copy_buf(&mut (&mut output).take(length), &mut pipe).await?;
        }
    }
    Ok(())
}

fn log(server: Option<&str>, direction: &str, message: &dyn std::fmt::Display) {
    if let Some(server) = server {
        let message = message.to_string();
        tracing::info!(
            server,
            text = crush_domain::text::head(&message, MAX_LOGGED_BYTES),
            "a message {direction} a language server"
        );
    }
}
