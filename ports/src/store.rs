//! Where sessions are kept.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::message::{Message, MessageId};
use crush_domain::session::{Digest, Session, SessionId, Timestamp, Todo};

/// A write that has returned survives the death of the process. Writes take effect in the order
/// in which they were started.
#[async_trait]
pub trait SessionStore: Send + Sync {
    /// Adds a session, which has no messages yet, and applies its first changes, all or nothing.
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure>;

    /// Applies `changes` in order, all or nothing. Fails if the session does not exist.
    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure>;

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure>;

    /// Top-level sessions, the most recently changed first.
    async fn list(&self) -> Result<Vec<Session>, Failure>;

    /// The latest `count` messages of the user in top-level sessions, newest first.
    async fn recent_prompts(&self, count: usize) -> Result<Vec<Arc<Message>>, Failure>;

    /// Removes a session, if it exists, with all that belongs to it, sub-agents' sessions included.
    async fn delete(&self, session: &SessionId) -> Result<(), Failure>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct StoredSession {
    pub session: Session,
    /// In conversation order.
    pub messages: Vec<Arc<Message>>,
    /// Prompts that wait for their turn, oldest first.
    pub queued: Vec<Arc<Message>>,
    pub seen: SeenFiles,
}

/// The content that each file had when the model last read or wrote it, by resolved path.
pub type SeenFiles = HashMap<PathBuf, Digest>;

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Appends a message, or replaces in place the one that has its id.
    Message(Arc<Message>),
    /// Keeps a prompt outside the conversation until its turn comes.
    Enqueue(Arc<Message>),
    /// Forgets a queued prompt, if it is there.
    Dequeue(MessageId),
    Title(String),
    /// The counts of the latest request.
    Tokens {
        prompt: u64,
        completion: u64,
    },
    /// Adds to the running total.
    Cost(f64),
    Todos(Vec<Todo>),
    Summary(MessageId),
    Seen {
        path: PathBuf,
        digest: Digest,
        at: Timestamp,
    },
    /// Adds to the file's edit history.
    Edited {
        change: FileChange,
        at: Timestamp,
    },
}

/// A text file before and after a tool changed it. `before` is empty for a new file.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}
