//! A session as its rows hold it, in a form that every database shares.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::model::ModelRef;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::transfer::SessionVersion;
use crush_domain::session::{Digest, Session, Timestamp};
use crush_ports::store::{FileChange, FileVersion, SeenFiles};
use diesel::Queryable;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::codec;

/// Parts stay as they were written, so that a copy keeps even those that we cannot read.
#[derive(Debug, PartialEq)]
pub(crate) struct SessionRecord {
    pub session: Session,
    pub messages: Vec<MessageRecord>,
    pub queued: Vec<QueuedRecord>,
    /// By path.
    pub seen: Vec<Seen>,
    /// By path, which is relative to the workspace.
    pub reads: Vec<(String, Timestamp)>,
    pub files: Vec<FileVersion>,
    /// Oldest first.
    pub undone: Vec<UndoRecord>,
}

/// An id, parts and a time.
pub(crate) type QueuedRecord = (String, String, Timestamp);
/// A path and a digest.
pub(crate) type Seen = (Vec<u8>, i64);

/// A rewind, with the rows that it took out of the conversation. Both are JSON.
#[derive(Debug, PartialEq, Queryable)]
pub(crate) struct UndoRecord {
    pub id: String,
    pub details: String,
    pub messages: String,
}

impl UndoRecord {
    pub(crate) fn new(undo: &Undo, messages: &[MessageRecord]) -> Self {
        let (details, messages) = (json!(undo).to_string(), json!(messages).to_string());
        Self { id: undo.id.clone(), details, messages }
    }

    pub(crate) fn messages(&self) -> Result<Vec<MessageRecord>, Failure> {
        serde_json::from_str(&self.messages)
            .map_err(|error| Failure::new(format!("the undone messages are damaged: {error}")))
    }
}

pub(crate) fn undos(details: &[String]) -> Vec<Undo> {
    details.iter().filter_map(|json| serde_json::from_str(json).ok()).collect()
}

/// The position of the first message that a rewind takes out.
pub(crate) fn cut<'a>(undo: &Undo, mut ids: impl ExactSizeIterator<Item = &'a str>) -> Result<usize, Failure> {
    let Some(from) = &undo.from else { return Ok(ids.len()) };
    ids.position(|id| id == from.0).ok_or_else(changed_by_another_program)
}

pub(crate) fn changed_by_another_program() -> Failure {
    Failure::new("another program has changed the session").hint("try again").of(Kind::Conflict)
}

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

#[derive(Deserialize)]
struct MessageIdOnly<'a> {
    id: &'a str,
}

impl SessionRecord {
    pub(crate) fn version(&self) -> SessionVersion<'_> {
        // An undone message is not one that this copy has yet to get.
        let undone = self
            .undone
            .iter()
            .flat_map(|undone| serde_json::from_str::<Vec<MessageIdOnly<'_>>>(&undone.messages).unwrap_or_default());
        let ids = self
            .messages
            .iter()
            .map(|message| (&*message.id, message.finished_at.is_some()))
            .chain(undone.map(|message| (message.id, true)));
        let bytes = self.messages.iter().map(|message| message.parts.len()).sum();
        SessionVersion { messages: ids.collect(), updated_at: self.session.updated_at, bytes }
    }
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
            updated_at: crate::now(),
            finished_at: message.finish.as_ref().map(|finish| finish.at),
        }
    }
}

impl From<MessageRecord> for Message {
    fn from(record: MessageRecord) -> Self {
        let model = record.model.filter(|model| !model.is_empty());
        let mut message = Self {
            model: model.map(|model| ModelRef::new(record.provider.unwrap_or_default(), model)),
            is_summary: record.is_summary,
            ..Self::new(MessageId(record.id), codec::decode_role(&record.role), Vec::new(), record.created_at)
        };
        codec::decode_parts(&record.parts, &mut message);
        message
    }
}

pub(crate) fn prompts(queued: Vec<QueuedRecord>) -> Vec<Arc<Message>> {
    let prompt = |(id, parts, created_at): QueuedRecord| {
        let mut prompt = Message::new(MessageId(id), Role::User, Vec::new(), created_at);
        codec::decode_parts(&parts, &mut prompt);
        Arc::new(prompt)
    };
    queued.into_iter().map(prompt).collect()
}

pub(crate) fn seen_files(seen: Vec<Seen>) -> SeenFiles {
    seen.into_iter().map(|(path, bits)| (crush_files::path_of(path), Digest(bits.cast_unsigned()))).collect()
}

pub(crate) fn relative(path: &Path, base: &Path) -> String {
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let route: PathBuf = up.chain(path.components().skip(shared)).collect();
    if route.as_os_str().is_empty() { ".".into() } else { route.to_string_lossy().into_owned() }
}

/// Undoes [`relative`].
pub(crate) fn absolute(reads: Vec<(String, Timestamp)>, base: &Path) -> Vec<(PathBuf, Timestamp)> {
    let step = |mut path: PathBuf, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            part => path.push(part),
        }
        path
    };
    reads.iter().map(|(route, at)| (Path::new(route).components().fold(base.to_owned(), step), *at)).collect()
}

/// What `change` adds to a session's history of a file, which starts at version 0 and goes on from the `highest` in
/// any session. `is_current` says whether its last version, if it has one, is what the change started from.
pub(crate) fn versions(change: &FileChange, at: Timestamp, highest: i64, is_current: Option<bool>) -> Vec<FileVersion> {
    let next = highest.saturating_add(1);
    let numbered = match is_current {
        Some(true) => vec![(next, &change.after)],
        None => vec![(0, &change.before), (next, &change.after)],
        // Something else has changed the file since.
        Some(false) => vec![(next, &change.before), (next.saturating_add(1), &change.after)],
    };
    let version = |(version, content): (i64, &String)| FileVersion {
        id: uuid::Uuid::new_v4().to_string(),
        path: change.path.to_string_lossy().into_owned(),
        content: content.clone(),
        version,
        created_at: at,
        updated_at: at,
    };
    numbered.into_iter().map(version).collect()
}
