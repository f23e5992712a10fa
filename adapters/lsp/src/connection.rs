//! JSON-RPC with a server process.
//!
//! tower-lsp is made for writing servers, but JSON-RPC is the same in both directions. So we run its `Server` on the
//! process's pipes, and send our requests through the "loopback" that it has for a server's requests to its client.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crush_domain::text;
use crush_ports::code::QueryError;
use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_lsp::lsp_types::notification::{Cancel, DidChangeConfiguration, Notification};
use tower_lsp::lsp_types::request::{Initialize, Request as LspRequest};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// A server that is still loading the project answers "content modified", and is then asked again.
const CONTENT_MODIFIED_ATTEMPTS: usize = 20;
const CONTENT_MODIFIED_DELAY: Duration = Duration::from_millis(250);
/// A request for diagnostics is answered with this code for the same reason.
const SERVER_CANCELLED: ErrorCode = ErrorCode::ServerError(-32802);
const MAX_HEADER_LINE_BYTES: u64 = 1 << 16;
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_LOGGED_BYTES: usize = 2000;
const PIPE_BYTES: usize = 1 << 16;

/// An open connection. Dropping it closes the server's stdin.
pub(crate) struct Connection {
    outgoing: UnboundedSender<Request>,
    pending: PendingRequests,
    next_id: AtomicI64,
    /// The reason to give once the connection has closed. The channel's sender is dropped when that happens.
    close_reason: watch::Receiver<String>,
    task: JoinHandle<()>,
    log: MessageLog,
}

impl Connection {
    /// Starts reading and writing the process's pipes. With a `log_name`, each message is logged under that name.
    ///
    /// `handle_message` gets the method and the parameters of each request and notification from the server, in order.
    /// It returns the result for a request that it knows.
    pub(crate) fn open(
        stdout: ChildStdout,
        stdin: ChildStdin,
        log_name: Option<String>,
        handle_message: impl Fn(&str, &Value) -> Option<Value> + Send + 'static,
    ) -> Self {
        let log = MessageLog { server_name: log_name };
        let pending = PendingRequests::default();
        let (outgoing, outgoing_receiver) = mpsc::unbounded();
        let (responses, responses_receiver) = mpsc::unbounded();
        let (close_reason_sender, close_reason) = watch::channel("it closed the connection".to_owned());

        let dispatcher = Dispatcher { handle_message, responses: responses.clone(), log: log.clone() };
        let service =
            tower::service_fn(move |request| std::future::ready(Ok::<_, Infallible>(dispatcher.dispatch(request))));
        let loopback = Loopback { outgoing: outgoing_receiver, responses };
        let deliver = pending.clone().deliver(responses_receiver, log.clone());
        let task = tokio::spawn(async move {
            let (reader, writer) = tokio::io::duplex(PIPE_BYTES);
            let serve = tower_lsp::Server::new(reader, stdin, loopback).serve(service);
            let (relayed, (), ()) = tokio::join!(relay_messages(stdout, writer), serve, deliver);
            if let Err(error) = relayed
                && error.kind() == io::ErrorKind::FileTooLarge
            {
                close_reason_sender.send_replace(error.to_string());
            }
        });
        Self { outgoing, pending, next_id: AtomicI64::new(1), close_reason, task, log }
    }

    pub(crate) fn notify<N: Notification>(&self, params: N::Params) {
        self.send(N::METHOD, None, json!(params));
    }

    /// Sends a request and waits for its result. The result stays JSON, so that `messages` can read a faulty one.
    pub(crate) async fn request<R: LspRequest>(&self, params: R::Params) -> Result<Value, QueryError> {
        self.request_json(R::METHOD, json!(params)).await
    }

    /// Sends a request whose parameters are JSON already.
    pub(crate) async fn request_json(&self, method: &'static str, params: Value) -> Result<Value, QueryError> {
        for _ in 0..CONTENT_MODIFIED_ATTEMPTS {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let response = self.pending.add(id);
            self.send(method, Some(id), params.clone());
            let result = tokio::select! {
                biased;
                Ok(result) = response => result,
                reason = self.wait_until_closed() => return Err(reason.into()),
                () = tokio::time::sleep(REQUEST_TIMEOUT) => {
                    self.send(Cancel::METHOD, None, json!({"id": id}));
                    let message = format!("it did not answer within {} s", REQUEST_TIMEOUT.as_secs());
                    return Err(QueryError { message, has_timed_out: true });
                }
            };
            match result {
                Ok(value) => return Ok(value),
                Err(error) if !matches!(error.code, ErrorCode::ContentModified | SERVER_CANCELLED) => {
                    return Err(error.message.into_owned().into());
                }
                Err(_) => tokio::time::sleep(CONTENT_MODIFIED_DELAY).await,
            }
        }
        Err("it is still loading the project".to_owned().into())
    }

    /// Waits until the connection has closed, and returns why it did.
    pub(crate) async fn wait_until_closed(&self) -> String {
        let _ = self.close_reason.clone().changed().await;
        self.close_reason.borrow().clone()
    }

