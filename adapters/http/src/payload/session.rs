//! Sessions, and the stored versions of the files that they changed, as the REST API shows them.

use crush_domain::session::{self, SessionId, TodoStatus};
use crush_ports::store::FileVersion;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Session {
    pub id: String,
    pub parent_session_id: String,
    pub title: String,
    pub message_count: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub summary_message_id: String,
    pub cost: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<Todo>,
    pub created_at: i64,
    pub updated_at: i64,
    /// Whether it has a turn. Always false in an event.
    pub is_busy: bool,
    /// How many clients show it. Always 0 in an event.
    pub attached_clients: usize,
}

impl From<session::Session> for Session {
    fn from(session: session::Session) -> Self {
        Self {
            id: session.id.0,
            parent_session_id: session.parent.map(|parent| parent.0).unwrap_or_default(),
            title: session.title,
            message_count: session.message_count,
            prompt_tokens: session.prompt_tokens,
            completion_tokens: session.completion_tokens,
            summary_message_id: session.summary.map(|summary| summary.0).unwrap_or_default(),
            cost: session.cost,
            todos: session.todos.into_iter().map(Todo::from).collect(),
            created_at: session.created_at,
            updated_at: session.updated_at,
            is_busy: false,
            attached_clients: 0,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Todo {
    content: String,
    /// `pending`, `in_progress` or `completed`.
    #[schemars(with = "String")]
    status: TodoStatus,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    active_form: String,
}

impl From<session::Todo> for Todo {
    fn from(todo: session::Todo) -> Self {
        Self { content: todo.content, status: todo.status, active_form: todo.active_form }
    }
}

impl From<Todo> for session::Todo {
    fn from(todo: Todo) -> Self {
        Self { content: todo.content, status: todo.status, active_form: todo.active_form }
    }
}

// One stored version of a file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct File {
    id: String,
    session_id: String,
    path: String,
    content: String,
    version: i64,
    created_at: i64,
    updated_at: i64,
}

impl File {
    pub(crate) fn new(session: &SessionId, stored: FileVersion) -> Self {
        let FileVersion { id, path, content, version, created_at, updated_at } = stored;
        Self { id, session_id: session.0.clone(), path, content, version, created_at, updated_at }
    }
}
