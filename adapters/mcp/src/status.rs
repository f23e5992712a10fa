//! A server's current state, which its supervisor writes and its callers read or wait for.

use std::sync::Arc;

use crush_ports::servers::{ServerState, ServerView};
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;

use crate::deps::ServerDeps;
use crate::listing::Listing;

/// What is known of a server at one moment.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub state: ServerState,
    /// The handle through which requests are sent, while there is a connection.
    pub peer: Option<Peer<RoleClient>>,
    /// The listing outlives a connection, because calling one of its tools makes a new connection.
    pub listing: Arc<Listing>,
    /// The `WWW-Authenticate` header with which the server last asked for a sign-in.
    pub challenge: Option<String>,
    ready_since: Option<jiff::Zoned>,
}

/// A handle to one server's status. Its clones share the status.
#[derive(Clone)]
pub(crate) struct SharedStatus {
    sender: watch::Sender<Status>,
    deps: Arc<ServerDeps>,
}

impl SharedStatus {
    pub(crate) fn new(state: ServerState, deps: Arc<ServerDeps>) -> Self {
        Self { sender: watch::Sender::new(Status { state, ..Status::default() }), deps }
    }

    pub(crate) fn is_in(&self, state: &ServerState) -> bool {
        self.sender.borrow().state == *state
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.sender.borrow().peer.as_ref().is_some_and(|peer| !peer.is_transport_closed())
    }

    pub(crate) fn listing(&self) -> Arc<Listing> {
        self.sender.borrow().listing.clone()
    }

    /// Describes the server for the user.
    pub(crate) fn view(&self, name: &str) -> ServerView {
        let status = self.sender.borrow();
        let mut view = ServerView {
            name: name.into(),
            state: status.state.clone(),
            tools: status.listing.tools.len(),
            prompts: status.listing.prompts.len(),
            resources: status.listing.resources.len(),
            left_out: status.listing.left_out.clone(),
            ..ServerView::default()
        };
        if let Some(time) = &status.ready_since {
            view.ready_at = time.timestamp().as_second();
            view.since = time.strftime("%T").to_string();
        }
        view
    }

    /// Waits until no attempt to connect is under way, and returns the status then.
    pub(crate) async fn wait_for_start(&self) -> Status {
        self.wait_for(|status| status.state != ServerState::Starting).await
    }

    /// Waits until the supervisor has noticed that the connection is gone, and returns the status then.
    pub(crate) async fn wait_for_disconnect(&self) -> Status {
        self.wait_for(|status| status.peer.is_none()).await
    }

    async fn wait_for(&self, condition: fn(&Status) -> bool) -> Status {
        match self.sender.subscribe().wait_for(condition).await {
            Ok(status) => status.clone(),
            Err(_) => Status::default(),
        }
    }

    /// Marks the server as starting. The supervisor announces this change, once its task runs.
    pub(crate) fn set_starting(&self) {
        self.sender.send_modify(|status| {
            status.state = ServerState::Starting;
            status.peer = None;
        });
    }

    /// Forgets all about a server that has been stopped for good. This change is not announced.
    pub(crate) fn reset(&self) {
        self.sender.send_replace(Status::default());
    }

    pub(crate) fn set_ready(&self, peer: Peer<RoleClient>, listing: Listing) {
        self.sender.send_replace(Status {
            state: ServerState::Ready,
            peer: Some(peer),
            listing: Arc::new(listing),
            challenge: None,
            ready_since: Some(jiff::Zoned::now()),
        });
        self.announce();
    }

    pub(crate) fn set_listing(&self, listing: Listing) {
        self.sender.send_modify(|status| status.listing = Arc::new(listing));
        self.announce();
    }

    /// Records that the server refused a request until the user signs in. The connection stays open.
    pub(crate) fn set_needs_sign_in(&self, challenge: String) {
        self.sender.send_modify(|status| {
            status.state = ServerState::NeedsSignIn;
            status.challenge = Some(challenge);
        });
        self.announce();
    }

    /// Records that the connection has ended, or could not be made.
    pub(crate) fn set_disconnected(&self, state: ServerState, challenge: Option<String>) {
        self.sender.send_modify(|status| {
            status.state = state;
            status.peer = None;
            status.challenge = challenge;
        });
        self.announce();
    }

    /// Tells the workspace that the status has changed.
    pub(crate) fn announce(&self) {
        self.deps.notify_changed();
    }
}
