//! A session store in memory, whose sessions last as long as the process.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::request::RequestRecord;
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, Claim, FileChange, FileVersion, SeenFiles, SessionStore, SessionTail, StoredSession};
use parking_lot::Mutex;

use crate::file_history::{self, LastVersion};
use crate::{claim, failures, requests, values};

/// The store behind `--storage memory`, which tests use too.
#[derive(Default)]
pub struct MemoryStore {
    /// The sessions are in the order in which they were last changed, with the latest at the end.
    sessions: Mutex<Vec<SessionEntry>>,
    /// A claim owns the strong half of its pointer, so it ends when it is dropped.
    claims: Mutex<HashMap<SessionId, Weak<()>>>,
}

impl MemoryStore {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads something from a session's entry. A session that does not exist gives the default value.
    fn read_entry<T: Default>(&self, session: &SessionId, read: impl FnOnce(&SessionEntry) -> T) -> T {
        let sessions = self.sessions.lock();
        match position(&sessions, session) {
            Some(index) => read(&sessions[index]),
            None => T::default(),
        }
    }
}

/// Searches from the end, where the sessions that are in use are.
fn position(sessions: &[SessionEntry], id: &SessionId) -> Option<usize> {
    sessions.iter().rposition(|entry| entry.stored.session.id == *id)
}

#[async_trait]
impl SessionStore for MemoryStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        let mut sessions = self.sessions.lock();
        if position(&sessions, &session.id).is_some() {
            return Err(failures::session_exists(&session.id));
        }
        let mut entry = SessionEntry::new(session);
        if !changes.is_empty() {
            entry.apply(changes);
        }
        sessions.push(entry);
        Ok(())
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let mut sessions = self.sessions.lock();
        let index = position(&sessions, session).ok_or_else(|| failures::no_such_session(session))?;
        sessions[index].apply(changes);
        // The session is now the latest, so it moves to the end.
        sessions[index..].rotate_left(1);
        Ok(())
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        Ok(self.read_entry(session, |entry| Some(entry.stored.clone())))
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        let sessions = self.sessions.lock();
        let all = sessions.iter().rev().map(|entry| &entry.stored.session);
        let mut top_level: Vec<_> = all.filter(|session| session.parent.is_none()).cloned().collect();
        top_level.sort_by_key(|session| Reverse(session.updated_at));
        Ok(top_level)
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        let Some(mut stored) = self.load(session).await? else { return Ok(None) };
        let first = stored.messages.len().saturating_sub(count);
        Ok(Some((stored.session, stored.messages.split_off(first))))
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        let sessions = self.sessions.lock();
        let mut prompts = Vec::new();
        for SessionEntry { stored, .. } in sessions.iter() {
            if stored.session.parent.is_some() {
                continue;
            }
            for message in &stored.messages {
                if message.role == Role::User {
                    prompts.push((&stored.session.id, message));
                }
            }
        }
        prompts.sort_by_key(|(_, prompt)| prompt.created_at);
        let newest = prompts.into_iter().rev().take(count);
        Ok(newest.map(|(session, prompt)| (session.clone(), prompt.clone())).collect())
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        let mut sessions = self.sessions.lock();
        let mut to_delete = vec![session.clone()];
        while let Some(id) = to_delete.pop() {
            sessions.retain(|entry| entry.stored.session.id != id);
            for SessionEntry { stored, .. } in sessions.iter() {
                if stored.session.parent.as_ref() == Some(&id) {
                    to_delete.push(stored.session.id.clone());
                }
            }
        }
        Ok(())
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        let mut claims = self.claims.lock();
        claims.retain(|_, guard| guard.strong_count() > 0);
        if claims.contains_key(session) {
            return Err(claim::in_use(session, &claim::this_process()));
        }
        let guard = Arc::new(());
        claims.insert(session.clone(), Arc::downgrade(&guard));
        let last_message = self.read_entry(session, |entry| entry.stored.messages.last().map(|last| last.id.clone()));
        Ok(Claim { last_message, hold: Box::new(guard) })
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let is_wanted = |file: &&FileVersion| path.is_none_or(|path| path.to_string_lossy() == file.path);
        Ok(self.read_entry(session, |entry| entry.files.iter().filter(is_wanted).cloned().collect()))
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        Ok(self.read_entry(session, |entry| entry.undone.iter().map(|undone| undone.undo.clone()).collect()))
    }

    async fn requests(&self, session: &SessionId) -> Result<Vec<RequestRecord>, Failure> {
        Ok(self.read_entry(session, |entry| entry.requests.clone()))
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        Ok(self.read_entry(session, |entry| entry.reads.clone().into_iter().collect()))
    }
}

