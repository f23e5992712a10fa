//! Translates the engine's events into ACP's session updates.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, SessionUpdate, ToolCallStatus, ToolCallUpdateFields,
};
use crush_domain::session::message::{AttachmentContent, Delta, Message, MessageId, Part, Role, ToolCall, ToolResult};
use crush_domain::session::{Session, Todo, TodoStatus};
use crush_domain::turn::verify;
use crush_ports::protocol::{Activity, Prompt, SessionEvent, WorkspaceView};

use super::tool_calls;

/// Makes the updates for one session. It remembers what the editor has been told, so that only changes are sent.
pub(super) struct UpdateTranslator {
    cwd: PathBuf,
    /// The size of the model's context in tokens, or 0 if it is not known.
    context_window: u64,
    /// Whether the editor can show notices. If it cannot, they are quoted in the reply.
    shows_notices: bool,
    sent_warnings: HashSet<String>,
    /// The session as the editor last heard of it.
    last_session: Option<Session>,
    /// Whether the reply that is streaming is a summary, which the editor is not shown.
    is_summarizing: bool,
    /// The latest call with each of the provider's ids.
    calls: HashMap<String, KnownCall>,
}

struct KnownCall {
    /// The id that the editor knows the call by. It differs from the provider's if the provider has reused its id.
    editor_id: String,
    /// The call itself is kept only until its result arrives.
    call: Option<ToolCall>,
}

impl UpdateTranslator {
    pub(super) fn new(cwd: PathBuf, context_window: u64, shows_notices: bool) -> Self {
        Self {
            cwd,
            context_window,
            shows_notices,
            sent_warnings: HashSet::new(),
            last_session: None,
            is_summarizing: false,
            calls: HashMap::new(),
        }
    }

    pub(super) fn set_context_window(&mut self, tokens: u64) {
        self.context_window = tokens;
    }

    /// The id by which the editor knows the latest call with the provider's id `call_id`.
    pub(super) fn editor_call_id(&self, call_id: &str) -> String {
        match self.calls.get(call_id) {
            Some(known) => known.editor_id.clone(),
            None => call_id.to_owned(),
        }
    }

