//! The server's end of our own client's connection. It passes the protocol through unchanged.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_ports::protocol::{Answer, Command, Connection, Event, Query};
use futures_util::FutureExt;
use tokio::sync::watch;

use crate::event_stream::{EventStream, encode_event};
use crate::wire::Frame;

/// How often a mark is sent on a quiet stream. The client takes a long silence for a lost connection.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);

/// A connection to the engine that is used from across HTTP.
pub(crate) struct ClientConnection {
    connection: Arc<dyn Connection>,
    /// The number of commands that have been executed, which is sent as [`Frame::Mark`].
    mark: watch::Sender<u64>,
}

impl ClientConnection {
    pub(crate) fn new(connection: Arc<dyn Connection>) -> Self {
        Self { connection, mark: watch::Sender::new(0) }
    }

    /// Executes a command, and returns the mark that follows its first events in the stream.
    pub(crate) async fn command(&self, command: Command) -> Result<u64, Failure> {
        let result = self.connection.command(command).await;
        self.mark.send_modify(|mark| *mark += 1);
        result?;
        Ok(*self.mark.borrow())
    }

    pub(crate) async fn query(&self, query: Query) -> Result<Answer, Failure> {
        self.connection.query(query).await
    }

    /// Sends the connection's events and marks to `stream` until the workspace closes.
    pub(super) async fn relay_to(&self, stream: &EventStream) {
        let mut marks = self.mark.subscribe();
        // A command may have been executed before this task began.
        marks.mark_changed();
        let mut heartbeat = tokio::time::interval(HEARTBEAT_INTERVAL);
        loop {
            tokio::select! {
                events = self.connection.events() => {
                    if events.is_empty() {
                        return;
                    }
                    send_frames(stream, events, None);
                }
                _ = marks.changed() => self.send_mark(stream, &mut marks),
                _ = heartbeat.tick() => self.send_mark(stream, &mut marks),
            }
        }
    }

    /// Sends the latest mark, after the events that must come before it.
    fn send_mark(&self, stream: &EventStream, marks: &mut watch::Receiver<u64>) {
        let mark = *marks.borrow_and_update();
        let ready_events = self.connection.events().now_or_never().unwrap_or_default();
        send_frames(stream, ready_events, Some(mark));
    }
}

/// Sends `events`, and then `mark` if there is one, as a single chunk.
pub(crate) fn send_frames(stream: &EventStream, events: Vec<Event>, mark: Option<u64>) {
    let event_frames = events.into_iter().map(|event| Frame::Event(Box::new(event)));
    let mut chunk = Vec::new();
    for frame in event_frames.chain(mark.map(Frame::Mark)) {
        if let Err(error) = encode_event(&mut chunk, &frame) {
            tracing::error!(%error, "could not send an event");
        }
    }
    stream.send(chunk.into());
}