/// Everything that the store holds about one session.
struct SessionEntry {
    stored: StoredSession,
    /// This maps each message's id to its index in `stored.messages`.
    positions: HashMap<MessageId, usize>,
    reads: BTreeMap<PathBuf, Timestamp>,
    files: Vec<FileVersion>,
    undone: Vec<UndoneMessages>,
    requests: Vec<RequestRecord>,
}

/// An undo, with the messages that it took out of the conversation.
struct UndoneMessages {
    undo: Undo,
    messages: Vec<Arc<Message>>,
}

impl SessionEntry {
    fn new(session: Session) -> Self {
        let session = Session { message_count: 0, ..session };
        let stored = StoredSession { session, messages: Vec::new(), queued: Vec::new(), seen: SeenFiles::new() };
        Self {
            stored,
            positions: HashMap::new(),
            reads: BTreeMap::new(),
            files: Vec::new(),
            undone: Vec::new(),
            requests: Vec::new(),
        }
    }

    fn apply(&mut self, changes: Vec<Change>) {
        self.stored.session.updated_at = values::now();
        for change in changes {
            change.apply_to(&mut self.stored.session);
            match change {
                Change::Message(message) => self.put_message(message),
                Change::Enqueue(prompt) => self.enqueue(prompt),
                Change::Dequeue(id) => self.stored.queued.retain(|prompt| prompt.id != id),
                Change::Seen { path, digest, at } => {
                    self.reads.insert(path.clone(), at);
                    self.stored.seen.insert(path, digest);
                }
                Change::Edited { change, at } => self.record_edit(&change, at),
                Change::Request(request) => self.requests.push(requests::with_billable_amounts(&request)),
                Change::Rewind(undo) => self.rewind(*undo),
                Change::Redo(id) => self.redo(&id),
                // The other changes are to the session's own fields, which `apply_to` has set.
                _ => {}
            }
        }
    }

    /// Appends a message, or replaces the one that has its id.
    ///
    /// As in the databases, a new message is never dated before the one that it follows, and a replaced message keeps
    /// its first date.
    fn put_message(&mut self, mut message: Arc<Message>) {
        let messages = &mut self.stored.messages;
        let index = *self.positions.entry(message.id.clone()).or_insert(messages.len());
        let created_at = match messages.get(index) {
            Some(replaced) => replaced.created_at,
            None => messages.last().map_or(message.created_at, |last| last.created_at.max(message.created_at)),
        };
        if created_at != message.created_at {
            Arc::make_mut(&mut message).created_at = created_at;
        }
        match messages.get_mut(index) {
            Some(replaced) => *replaced = message,
            None => messages.push(message),
        }
        self.stored.session.message_count = messages.len() as u64;
    }

    fn enqueue(&mut self, prompt: Arc<Message>) {
        match self.stored.queued.iter_mut().find(|earlier| earlier.id == prompt.id) {
            Some(earlier) => *earlier = prompt,
            None => self.stored.queued.push(prompt),
        }
    }

    fn record_edit(&mut self, change: &FileChange, at: Timestamp) {
        let last = self.files.iter().rfind(|file| file.path == change.path.to_string_lossy());
        let highest = last.map_or(0, |last| last.version);
        let last_version = LastVersion::from_comparison(last.map(|last| last.content == change.before));
        self.files.extend(file_history::new_versions(change, at, highest, last_version));
    }

    fn rewind(&mut self, undo: Undo) {
        let first_undone = undo.from.as_ref().and_then(|from| self.positions.get(from));
        let kept = first_undone.copied().unwrap_or(self.stored.messages.len());
        let messages = self.stored.messages.split_off(kept);
        self.undone.push(UndoneMessages { undo, messages });
        self.positions.retain(|_, index| *index < kept);
        self.stored.session.message_count = kept as u64;
    }

    fn redo(&mut self, id: &str) {
        let Some(index) = self.undone.iter().position(|undone| undone.undo.id == id) else { return };
        for message in self.undone.remove(index).messages {
            self.put_message(message);
        }
    }
}
