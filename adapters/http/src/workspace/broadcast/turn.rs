//! One session's events in the API's terms, and what a client that comes late has missed of them.

use std::sync::Arc;

use crush_domain::session::message::{self, Part, Role};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{PermissionRequest, QuestionRequest, SessionEvent};

use crate::api::events::Change::{Created, Deleted, Updated};
use crate::api::events::{AgentEvent, Event, PermissionNotification, QuestionNotification, RunComplete};
use crate::api::interactions::{Permission, QuestionBatch};
use crate::api::messages::Message;
use crate::workspace::hosted::HostedWorkspace;

pub(crate) struct TurnTracker {
    session: SessionId,
    is_running: bool,
    /// A summary or a command of the user's is no run.
    is_prompted: bool,
    run: Option<String>,
    pub title: Option<String>,
    draft: Option<message::Message>,
    has_grown: bool,
    last_reply: Option<Arc<message::Message>>,
    permission: Option<PermissionRequest>,
    pub question: Option<QuestionRequest>,
}

impl TurnTracker {
    pub(crate) fn new(session: SessionId) -> Self {
        Self {
            session,
            is_running: false,
            is_prompted: false,
            run: None,
            title: None,
            draft: None,
            has_grown: false,
            last_reply: None,
            permission: None,
            question: None,
        }
    }

    pub(crate) fn is_at_rest(&self) -> bool {
        !self.is_running && !self.is_prompted
    }

    pub(crate) fn grown_draft(&mut self) -> Option<Event> {
        let draft = self.draft.as_ref().filter(|_| std::mem::take(&mut self.has_grown))?;
        Some(Event::Message(Updated(Message::of(&self.session, draft))))
    }

    pub(crate) fn pending(&self, space: &HostedWorkspace) -> impl Iterator<Item = Event> {
        let pending = [
            self.draft.as_ref().map(|draft| Event::Message(Updated(Message::of(&self.session, draft)))),
            self.permission
                .as_ref()
                .map(|it| Event::PermissionRequest(Created(Permission::of(space, &self.session, it)))),
            self.question.as_ref().map(|it| Event::QuestionBatchRequest(Created(QuestionBatch::of(&self.session, it)))),
        ];
        pending.into_iter().flatten()
    }

    pub(crate) fn apply(&mut self, space: &HostedWorkspace, event: SessionEvent) -> Vec<Event> {
        let notification = |request: &PermissionRequest, granted, denied| {
            let tool_call_id = request.call_id.clone();
            Event::PermissionNotification(Created(PermissionNotification { tool_call_id, granted, denied }))
        };
        match event {
            SessionEvent::Created(session) => return vec![Event::Session(Created(session.into()))],
            SessionEvent::Updated(session) => {
                self.title = Some(session.title.clone());
                return vec![Event::Session(Updated(session.into()))];
            }
            SessionEvent::Deleted => {
                return vec![Event::Session(Deleted(Session::new(self.session.clone(), "", 0).into()))];
            }
            SessionEvent::Removed(messages) => {
                return messages.iter().map(|it| Event::Message(Deleted(Message::of(&self.session, it)))).collect();
            }
            SessionEvent::TurnStarted => self.is_running = true,
            SessionEvent::Tagged(run) => self.run = Some(run),
            SessionEvent::Message(message) => return vec![self.put(message)],
            SessionEvent::Delta { delta, .. } => {
                self.draft.iter_mut().for_each(|draft| draft.append(&delta, jiff::Timestamp::now().as_second()));
                self.has_grown = true;
            }
            SessionEvent::PermissionAsked(request) => {
                let asked = Event::PermissionRequest(Created(Permission::of(space, &self.session, &request)));
                return vec![notification(self.permission.insert(request), false, false), asked];
            }
            SessionEvent::PermissionClosed { is_granted, .. } => {
                return self
                    .permission
                    .take()
                    .iter()
                    .map(|request| notification(request, is_granted, !is_granted))
                    .collect();
            }
            SessionEvent::QuestionAsked(request) => {
                return vec![Event::QuestionBatchRequest(Created(QuestionBatch::of(
                    &self.session,
                    self.question.insert(request),
                )))];
            }
            SessionEvent::QuestionClosed(batch) => {
                self.question = None;
                return vec![Event::QuestionBatchNotification(Created(QuestionNotification { batch_id: batch.0 }))];
            }
            SessionEvent::TurnEnded { outcome, .. } => {
                return std::mem::replace(self, Self::new(self.session.clone())).end(outcome);
            }
            _ => {}
        }
        Vec::new()
    }

    fn put(&mut self, message: Arc<message::Message>) -> Event {
        let shown = Message::of(&self.session, &message);
        let is_known = self.draft.take_if(|draft| draft.id == message.id).is_some();
        match (message.role, &message.finish) {
            (Role::User, _) => self.is_prompted |= matches!(message.parts.first(), Some(Part::Text(_))),
            (Role::Assistant, None) if self.is_running => {
                (self.draft, self.has_grown) = (Some(Arc::unwrap_or_clone(message)), false)
            }
            (Role::Assistant, Some(_)) if self.is_running && !message.is_summary => self.last_reply = Some(message),
            _ => {}
        }
        Event::Message(if is_known { Updated(shown) } else { Created(shown) })
    }

    fn end(self, outcome: Outcome) -> Vec<Event> {
        if !self.is_prompted || self.session.is_of_a_sub_agent() {
            return Vec::new();
        }
        let cancelled = outcome == Outcome::Cancelled;
        let error = if let Outcome::Failed(failure) | Outcome::Stopped(failure) = outcome {
            Some(failure.message)
        } else {
            None
        };
        let (session_id, run_id, session_title) = (self.session.0, self.run, self.title);
        let news = AgentEvent {
            kind: if error.is_some() { "error" } else { "agent_finished" },
            error: error.clone(),
            run_id: run_id.clone(),
            session_id: session_id.clone(),
            session_title,
            ..AgentEvent::default()
        };
        let (message_id, text) =
            self.last_reply.map(|reply| (reply.id.0.clone(), reply.text().into())).unwrap_or_default();
        let complete = RunComplete { session_id, run_id, message_id, text, error, cancelled };
        let news = (!cancelled).then(|| Event::Agent(Created(news)));
        news.into_iter().chain([Event::RunComplete(Updated(complete))]).collect()
    }
}
