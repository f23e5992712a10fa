//! Records: a session as its rows hold it, in a form that SQLite and PostgreSQL share.
//!
//! The parts of a message stay as the JSON that was written, so a copy keeps even the parts that we cannot read.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::model::ModelRef;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::transfer::SessionVersion;
use crush_domain::session::{Digest, Session, SessionId, Timestamp};
use crush_ports::store::{FileVersion, SeenFiles, SessionStore};
use diesel::Queryable;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{codec, failures, values};

/// A store whose sessions can be exported and imported whole.
#[async_trait]
pub(crate) trait RecordStore: SessionStore {
    /// Lists every session, including those of sub-agents, with the least recently changed first.
    async fn ids(&self) -> Result<Vec<SessionId>, Failure>;

    async fn export(&self, session: &SessionId) -> Result<Option<SessionRecord>, Failure>;

    /// Stores the record in one transaction, in place of any session that has its id.
    async fn import(&self, record: SessionRecord) -> Result<(), Failure>;
}

/// Everything that is stored about one session.
#[derive(Debug, PartialEq)]
pub(crate) struct SessionRecord {
    pub session: Session,
    pub messages: Vec<MessageRecord>,
    pub queued: Vec<QueuedRecord>,
    /// The digests are sorted by path, so that records from different stores can be compared.
    pub seen: Vec<SeenRecord>,
    /// The reads are sorted by path too.
    pub reads: Vec<ReadRecord>,
    pub files: Vec<FileVersion>,
    /// The oldest undo comes first.
    pub undone: Vec<UndoRecord>,
    /// The JSON of each request's record, oldest first.
    pub requests: Vec<String>,
}

impl SessionRecord {
    /// Summarises the record, so that the domain can tell which of two copies of a session is ahead.
    pub(crate) fn version(&self) -> SessionVersion<'_> {
        let mut messages = HashMap::new();
        for message in &self.messages {
            messages.insert(message.id.as_str(), message.finished_at.is_some());
        }
        // Undone messages count as present. Otherwise a copy from before the undo would seem to be ahead.
        for undo in &self.undone {
            for id in undo.message_ids() {
                messages.insert(id, true);
            }
        }
        // The requests count too, so that a copy without their records never replaces one that has them.
        let parts = self.messages.iter().map(|message| &message.parts);
        let bytes = parts.chain(&self.requests).map(String::len).sum();
        SessionVersion { messages, updated_at: self.session.updated_at, bytes }
    }
}

/// The row of one message. An [`UndoRecord`] stores these as JSON, so the names of the fields must not change.
#[derive(Debug, PartialEq, Queryable, Serialize, Deserialize)]
pub(crate) struct MessageRecord {
    pub id: String,
    pub role: String,
    pub parts: String,
    pub model: Option<String>,
    pub provider: Option<String>,
    pub is_summary: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

impl From<&Message> for MessageRecord {
    fn from(message: &Message) -> Self {
        let author = message.model.as_ref();
        Self {
            id: message.id.0.clone(),
            role: codec::encode_role(message.role).into(),
            parts: codec::encode_parts(message),
            model: Some(author.map(|author| author.model.clone()).unwrap_or_default()),
            provider: author.map(|author| author.provider.clone()).filter(|provider| !provider.is_empty()),
            is_summary: message.is_summary,
            created_at: message.created_at,
            updated_at: values::now(),
            finished_at: message.finish.as_ref().map(|finish| finish.at),
        }
    }
}

impl From<MessageRecord> for Message {
    fn from(record: MessageRecord) -> Self {
        let role = codec::decode_role(&record.role);
        let mut message = Self::new(MessageId(record.id), role, Vec::new(), record.created_at);
        let model = record.model.filter(|model| !model.is_empty());
        message.model = model.map(|model| ModelRef::new(record.provider.unwrap_or_default(), model));
        message.is_summary = record.is_summary;
        codec::decode_parts(&record.parts, &mut message);
        message
    }
}

/// The row of a prompt that waits for its turn.
#[derive(Debug, PartialEq, Queryable)]
pub(crate) struct QueuedRecord {
    pub id: String,
    pub parts: String,
    pub created_at: Timestamp,
}

impl From<&Message> for QueuedRecord {
    fn from(prompt: &Message) -> Self {
        Self { id: prompt.id.0.clone(), parts: codec::encode_parts(prompt), created_at: prompt.created_at }
    }
}

impl From<QueuedRecord> for Message {
    fn from(record: QueuedRecord) -> Self {
        let mut prompt = Self::new(MessageId(record.id), Role::User, Vec::new(), record.created_at);
        codec::decode_parts(&record.parts, &mut prompt);
        prompt
    }
}

/// Turns the rows of messages or of queued prompts into messages, in the same order.
pub(crate) fn decode_messages<T: Into<Message>>(rows: impl IntoIterator<Item = T>) -> Vec<Arc<Message>> {
    rows.into_iter().map(|row| Arc::new(row.into())).collect()
}

/// The digest of the content that a file had when the model last saw it.
#[derive(Debug, PartialEq, Queryable)]
pub(crate) struct SeenRecord {
    /// The path is stored as bytes, because it need not be UTF-8.
    pub path: Vec<u8>,
    pub digest: i64,
}

pub(crate) fn decode_seen_files(rows: Vec<SeenRecord>) -> SeenFiles {
    rows.into_iter().map(|row| (crush_files::path_of(row.path), Digest(row.digest.cast_unsigned()))).collect()
}

/// The last time at which the model read a file.
#[derive(Debug, PartialEq, Queryable)]
pub(crate) struct ReadRecord {
    /// The path is relative to the workspace.
    pub path: String,
    pub read_at: Timestamp,
}

/// The row of an undo, which keeps the messages that it took out of the conversation so that a redo can put them back.
#[derive(Debug, PartialEq, Queryable)]
pub(crate) struct UndoRecord {
    pub id: String,
    /// This is the [`Undo`] as JSON.
    pub details: String,
    /// This is a JSON list of [`MessageRecord`]s.
    pub messages: String,
}

/// Reads only the id of a serialised [`MessageRecord`].
#[derive(Deserialize)]
struct MessageIdOnly<'a> {
    id: &'a str,
}

impl UndoRecord {
    pub(crate) fn new(undo: &Undo, messages: &[MessageRecord]) -> Self {
        Self { id: undo.id.clone(), details: json!(undo).to_string(), messages: json!(messages).to_string() }
    }

    pub(crate) fn decode_messages(&self) -> Result<Vec<MessageRecord>, Failure> {
        serde_json::from_str(&self.messages)
            .map_err(|error| Failure::new(format!("the undone messages are damaged: {error}")))
    }

    /// Lists the ids of the undone messages. The list is empty if their JSON is damaged.
    fn message_ids(&self) -> impl Iterator<Item = &str> {
        let messages: Vec<MessageIdOnly<'_>> = serde_json::from_str(&self.messages).unwrap_or_default();
        messages.into_iter().map(|message| message.id)
    }
}

/// Decodes the `details` of undo records, and leaves out any that are damaged.
pub(crate) fn decode_undos(details: &[String]) -> Vec<Undo> {
    details.iter().filter_map(|json| serde_json::from_str(json).ok()).collect()
}

/// Returns the position of the first message that `undo` takes out of the conversation. An undo that takes out no
/// message gives the length of the conversation.
pub(crate) fn first_undone_position(undo: &Undo, conversation: &[MessageRecord]) -> Result<usize, Failure> {
    let Some(from) = &undo.from else { return Ok(conversation.len()) };
    conversation.iter().position(|message| message.id == from.0).ok_or_else(failures::changed_by_another_program)
}
