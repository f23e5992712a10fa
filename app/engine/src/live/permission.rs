//! The question that a session has open.

use crush_ports::protocol::{Decision, PermissionRequest, RequestId, SessionEvent};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Live;

impl Live {
    /// Waits for any client's answer. `None` if the turn is cancelled first.
    pub(crate) async fn ask(&self, request: PermissionRequest, cancel: &CancellationToken) -> Option<Decision> {
        let (id, (answer, answered)) = (request.id.clone(), oneshot::channel());
        {
            let mut state = self.state();
            state.asking = Some((request.clone(), answer));
            self.emit(SessionEvent::PermissionAsked(request));
        }
        let decision = cancel.run_until_cancelled(answered).await.and_then(Result::ok);
        self.close_question(&id);
        decision
    }

    pub(crate) fn decide(&self, id: &RequestId, decision: &Decision) {
        if let Some(answer) = self.close_question(id) {
            // The turn may just have been cancelled.
            let _ = answer.send(decision.clone());
        }
    }

    fn close_question(&self, id: &RequestId) -> Option<oneshot::Sender<Decision>> {
        let mut state = self.state();
        let (request, answer) = state.asking.take_if(|(request, _)| request.id == *id)?;
        self.emit(SessionEvent::PermissionClosed(request.id));
        Some(answer)
    }
}
