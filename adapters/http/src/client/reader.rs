//! The task that reads the event stream, and opens it again when it breaks.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_net::sse::Parser;
use crush_ports::protocol::Event;
use tokio::time::{Instant, sleep, timeout};

use super::inbox::Inbox;
use super::link::{OpenStream, ServerLink};
use super::transport::TransportError;
use crate::wire::{Frame, JoinResponse};

/// The server counts as lost after this long without data, which is three of its heartbeats.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(45);
/// The limit is high because one frame can hold a whole session.
const MAX_FRAME_BYTES: usize = 1 << 30;
/// The pause before each attempt to reconnect doubles from the first value up to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// Whoever runs the server gets this long to restart it, before a client starts one.
const LAUNCH_DELAY: Duration = Duration::from_secs(3);

/// Moves events from the server into the inbox.
pub(super) struct EventReader {
    link: Arc<ServerLink>,
    inbox: Arc<Inbox>,
    /// How long to keep trying to reconnect. With `None` the reader never gives up.
    reconnect_timeout: Option<Duration>,
}

impl EventReader {
    pub(super) fn new(link: Arc<ServerLink>, inbox: Arc<Inbox>, reconnect_timeout: Option<Duration>) -> Self {
        Self { link, inbox, reconnect_timeout }
    }

    /// Reads one stream after another. It closes the inbox when it cannot go on.
    pub(super) async fn run(self, mut stream: OpenStream) {
        loop {
            match self.read_then_reconnect(stream).await {
                Ok(new_stream) => stream = new_stream,
                Err(failure) => {
                    self.inbox.close(failure);
                    return;
                }
            }
            self.inbox.push(Event::Reconnected);
        }
    }

    async fn read_then_reconnect(&self, stream: OpenStream) -> Result<OpenStream, Failure> {
        let result = self.read_until_broken(stream).await;
        self.link.detach();
        result?;
        self.reconnect().await
    }

    /// Returns `Ok` when the stream breaks. An error means that a new stream would fail in the same way.
    async fn read_until_broken(&self, mut stream: OpenStream) -> Result<(), Failure> {
        let mut parser = Parser::new(MAX_FRAME_BYTES);
        while let Ok(Ok(Some(chunk))) = timeout(SILENCE_TIMEOUT, stream.response.chunk()).await {
            let mut rest = &chunk[..];
            while let Some(event) = parser.next(&mut rest).map_err(|_| Failure::new("the session is over 1 GiB"))? {
                match serde_json::from_str(&event.data).map_err(|_| self.link.version_mismatch())? {
                    Frame::Event(event) => self.inbox.push(*event),
                    Frame::Mark(mark) => {
                        stream.mark.send_replace(mark);
                    }
                }
            }
        }
        Ok(())
    }

    async fn reconnect(&self) -> Result<OpenStream, Failure> {
        let lost_at = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut last_refusal = None;
        self.inbox.push(Event::Disconnected(self.link.lost().hint("reconnecting; all that was stored is safe")));
        loop {
            sleep(pause).await;
            pause = MAX_PAUSE.min(pause * 2);
            let error = match timeout(SILENCE_TIMEOUT, self.try_reconnect(lost_at)).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => error,
                Err(_) => TransportError::Unavailable(self.link.lost()),
            };
            if self.reconnect_timeout.is_some_and(|limit| lost_at.elapsed() + pause > limit) {
                return Err(error.into());
            }
            // The user may be able to fix a refusal, so each new reason is shown once.
            if let TransportError::Refused(failure) = error
                && last_refusal.as_ref() != Some(&failure)
            {
                last_refusal = Some(failure.clone());
                self.inbox.push(Event::Disconnected(failure));
            }
        }
    }

    async fn try_reconnect(&self, lost_at: Instant) -> Result<OpenStream, TransportError> {
        if lost_at.elapsed() < LAUNCH_DELAY {
            return self.rejoin().await;
        }
        self.link.with_server(|| self.rejoin()).await
    }

    /// Joins the workspace again, and restores the client's mode and its open session.
    async fn rejoin(&self) -> Result<OpenStream, TransportError> {
        loop {
            match self.link.join().await? {
                JoinResponse::Joined(joined) => {
                    return self.link.attach(joined.workspace, self.inbox.mode(), self.inbox.open_session()).await;
                }
                // The project's config has changed meanwhile, and the user cannot be asked now. The workspace opens
                // without that config, and warns about it.
                JoinResponse::NeedsTrust(request) => self.link.decline_trust(request),
            }
        }
    }
}
