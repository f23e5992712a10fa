//! Translates one session's events into the REST API's, which needs some memory of the turn so far.

use std::path::Path;
use std::sync::Arc;

use crush_domain::session::message::{self, Part, Role};
use crush_domain::session::{Session, SessionId};
use crush_domain::turn::Outcome;
use crush_ports::protocol::{PermissionRequest, QuestionRequest, SessionEvent};

use crate::payload::event::Change::{Created, Deleted, Updated};
use crate::payload::event::{AgentEvent, Event, PermissionNotification, QuestionNotification, RunComplete};
use crate::payload::message::Message;
use crate::payload::permission::Permission;
use crate::payload::question::QuestionBatch;

/// What the engine's events have said about a session's current turn.
pub(super) struct TurnTracker {
    session: SessionId,
    is_running: bool,
    /// Whether the user sent a prompt. A turn that only summarises or runs the user's command is not reported as a run.
    has_prompt: bool,
    run_id: Option<String>,
    title: Option<String>,
    /// The reply that is streaming, as far as it has got.
    draft: Option<message::Message>,
    /// Whether `draft` has changed since it was last sent.
    has_draft_grown: bool,
    last_reply: Option<Arc<message::Message>>,
    open_permission: Option<PermissionRequest>,
    open_question: Option<QuestionRequest>,
}

impl TurnTracker {
    pub(super) fn new(session: SessionId) -> Self {
        Self {
            session,
            is_running: false,
            has_prompt: false,
            run_id: None,
            title: None,
            draft: None,
            has_draft_grown: false,
            last_reply: None,
            open_permission: None,
            open_question: None,
        }
    }

    /// Whether the session has no turn, so that the tracker can be dropped.
    pub(super) fn is_idle(&self) -> bool {
        !self.is_running && !self.has_prompt
    }

    pub(super) fn has_title(&self) -> bool {
        self.title.is_some()
    }

    pub(super) fn set_title(&mut self, title: String) {
        self.title = Some(title);
    }

    pub(super) fn open_question(&self) -> Option<&QuestionRequest> {
        self.open_question.as_ref()
    }

    /// The event for the streaming reply, if the reply has grown since the last call.
    pub(super) fn take_draft_update(&mut self) -> Option<Event> {
        let draft = self.draft.as_ref()?;
        if !self.has_draft_grown {
            return None;
        }
        self.has_draft_grown = false;
        Some(Event::Message(Updated(Message::new(&self.session, draft))))
    }

    /// The events that a client needs if it subscribes in the middle of the turn.
    pub(super) fn catch_up_events(&self, workspace_path: &Path) -> Vec<Event> {
        let mut events = Vec::new();
        if let Some(draft) = &self.draft {
            events.push(Event::Message(Updated(Message::new(&self.session, draft))));
        }
        if let Some(request) = &self.open_permission {
            events.push(Event::PermissionRequest(Created(Permission::new(&self.session, request, workspace_path))));
        }
        if let Some(request) = &self.open_question {
            events.push(Event::QuestionBatchRequest(Created(QuestionBatch::new(&self.session, request))));
        }
        events
    }

    /// Records one of the engine's events, and returns the API's events for it.
    pub(super) fn apply(&mut self, event: SessionEvent, workspace_path: &Path) -> Vec<Event> {
        match event {
            SessionEvent::Created(session) => vec![Event::Session(Created(session.into()))],
            SessionEvent::Updated(session) => {
                self.set_title(session.title.clone());
                vec![Event::Session(Updated(session.into()))]
            }
            SessionEvent::Deleted => {
                let only_id = Session::new(self.session.clone(), "", 0);
                vec![Event::Session(Deleted(only_id.into()))]
            }
            SessionEvent::Removed(messages) => {
                messages.iter().map(|message| Event::Message(Deleted(Message::new(&self.session, message)))).collect()
            }
            SessionEvent::TurnStarted => {
                self.is_running = true;
                Vec::new()
            }
            SessionEvent::Tagged(run_id) => {
                self.run_id = Some(run_id);
                Vec::new()
            }
            SessionEvent::Message(message) => vec![self.record_message(message)],
            SessionEvent::Delta { delta, .. } => {
                if let Some(draft) = &mut self.draft {
                    draft.append(&delta, jiff::Timestamp::now().as_second());
                }
                self.has_draft_grown = true;
                Vec::new()
            }
            SessionEvent::PermissionAsked(request) => {
                let tool_call_id = request.call_id.clone();
                let undecided = PermissionNotification { tool_call_id, granted: false, denied: false };
                let permission = Permission::new(&self.session, &request, workspace_path);
                self.open_permission = Some(request);
                vec![Event::PermissionNotification(Created(undecided)), Event::PermissionRequest(Created(permission))]
            }
            SessionEvent::PermissionClosed { is_granted, .. } => {
                let Some(request) = self.open_permission.take() else { return Vec::new() };
                let decided =
                    PermissionNotification { tool_call_id: request.call_id, granted: is_granted, denied: !is_granted };
                vec![Event::PermissionNotification(Created(decided))]
            }
            SessionEvent::QuestionAsked(request) => {
                let batch = QuestionBatch::new(&self.session, &request);
                self.open_question = Some(request);
                vec![Event::QuestionBatchRequest(Created(batch))]
            }
            SessionEvent::QuestionClosed(batch) => {
                self.open_question = None;
                vec![Event::QuestionBatchNotification(Created(QuestionNotification { batch_id: batch.0 }))]
            }
            SessionEvent::TurnEnded { outcome, .. } => {
                let ended = std::mem::replace(self, Self::new(self.session.clone()));
                ended.into_final_events(outcome)
            }
            _ => Vec::new(),
        }
    }

    fn record_message(&mut self, message: Arc<message::Message>) -> Event {
        let payload = Message::new(&self.session, &message);
        let replaces_draft = self.draft.as_ref().is_some_and(|draft| draft.id == message.id);
        if replaces_draft {
            self.draft = None;
        }
        if message.role == Role::User && matches!(message.parts.first(), Some(Part::Text(_))) {
            self.has_prompt = true;
        }
        if message.role == Role::Assistant && self.is_running {
            if message.finish.is_none() {
                self.draft = Some(Arc::unwrap_or_clone(message));
                self.has_draft_grown = false;
            } else if !message.is_summary {
                self.last_reply = Some(message);
            }
        }
        Event::Message(if replaces_draft { Updated(payload) } else { Created(payload) })
    }

    /// The events that end a run: an `agent_event` unless it was cancelled, and then `run_complete`.
    fn into_final_events(self, outcome: Outcome) -> Vec<Event> {
        if !self.has_prompt || self.session.is_subagent() {
            return Vec::new();
        }
        let cancelled = outcome == Outcome::Cancelled;
        let error = match outcome {
            Outcome::Failed(failure) | Outcome::Stopped(failure) => Some(failure.message),
            Outcome::Done | Outcome::Cancelled | Outcome::Denied => None,
        };
        let mut events = Vec::new();
        if !cancelled {
            events.push(Event::Agent(Created(AgentEvent {
                kind: if error.is_some() { "error" } else { "agent_finished" },
                error: error.clone(),
                run_id: self.run_id.clone(),
                session_id: self.session.0.clone(),
                session_title: self.title,
                ..AgentEvent::default()
            })));
        }
        let mut complete =
            RunComplete { session_id: self.session.0, run_id: self.run_id, error, cancelled, ..RunComplete::default() };
        if let Some(reply) = self.last_reply {
            complete.message_id = reply.id.0.clone();
            complete.text = reply.text().into();
        }
        events.push(Event::RunComplete(Updated(complete)));
        events
    }
}
