//! The messages that go to the editor about one session.

use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};
use crush_domain::session::SessionId;

use crate::rpc::{Peer, PendingResponse};

/// Sends updates and permission requests, each with the session's id.
#[derive(Clone)]
pub(super) struct EditorChannel {
    peer: Arc<Peer>,
    session: SessionId,
}

impl EditorChannel {
    pub(super) fn new(peer: Arc<Peer>, session: SessionId) -> Self {
        Self { peer, session }
    }

    pub(super) async fn send(&self, update: SessionUpdate) {
        self.peer.notify("session/update", acp::SessionNotification::new(self.session.0.clone(), update)).await;
    }

    pub(super) async fn send_all(&self, updates: Vec<SessionUpdate>) {
        for update in updates {
            self.send(update).await;
        }
    }

    /// Asks the user to pick one of `options` for a tool call.
    pub(super) async fn request_permission(
        &self,
        call: acp::ToolCallUpdate,
        options: Vec<acp::PermissionOption>,
    ) -> PendingResponse {
        let request = acp::RequestPermissionRequest::new(self.session.0.clone(), call, options);
        self.peer.request("session/request_permission", request).await
    }
}
