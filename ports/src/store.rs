//! The port to the store, which keeps sessions and their messages.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::model::cost::billable;
use crush_domain::project::undo::{SessionSnapshot, Undo};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Digest, Session, SessionId, Timestamp, Todo};

/// A session, with its last messages.
pub type SessionTail = (Session, Vec<Arc<Message>>);

/// Stores sessions. A write that has returned survives the death of the process, and writes take effect in the order in
/// which they were started.
#[async_trait]
pub trait SessionStore: Send + Sync {
    /// Adds a session, which has no messages yet, and applies its first changes, all or nothing.
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure>;

    /// Applies `changes` in order, all or nothing. Fails if the session does not exist.
    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure>;

    /// Reads a whole session, or returns `None` if it does not exist.
    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure>;

    /// The top-level sessions, with the most recently changed first. Sub-agents' sessions are left out.
    async fn list(&self) -> Result<Vec<Session>, Failure>;

    /// The top-level session that changed last.
    async fn latest(&self) -> Result<Option<Session>, Failure> {
        Ok(self.list().await?.into_iter().next())
    }

    /// Reads a session with only its last `count` messages. The time that this takes does not grow with the session.
    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure>;

    /// The latest `count` messages of the user in top-level sessions, newest first.
    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure>;

    /// Removes a session, if it exists, with all that belongs to it, sub-agents' sessions included.
    async fn delete(&self, session: &SessionId) -> Result<(), Failure>;

    /// Takes the sole right to run turns in a session, which need not exist yet. A refusal says who holds that right.
    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure>;

    /// The session's edit history, of one file or of all, oldest first.
    async fn file_versions<'a>(&self, session: &SessionId, path: Option<&'a Path>)
    -> Result<Vec<FileVersion>, Failure>;

    /// The files that the model has read, each with the time of its last read.
    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure>;

    /// The rewinds that have not been reversed, oldest first.
    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure>;

    /// The requests that the session and its sub-agents have made, in the order in which they were recorded. An undo
    /// removes none of them, since they have been paid for.
    async fn requests(&self, session: &SessionId) -> Result<Vec<RequestRecord>, Failure>;
}

/// The right to run a turn in a session. It ends when it is dropped, or the process dies.
pub struct Claim {
    /// The session's last stored message, which shows whether another process has added to it since it was loaded.
    pub last_message: Option<MessageId>,
    /// The store's lock, which is released when this is dropped.
    pub hold: Box<dyn Send + Sync>,
}

/// One entry of a session's edit history: a file's content at one time.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FileVersion {
    pub id: String,
    pub path: String,
    pub content: String,
    /// The number of the version. Version 0 is the content before the session's first change.
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// All that the store holds of one session's conversation.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredSession {
    pub session: Session,
    /// The messages, in the order of the conversation.
    pub messages: Vec<Arc<Message>>,
    /// Prompts that wait for their turn, oldest first.
    pub queued: Vec<Arc<Message>>,
    pub seen: SeenFiles,
}

/// The content that each file had when the model last read or wrote it, by resolved path.
pub type SeenFiles = HashMap<PathBuf, Digest>;

/// One change to a stored session. [`SessionStore::commit`] applies several at once.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Appends a message, or replaces in place the one that has its id.
    Message(Arc<Message>),
    /// Keeps a prompt outside the conversation until its turn comes.
    Enqueue(Arc<Message>),
    /// Forgets a queued prompt, if it is there.
    Dequeue(MessageId),
    /// Sets the title.
    Title(String),
    /// Sets the token counts to those of the latest request.
    Tokens { prompt: u64, completion: u64 },
    /// Records a request to a model, and adds its cost to the session's total.
    Request(Box<RequestRecord>),
    /// Replaces the session's total cost.
    TotalCost(f64),
    /// Replaces the to-do list.
    Todos(Vec<Todo>),
    /// Makes this message the summary that stands in for the conversation before it.
    Summary(MessageId),
    /// Sets the summary, the to-dos and the counts together.
    SessionSnapshot(SessionSnapshot),
    /// Records a rewind, and takes the messages from [`Undo::from`] onwards out of the conversation.
    Rewind(Box<Undo>),
    /// Forgets the rewind with this id, and appends its messages again.
    Redo(String),
    /// Records the content that a file had when the model read or wrote it.
    Seen { path: PathBuf, digest: Digest, at: Timestamp },
    /// Adds to the file's edit history.
    Edited { change: FileChange, at: Timestamp },
}

impl Change {
    /// Applies the change to a session in memory. It does nothing if the change is to messages or files.
    pub fn apply_to(&self, session: &mut Session) {
        match self {
            Self::Title(title) => session.title.clone_from(title),
            Self::Tokens { prompt, completion } => {
                session.prompt_tokens = *prompt;
                session.completion_tokens = *completion;
            }
            Self::Request(request) => session.cost += billable(request.cost),
            Self::TotalCost(cost) => session.cost = billable(*cost),
            Self::Todos(todos) => session.todos.clone_from(todos),
            Self::Summary(id) => session.summary = Some(id.clone()),
            Self::SessionSnapshot(snapshot) => {
                let SessionSnapshot { summary, todos, prompt_tokens, completion_tokens } = snapshot.clone();
                session.summary = summary;
                session.todos = todos;
                session.prompt_tokens = prompt_tokens;
                session.completion_tokens = completion_tokens;
            }
            Self::Rewind(_)
            | Self::Redo(_)
            | Self::Message(_)
            | Self::Enqueue(_)
            | Self::Dequeue(_)
            | Self::Seen { .. }
            | Self::Edited { .. } => {}
        }
    }
}

/// A text file before and after a tool changed it. `before` is empty for a new file.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}
