//! What a session is asking the user, and what the user has allowed for the rest of it.

use crush_domain::permission::Rule;
use crush_domain::session::question::Response;
use crush_ports::protocol::{Decision, PermissionRequest, QuestionRequest, RequestId};
use tokio::sync::oneshot;

#[derive(Default)]
pub(crate) struct Interactions {
    approval: Option<(PermissionRequest, oneshot::Sender<Decision>)>,
    questions: Option<(QuestionRequest, oneshot::Sender<Vec<Response>>)>,
    grants: Vec<Rule>,
}

impl Interactions {
    /// The rules that the user has allowed for this session.
    pub(crate) fn grants(&self) -> &[Rule] {
        &self.grants
    }

    pub(crate) fn grant(&mut self, rules: Vec<Rule>) {
        self.grants.extend(rules);
    }

    pub(super) fn open_approval(&mut self, request: PermissionRequest) -> oneshot::Receiver<Decision> {
        let (sender, receiver) = oneshot::channel();
        self.approval = Some((request, sender));
        receiver
    }

    /// Returns where the decision goes, or `None` if that request is no longer open.
    pub(super) fn close_approval(&mut self, id: &RequestId) -> Option<oneshot::Sender<Decision>> {
        let (_, sender) = self.approval.take_if(|(request, _)| request.id == *id)?;
        Some(sender)
    }

    pub(crate) fn pending_approval(&self) -> Option<PermissionRequest> {
        self.approval.as_ref().map(|(request, _)| request.clone())
    }

    pub(super) fn open_questions(&mut self, request: QuestionRequest) -> oneshot::Receiver<Vec<Response>> {
        let (sender, receiver) = oneshot::channel();
        self.questions = Some((request, sender));
        receiver
    }

    /// Returns where the responses go, or `None` if that request is no longer open.
    pub(super) fn close_questions(&mut self, id: &RequestId) -> Option<oneshot::Sender<Vec<Response>>> {
        let (_, sender) = self.questions.take_if(|(request, _)| request.id == *id)?;
        Some(sender)
    }

    pub(crate) fn pending_questions(&self) -> Option<QuestionRequest> {
        self.questions.as_ref().map(|(request, _)| request.clone())
    }
}