    fn send(&self, method: &'static str, id: Option<i64>, params: Value) {
        let mut builder = Request::build(method);
        if let Some(id) = id {
            builder = builder.id(id);
        }
        if !params.is_null() {
            builder = builder.params(params);
        }
        let request = builder.finish();
        // These two messages carry the user's options, which may hold a licence key, so only their names are logged.
        if matches!(method, Initialize::METHOD | DidChangeConfiguration::METHOD) {
            self.log.write("to", &method);
        } else {
            self.log.write("to", &request);
        }
        // This fails only on a closed connection, which `wait_until_closed` reports.
        let _ = self.outgoing.unbounded_send(request);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

type ResultSender = oneshot::Sender<Result<Value, Error>>;

/// Our requests that wait for a response. Its clones share them.
#[derive(Clone, Default)]
struct PendingRequests(Arc<Mutex<HashMap<Id, ResultSender>>>);

impl PendingRequests {
    /// Returns where the result of the request `id` will arrive, and forgets those that nobody waits for any more.
    fn add(&self, id: i64) -> oneshot::Receiver<Result<Value, Error>> {
        let (sender, receiver) = oneshot::channel();
        let mut senders = self.0.lock();
        senders.retain(|_, sender| !sender.is_closed());
        senders.insert(Id::Number(id), sender);
        receiver
    }

    /// Hands each of the server's responses to the request that waits for it.
    async fn deliver(self, mut responses: UnboundedReceiver<Response>, log: MessageLog) {
        while let Some(response) = responses.next().await {
            if log.is_enabled() {
                log.write("from", &json!(response));
            }
            let (id, result) = response.into_parts();
            if let Some(sender) = self.0.lock().remove(&id) {
                let _ = sender.send(result);
            }
        }
    }
}

/// Passes the server's requests and notifications to the handler.
struct Dispatcher<H> {
    handle_message: H,
    responses: UnboundedSender<Response>,
    log: MessageLog,
}

impl<H: Fn(&str, &Value) -> Option<Value>> Dispatcher<H> {
    /// Returns our response, or `None` for a message that takes none.
    fn dispatch(&self, request: Request) -> Option<Response> {
        self.log.write("from", &request);
        let (method, id, params) = request.into_parts();
        let result = (self.handle_message)(&method, &params.unwrap_or_default());
        let id = id?;
        // tower-lsp reads a malformed response as a request without a method. Our own request must not wait for ever.
        if method.is_empty() {
            let _ = self.responses.unbounded_send(Response::from_error(id, Error::parse_error()));
            return None;
        }
        Some(Response::from_parts(id, result.ok_or_else(Error::method_not_found)))
    }
}

/// The channels through which tower-lsp takes our requests and returns the server's responses.
struct Loopback {
    outgoing: UnboundedReceiver<Request>,
    responses: UnboundedSender<Response>,
}

impl tower_lsp::Loopback for Loopback {
    type RequestStream = UnboundedReceiver<Request>;
    type ResponseSink = UnboundedSender<Response>;

    fn split(self) -> (Self::RequestStream, Self::ResponseSink) {
        (self.outgoing, self.responses)
    }
}

/// Copies the server's messages and nothing else, since tower-lsp gives up at a banner and takes any length on trust.
async fn relay_messages(stdout: ChildStdout, mut writer: DuplexStream) -> io::Result<()> {
    let mut stdout = BufReader::new(stdout);
    while let Some(length) = read_headers(&mut stdout).await? {
        if length > MAX_MESSAGE_BYTES {
            let cause = format!("it sent a message over {} MiB", MAX_MESSAGE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        writer.write_all(format!("Content-Length: {length}\r\n\r\n").as_bytes()).await?;
        tokio::io::copy_buf(&mut (&mut stdout).take(length), &mut writer).await?;
    }
    Ok(())
}

/// Reads up to the start of the next message's body, and returns its length. Returns `None` at the end of the output.
async fn read_headers(stdout: &mut BufReader<ChildStdout>) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut bytes = Vec::new();
        stdout.take(MAX_HEADER_LINE_BYTES).read_until(b'\n', &mut bytes).await?;
        if bytes.is_empty() {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
        if let Some((_, value)) = line.split_once("content-length:") {
            length = value.trim().parse().ok();
        } else if length.is_some() && line.trim().is_empty() {
            return Ok(length);
        }
    }
}

/// Logs a server's messages when the `debug_lsp` option is on.
#[derive(Clone)]
struct MessageLog {
    /// The name is `None` when nothing is logged.
    server_name: Option<String>,
}

impl MessageLog {
    fn is_enabled(&self) -> bool {
        self.server_name.is_some()
    }

    fn write(&self, direction: &str, message: &dyn Display) {
        let Some(server) = self.server_name.as_deref() else { return };
        let message = message.to_string();
        tracing::info!(
            server,
            text = text::head(&message, MAX_LOGGED_BYTES),
            "a message {direction} a language server"
        );
    }
}
