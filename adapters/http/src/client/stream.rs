//! Reading the event stream, and opening it again when it breaks.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_net::sse::Parser;
use crush_ports::protocol::{Event, SessionEvent};
use reqwest::Response;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::transport::{Method, TransportError};
use super::{Link, Shared, launch};
use crate::lock;
use crate::wire::{Admission, Attach, Frame};

/// Three of the server's heartbeats.
const MAX_SILENCE: Duration = Duration::from_secs(45);
/// A snapshot holds a whole session.
const MAX_FRAME_BYTES: usize = 1 << 30;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Whoever runs the server gets this long to start it again, before a client does.
const LAUNCH_AFTER: Duration = Duration::from_secs(3);

pub(super) struct Stream {
    response: Response,
    mark: watch::Sender<u64>,
}

impl Shared {
    pub(super) async fn attach(&self, workspace: String) -> Result<Stream, TransportError> {
        let attach = {
            let state = lock(&self.state);
            let mut terms = self.terms.clone();
            // The mode is the client's own, and outlasts a broken stream.
            terms.overrides.mode = Some(state.mode);
            Attach { terms, env: state.request.env.clone(), session: state.open.clone() }
        };
        let response = self.transport.send(Method::POST, &self.route(&workspace, "events"), Some(&attach)).await?;
        let (mark, heard) = watch::channel(0);
        lock(&self.state).link = Some(Link { workspace, mark: heard });
        Ok(Stream { response, mark })
    }

    pub(super) async fn follow(self: Arc<Self>, mut stream: Stream) {
        loop {
            let read = self.read(stream).await;
            lock(&self.state).link = None;
            let mended = match read {
                Ok(()) => self.reconnect().await,
                Err(failure) => Err(failure),
            };
            match mended {
                Ok(mended) => stream = mended,
                Err(failure) => {
                    lock(&self.state).has_given_up = true;
                    return self.deliver(Event::Disconnected(failure));
                }
            }
            self.deliver(Event::Reconnected);
        }
    }

    /// Returns when the stream breaks. It fails only where another stream would too.
    async fn read(&self, Stream { mut response, mark }: Stream) -> Result<(), Failure> {
        let mut parser = Parser::new(MAX_FRAME_BYTES);
        while let Ok(Ok(Some(chunk))) = timeout(MAX_SILENCE, response.chunk()).await {
            let mut rest = &chunk[..];
            while let Some(event) = parser.next(&mut rest).map_err(|_| Failure::new("the session is over 1 GiB"))? {
                match serde_json::from_str(&event.data).map_err(|_| self.transport.version_mismatch())? {
                    Frame::Event(event) => self.deliver(*event),
                    Frame::Mark(heard) => drop(mark.send_replace(heard)),
                }
            }
        }
        Ok(())
    }

    fn deliver(&self, mut event: Event) {
        let state = &mut *lock(&self.state);
        match &mut event {
            Event::Workspace(view) => {
                state.mode = view.mode;
                view.warnings.extend_from_slice(&state.warnings);
            }
            Event::SessionOpened(view) => state.open = Some(view.session.id.clone()),
            Event::Session { session, event: SessionEvent::Deleted } => {
                drop(state.open.take_if(|open| open == session))
            }
            _ => {}
        }
        state.events.push(event);
        self.arrived.notify_one();
    }

    async fn reconnect(&self) -> Result<Stream, Failure> {
        let (since, mut pause, mut said) = (Instant::now(), FIRST_PAUSE, None);
        self.deliver(Event::Disconnected(self.lost().hint("reconnecting; all that was stored is safe")));
        loop {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let attempt = async {
                if since.elapsed() < LAUNCH_AFTER {
                    return self.rejoin().await;
                }
                launch::with_server(&self.remote, &self.transport, || self.rejoin()).await
            };
            let error = match timeout(MAX_SILENCE, attempt).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => error,
                Err(_) => TransportError::Unavailable(self.lost()),
            };
            if self.remote.patience.is_some_and(|patience| since.elapsed() + pause > patience) {
                return Err(error.into());
            }
            if let TransportError::Refused(failure) = error
                && said.replace(failure.clone()).as_ref() != Some(&failure)
            {
                self.deliver(Event::Disconnected(failure));
            }
        }
    }

    async fn rejoin(&self) -> Result<Stream, TransportError> {
        loop {
            match self.ask_to_join().await? {
                Admission::Joined(joined) => return self.attach(joined.workspace).await,
                // The config has changed meanwhile. Nobody can be asked now, so it is left out, and the workspace says so.
                Admission::NeedsTrust(request) => lock(&self.state).request.trust = Some((request, false)),
            }
        }
    }
}
