//! Our events as the protocol's updates.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, SessionUpdate, ToolCallStatus, ToolCallUpdateFields,
};
use crush_domain::session::message::{AttachmentContent, Delta, Message, MessageId, Part, Role, ToolCall};
use crush_domain::session::{Session, Todo, TodoStatus};
use crush_domain::turn::verification;
use crush_ports::protocol::{Activity, Prompt, SessionEvent, WorkspaceView};

use super::tool_calls;

/// Remembers what the editor has been told, so that it hears only of changes.
pub(crate) struct UpdateTranslator {
    cwd: PathBuf,
    window: u64,
    shows_notices: bool,
    said: HashSet<String>,
    told: Option<Session>,
    is_summarizing: bool,
    /// The latest call with each id, and the id that the editor knows it by. Some providers reuse theirs.
    calls: HashMap<String, (String, Option<ToolCall>)>,
}

impl UpdateTranslator {
    pub(crate) fn new(cwd: PathBuf, window: u64, shows_notices: bool) -> Self {
        Self {
            cwd,
            window,
            shows_notices,
            said: HashSet::new(),
            told: None,
            is_summarizing: false,
            calls: HashMap::new(),
        }
    }

    pub(crate) fn id_of(&self, call: &str) -> String {
        self.calls.get(call).map_or(call, |(id, _)| id).to_owned()
    }

    pub(crate) fn notice(&self, text: &str) -> SessionUpdate {
        if self.shows_notices {
            return SessionUpdate::Notice(acp::Notice::new(acp::NoticeSeverity::Warning, text));
        }
        SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(
            format!("\n\n> {}\n\n", text.replace('\n', "\n> ")).into(),
        ))
    }

    pub(crate) fn warn(&mut self, view: WorkspaceView) -> Vec<SessionUpdate> {
        let fresh: Vec<_> =
            view.all_warnings().into_iter().filter(|warning| self.said.insert(warning.clone())).collect();
        fresh.iter().map(|warning| self.notice(warning)).collect()
    }

    pub(crate) fn tell(&mut self, event: SessionEvent) -> Vec<SessionUpdate> {
        let change = |call: &str, fields| tool_calls::update(self.id_of(call), fields);
        match event {
            SessionEvent::Delta { .. } if self.is_summarizing => Vec::new(),
            SessionEvent::Delta { message, delta: Delta::Text(text) } => {
                vec![SessionUpdate::AgentMessageChunk(chunk(&message, text))]
            }
            SessionEvent::Delta { message, delta: Delta::Reasoning(text) } => {
                vec![SessionUpdate::AgentThoughtChunk(chunk(&message, text))]
            }
            SessionEvent::Message(message) => {
                self.is_summarizing = message.is_summary;
                self.of_calls(&message)
            }
            SessionEvent::Activity(Activity::RunningTools { calls }) => calls
                .iter()
                .map(|call| change(call, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress)))
                .collect(),
            SessionEvent::Output { call, tail } if !call.is_empty() => {
                vec![change(&call, ToolCallUpdateFields::new().content(vec![tool_calls::fenced(&tail)]))]
            }
            SessionEvent::Activity(Activity::Retrying { retry, max_retries, reason, .. }) => {
                vec![self.notice(&format!("Retry {retry} of {max_retries}: {reason}"))]
            }
            SessionEvent::Notice(text) => vec![self.notice(&text)],
            SessionEvent::ModelChanged(view) => {
                self.window = view.model.context_window;
                Vec::new()
            }
            SessionEvent::Updated(session) => self.of_session(session),
            _ => Vec::new(),
        }
    }

    /// A stored message, whole.
    pub(crate) fn replay_message(&mut self, message: &Message) -> Vec<SessionUpdate> {
        let mut updates = Vec::new();
        if let Some(parse_params) = message.typed() {
            let attached = Prompt::from(message).attachments.into_iter().map(|attachment| match attachment.content {
                AttachmentContent::Media(media) => {
                    ContentBlock::Image(acp::ImageContent::new(media.base64, media.mime_type))
                }
                AttachmentContent::Text { .. } => format!("\n@{}", attachment.path).into(),
            });
            let blocks = std::iter::once(parse_params.into()).chain(attached);
            updates.extend(blocks.map(|block| SessionUpdate::UserMessageChunk(chunk(&message.id, block))));
        } else if message.role == Role::Assistant && !message.is_summary {
            let thoughts = message.reasoning().filter(|block| !block.text.is_empty());
            updates.extend(thoughts.map(|block| SessionUpdate::AgentThoughtChunk(chunk(&message.id, &block.text))));
            let text = Some(message.text()).filter(|text| !text.is_empty());
            updates.extend(text.map(|text| SessionUpdate::AgentMessageChunk(chunk(&message.id, text))));
        }
        updates.extend(self.of_calls(message));
        updates
    }

    fn of_calls(&mut self, message: &Message) -> Vec<SessionUpdate> {
        let of_part = |part: &Part| match part {
            Part::ToolCall(call) => {
                let id = if self.calls.contains_key(&call.id) {
                    format!("{}/{}", message.id.0, call.id)
                } else {
                    call.id.clone()
                };
                self.calls.insert(call.id.clone(), (id.clone(), Some(call.clone())));
                Some(SessionUpdate::ToolCall(tool_calls::started(id, call, &self.cwd)))
            }
            Part::ToolResult(result) => {
                let (id, call) = self.calls.get_mut(&result.call_id)?;
                Some(tool_calls::update(id.clone(), tool_calls::ended(&call.take()?, result, &self.cwd)))
            }
            Part::Attachment(it) if verification::is_feedback(it) => {
                Some(self.notice("The project's check failed, so the work goes on."))
            }
            _ => None,
        };
        message.parts.iter().filter_map(of_part).collect()
    }

    fn of_session(&mut self, session: Session) -> Vec<SessionUpdate> {
        let before = self.told.replace(session.clone()).unwrap_or_else(|| Session::new(session.id.clone(), "", 0));
        let mut updates = Vec::new();
        if session.todos != before.todos {
            updates.push(SessionUpdate::Plan(acp::Plan::new(session.todos.iter().map(entry).collect())));
        }
        if self.window > 0 && (session.context_tokens(), session.cost) != (before.context_tokens(), before.cost) {
            let usage = acp::UsageUpdate::new(session.context_tokens(), self.window);
            updates.push(SessionUpdate::UsageUpdate(usage.cost(acp::Cost::new(session.cost, "USD"))));
        }
        if session.title != before.title {
            updates.push(SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(session.title)));
        }
        updates
    }
}

fn chunk(message: &MessageId, content: impl Into<ContentBlock>) -> acp::ContentChunk {
    acp::ContentChunk::new(content.into()).message_id(acp::MessageId::new(message.0.clone()))
}

fn entry(todo: &Todo) -> acp::PlanEntry {
    let status = match todo.status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(&todo.content, acp::PlanEntryPriority::Medium, status)
}
