//! Sessions. A session is one conversation, with its title, its cost and its to-do list.

pub mod bill;
mod id;
pub mod message;
pub mod model_choice;
pub mod question;
pub mod request;
pub mod sent;
pub mod stats;
pub mod title;
pub mod transfer;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use self::id::MessageId;
pub use self::id::{SessionId, Timestamp};
use crate::failure::Failure;
use crate::text;

/// What is stored about a conversation, apart from its messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    /// For a sub-agent's session, this is the session that started it.
    pub parent: Option<SessionId>,
    pub title: String,
    pub message_count: u64,
    /// The input tokens of the latest request, cached ones included. This is not a running total.
    pub prompt_tokens: u64,
    /// The output tokens of the latest request.
    pub completion_tokens: u64,
    /// The total cost so far, in US dollars.
    pub cost: f64,
    /// The summary message at which the model's context starts, if the conversation has been summarised.
    pub summary: Option<MessageId>,
    pub todos: Vec<Todo>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Session {
    pub fn new(id: SessionId, title: impl Into<String>, now: Timestamp) -> Self {
        Self {
            id,
            parent: None,
            title: title.into(),
            message_count: 0,
            prompt_tokens: 0,
            completion_tokens: 0,
            cost: 0.0,
            summary: None,
            todos: Vec::new(),
            created_at: now,
            updated_at: now,
        }
    }

    /// How much of the context window the latest request filled.
    pub fn context_tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

/// One item of the to-do list that the model keeps for a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
    /// The task worded as under way, such as "Running the tests".
    #[serde(default)]
    pub active_form: String,
}

/// How far the work on a to-do item has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

/// A hash of a file's content, by which an edit can tell whether the file has changed since it was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Digest(pub u64);

impl Digest {
    /// The digest to remember when it is no longer known which content the model has seen. It must read the file again.
    pub const UNKNOWN: Self = Self(0);

    pub fn of(content: &[u8]) -> Self {
        Self(xxh3_64(content))
    }

    /// The digest to remember when someone else has changed the file to this content, and the model has since read only
    /// a part of it. The model may then edit the file, but not replace all of it.
    #[must_use]
    pub fn seen_in_part(self) -> Self {
        Self(!self.0)
    }
}

/// Finds the session that a user means by a stored id or by the start of its hash.
pub fn find<'a>(sessions: &'a [Session], typed: &str) -> Result<&'a Session, Failure> {
    if let Some(session) = sessions.iter().find(|session| session.id.0 == typed) {
        return Ok(session);
    }
    let prefix = typed.trim().to_ascii_lowercase();
    let is_match = |session: &&Session| !prefix.is_empty() && session.id.hash().starts_with(&prefix);
    let matches: Vec<_> = sessions.iter().filter(is_match).collect();
    match matches[..] {
        [session] => Ok(session),
        [] => Err(Failure::new(format!("session not found: {typed}"))
            .hint("sessions belong to a project; `crush session list` shows this one's")),
        _ => {
            let mut message = format!("several sessions match {typed}:");
            for session in matches {
                message += &format!("\n  {} {:?}", &session.id.hash()[..12], text::one_line(&session.title, 50));
            }
            Err(Failure::new(message).hint("give more of the id"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_xxh3_in_hex() {
        assert_eq!(SessionId(String::new()).hash(), "2d06800538d394c2");
    }

    #[test]
    fn a_session_is_found_by_id_or_by_a_unique_hash_prefix() {
        let sessions: Vec<_> = (0..40).map(|n| Session::new(SessionId(format!("s{n}")), "t", 0)).collect();
        let wanted = &sessions[7];
        assert_eq!(find(&sessions, "s7"), Ok(wanted));
        assert_eq!(find(&sessions, &wanted.id.short().to_uppercase()), Ok(wanted));
        assert!(find(&sessions, "").unwrap_err().message.starts_with("session not found"));
        let mut failures = (0..16).filter_map(|digit| find(&sessions, &format!("{digit:x}")).err());
        assert!(failures.any(|failure| failure.message.starts_with("several sessions match")));
    }
}
