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
        self.close_question(&id, false);
        decision
    }

    /// Says whether the request was still open.
    pub(crate) fn decide(&self, id: &RequestId, decision: &Decision) -> bool {
        let is_granted = matches!(decision, Decision::AllowOnce | Decision::AllowForSession | Decision::AllowAlways);
        self.close_question(id, is_granted).is_some_and(|answer| answer.send(decision.clone()).is_ok())
    }

    fn close_question(&self, id: &RequestId, is_granted: bool) -> Option<oneshot::Sender<Decision>> {
        let mut state = self.state();
        let (request, answer) = state.asking.take_if(|(request, _)| request.id == *id)?;
        self.emit(SessionEvent::PermissionClosed { request: request.id, is_granted });
        Some(answer)
    }
}
