//! The requests that our own client makes of the server's internal routes.

use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::protocol::{Answer, Command, Query, TrustAnswer, TrustRequest};
use parking_lot::Mutex;
use reqwest::{Method, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use uuid::Uuid;

use super::launch::Launcher;
use super::transport::{Transport, TransportError};
use crate::wire::{AttachRequest, Build, JoinRequest, JoinResponse, RemoteOptions};

/// A server may exit as idle just as a client arrives, so the client starts one up to this many times.
const MAX_LAUNCH_ATTEMPTS: usize = 3;

/// One client's identity on a server, and the workspace that it is attached to.
pub(super) struct ServerLink {
    transport: Transport,
    launcher: Option<Launcher>,
    build: Build,
    client_id: String,
    options: RemoteOptions,
    /// The request to join is kept, because the client joins again after each break.
    request: Mutex<JoinRequest>,
    /// This is `None` while there is no event stream.
    attachment: Mutex<Option<Attachment>>,
}

/// What a command or a query needs to know about the current event stream.
#[derive(Clone)]
struct Attachment {
    workspace_id: String,
    /// The latest [`Frame::Mark`](crate::wire::Frame::Mark). The channel closes when the stream breaks.
    mark: watch::Receiver<u64>,
}

impl Attachment {
    async fn wait_until_broken(&mut self) {
        while self.mark.changed().await.is_ok() {}
    }
}

/// An event stream that is open. Its reader publishes each mark that it finds on `mark`.
pub(super) struct OpenStream {
    pub response: Response,
    pub mark: watch::Sender<u64>,
}

impl ServerLink {
    pub(super) fn new(
        transport: Transport,
        launcher: Option<Launcher>,
        build: Build,
        request: JoinRequest,
        options: RemoteOptions,
    ) -> Self {
        Self {
            transport,
            launcher,
            build,
            client_id: Uuid::new_v4().to_string(),
            options,
            request: Mutex::new(request),
            attachment: Mutex::new(None),
        }
    }

    /// Does `work` once a server is running. Without a launcher it only does the work.
    pub(super) async fn with_server<T, Fut>(&self, work: impl Fn() -> Fut) -> Result<T, TransportError>
    where
        Fut: Future<Output = Result<T, TransportError>>,
    {
        let Some(launcher) = &self.launcher else { return work().await };
        let mut attempt = 1;
        loop {
            launcher.ensure_running(&self.build, &self.transport).await?;
            match work().await {
                Err(TransportError::Unavailable(_)) if attempt < MAX_LAUNCH_ATTEMPTS => attempt += 1,
                result => return result,
            }
        }
    }

    pub(super) async fn join(&self) -> Result<JoinResponse, TransportError> {
        let request = self.request.lock().clone();
        self.transport.post_json(&format!("internal/join?client_id={}", self.client_id), &request).await
    }

    /// Makes later joins say that the user does not trust this version of the project's config.
    pub(super) fn decline_trust(&self, trust_request: TrustRequest) {
        self.request.lock().trust = Some(TrustAnswer { shown: trust_request, is_trusted: false });
    }

    /// Opens the event stream. The server makes a new connection for it, which starts in `mode` with `session` open.
    pub(super) async fn attach(
        &self,
        workspace_id: String,
        mode: Mode,
        session: Option<SessionId>,
    ) -> Result<OpenStream, TransportError> {
        let mut options = self.options.clone();
        options.overrides.mode = Some(mode);
        let env = self.request.lock().env.clone();
        let route = self.route(&workspace_id, "events");
        let response = self.transport.post(&route, &AttachRequest { options, env, session }).await?;
        let (mark_sender, mark_receiver) = watch::channel(0);
        *self.attachment.lock() = Some(Attachment { workspace_id, mark: mark_receiver });
        Ok(OpenStream { response, mark: mark_sender })
    }

    /// Records that the event stream has broken. Commands and queries fail until the next `attach`.
    pub(super) fn detach(&self) {
        *self.attachment.lock() = None;
    }

    /// Ends all of this client's claims on the server.
    pub(super) async fn retire(&self) -> Result<(), TransportError> {
        self.transport.send_empty(Method::DELETE, &format!("clients/{}", self.client_id)).await?;
        Ok(())
    }

    /// Sends a command, and returns once its first events have been read from the stream.
    pub(super) async fn command(&self, command: &Command) -> Result<(), Failure> {
        let mut attachment = self.current_attachment()?;
        let mark: u64 = self.call(&mut attachment, "command", command).await?;
        match attachment.mark.wait_for(|latest| *latest >= mark).await {
            Ok(_) => Ok(()),
            Err(_) => Err(self.lost_during_request()),
        }
    }

    pub(super) async fn query(&self, query: &Query) -> Result<Answer, Failure> {
        let mut attachment = self.current_attachment()?;
        self.call(&mut attachment, "query", query).await
    }

    fn current_attachment(&self) -> Result<Attachment, Failure> {
        self.attachment.lock().clone().ok_or_else(|| self.lost().hint("try again once it is back"))
    }

    /// Posts a command or a query. It stops waiting if the stream breaks, since the answer may then never come.
    async fn call<T: DeserializeOwned>(
        &self,
        attachment: &mut Attachment,
        name: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<T, Failure> {
        let route = self.route(&attachment.workspace_id, name);
        tokio::select! {
            biased;
            response = self.transport.post_json::<Result<T, Failure>>(&route, body) => response?,
            () = attachment.wait_until_broken() => Err(self.lost_during_request()),
        }
    }

    fn route(&self, workspace_id: &str, name: &str) -> String {
        format!("internal/{workspace_id}/{name}?client_id={}", self.client_id)
    }

    /// The error for a server that has stopped answering.
    pub(super) fn lost(&self) -> Failure {
        Failure::new(format!("lost the server at {}", self.transport.address()))
    }

    fn lost_during_request(&self) -> Failure {
        self.lost().hint("it may have done what was asked; look before you try again")
    }

    /// The error for a frame that cannot be decoded.
    pub(super) fn version_mismatch(&self) -> Failure {
        self.transport.version_mismatch()
    }
}