    /// The update that shows the user a warning.
    pub(super) fn notice(&self, text: &str) -> SessionUpdate {
        if self.shows_notices {
            return SessionUpdate::Notice(acp::Notice::new(acp::NoticeSeverity::Warning, text));
        }
        let quote = format!("\n\n> {}\n\n", text.replace('\n', "\n> "));
        SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(quote.into()))
    }

    /// A notice for each of the workspace's warnings that has not been sent before.
    pub(super) fn new_warnings(&mut self, view: &WorkspaceView) -> Vec<SessionUpdate> {
        let mut updates = Vec::new();
        for warning in view.all_warnings() {
            if !self.sent_warnings.contains(&warning) {
                updates.push(self.notice(&warning));
                self.sent_warnings.insert(warning);
            }
        }
        updates
    }

    /// The updates for an event of a running session.
    pub(super) fn translate(&mut self, event: SessionEvent) -> Vec<SessionUpdate> {
        match event {
            SessionEvent::Delta { .. } if self.is_summarizing => Vec::new(),
            SessionEvent::Delta { message, delta: Delta::Text(text) } => {
                vec![SessionUpdate::AgentMessageChunk(chunk(&message, text))]
            }
            SessionEvent::Delta { message, delta: Delta::Reasoning(text) } => {
                vec![SessionUpdate::AgentThoughtChunk(chunk(&message, text))]
            }
            // A message's text has already been sent as deltas.
            SessionEvent::Message(message) => {
                self.is_summarizing = message.is_summary;
                self.tool_updates(&message)
            }
            SessionEvent::Activity(Activity::RunningTools { calls }) => calls
                .iter()
                .map(|call| self.update_call(call, ToolCallUpdateFields::new().status(ToolCallStatus::InProgress)))
                .collect(),
            SessionEvent::Output { call, tail } if !call.is_empty() => {
                vec![self.update_call(&call, ToolCallUpdateFields::new().content(vec![tool_calls::code_block(&tail)]))]
            }
            SessionEvent::Activity(Activity::Retrying { retry, max_retries, reason, .. }) => {
                vec![self.notice(&format!("Retry {retry} of {max_retries}: {reason}"))]
            }
            SessionEvent::Notice(text) => vec![self.notice(&text)],
            SessionEvent::Updated(session) => self.session_changes(session),
            _ => Vec::new(),
        }
    }

    /// The updates that show the whole of a stored message.
    pub(super) fn replay_message(&mut self, message: &Message) -> Vec<SessionUpdate> {
        let mut updates = if let Some(typed_text) = message.typed() {
            replay_prompt(message, typed_text)
        } else if message.role == Role::Assistant && !message.is_summary {
            replay_reply(message)
        } else {
            Vec::new()
        };
        updates.extend(self.tool_updates(message));
        updates
    }

    /// The updates for the to-dos, the usage and the title, where they differ from what the editor has.
    pub(super) fn session_changes(&mut self, session: Session) -> Vec<SessionUpdate> {
        let before = self.last_session.take().unwrap_or_else(|| Session::new(session.id.clone(), "", 0));
        let mut updates = Vec::new();
        if session.todos != before.todos {
            updates.push(SessionUpdate::Plan(acp::Plan::new(session.todos.iter().map(plan_entry).collect())));
        }
        let has_usage_changed = session.context_tokens() != before.context_tokens() || session.cost != before.cost;
        if has_usage_changed && self.context_window > 0 {
            let usage = acp::UsageUpdate::new(session.context_tokens(), self.context_window);
            updates.push(SessionUpdate::UsageUpdate(usage.cost(acp::Cost::new(session.cost, "USD"))));
        }
        if session.title != before.title {
            updates.push(SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(session.title.clone())));
        }
        self.last_session = Some(session);
        updates
    }

    /// The updates for a message's tool calls and tool results, and for a failure of the project's verify command.
    fn tool_updates(&mut self, message: &Message) -> Vec<SessionUpdate> {
        let mut updates = Vec::new();
        for part in &message.parts {
            match part {
                Part::ToolCall(call) => updates.push(self.start_call(&message.id, call)),
                Part::ToolResult(result) => {
                    if let Some(update) = self.end_call(result) {
                        updates.push(update);
                    }
                }
                Part::Attachment(attachment) if verify::is_failure_notice(attachment) => {
                    updates.push(self.notice("The project's check failed, so the work goes on."));
                }
                _ => {}
            }
        }
        updates
    }

    fn start_call(&mut self, message: &MessageId, call: &ToolCall) -> SessionUpdate {
        let is_id_reused = self.calls.contains_key(&call.id);
        let editor_id = if is_id_reused { format!("{}/{}", message.0, call.id) } else { call.id.clone() };
        self.calls.insert(call.id.clone(), KnownCall { editor_id: editor_id.clone(), call: Some(call.clone()) });
        SessionUpdate::ToolCall(tool_calls::started(editor_id, call, &self.cwd))
    }

    /// Returns `None` if the result's call is unknown or has already ended.
    fn end_call(&mut self, result: &ToolResult) -> Option<SessionUpdate> {
        let known = self.calls.get_mut(&result.call_id)?;
        let call = known.call.take()?;
        Some(tool_calls::update(known.editor_id.clone(), tool_calls::ended(&call, result, &self.cwd)))
    }

    fn update_call(&self, call_id: &str, fields: ToolCallUpdateFields) -> SessionUpdate {
        tool_calls::update(self.editor_call_id(call_id), fields)
    }
}

/// Shows what the user typed, followed by the images and the names of the files that they attached.
fn replay_prompt(message: &Message, typed_text: String) -> Vec<SessionUpdate> {
    let mut updates = vec![SessionUpdate::UserMessageChunk(chunk(&message.id, typed_text))];
    for attachment in Prompt::from(message).attachments {
        let block = match attachment.content {
            AttachmentContent::Media(media) => {
                ContentBlock::Image(acp::ImageContent::new(media.base64, media.mime_type))
            }
            AttachmentContent::Text { .. } => format!("\n@{}", attachment.path).into(),
        };
        updates.push(SessionUpdate::UserMessageChunk(chunk(&message.id, block)));
    }
    updates
}

/// Shows a reply's reasoning and then its text.
fn replay_reply(message: &Message) -> Vec<SessionUpdate> {
    let mut updates = Vec::new();
    for block in message.reasoning() {
        if !block.text.is_empty() {
            updates.push(SessionUpdate::AgentThoughtChunk(chunk(&message.id, &block.text)));
        }
    }
    if !message.text().is_empty() {
        updates.push(SessionUpdate::AgentMessageChunk(chunk(&message.id, message.text())));
    }
    updates
}

fn chunk(message: &MessageId, content: impl Into<ContentBlock>) -> acp::ContentChunk {
    acp::ContentChunk::new(content.into()).message_id(acp::MessageId::new(message.0.clone()))
}

/// ACP shows a to-do list as a plan.
fn plan_entry(todo: &Todo) -> acp::PlanEntry {
    let status = match todo.status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(&todo.content, acp::PlanEntryPriority::Medium, status)
}
