//! The form that a session has open.

use crush_domain::session::question::Response;
use crush_ports::protocol::{QuestionRequest, RequestId, SessionEvent};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Live;

impl Live {
    /// Waits for any client's responses. `None` if they are dismissed, or the turn is cancelled.
    pub(crate) async fn put_questions(
        &self,
        request: QuestionRequest,
        cancel: &CancellationToken,
    ) -> Option<Vec<Response>> {
        let (id, (answer, answered)) = (request.id.clone(), oneshot::channel());
        {
            let mut state = self.state();
            state.form = Some((request.clone(), answer));
            self.emit(SessionEvent::QuestionAsked(request));
        }
        let responses = cancel.run_until_cancelled(answered).await.and_then(Result::ok);
        self.respond(&id, None);
        responses
    }

    /// Says whether the form was still open.
    pub(crate) fn respond(&self, id: &RequestId, responses: Option<&[Response]>) -> bool {
        let mut state = self.state();
        let Some((request, answer)) = state.form.take_if(|(request, _)| request.id == *id) else { return false };
        self.emit(SessionEvent::QuestionClosed(request.id));
        responses.is_none_or(|responses| answer.send(responses.to_vec()).is_ok())
    }
}
