//! Sessions that last as long as the process.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::project::undo::Undo;
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::{Session, SessionId, Timestamp};
use crush_ports::store::{Change, Claim, FileVersion, SeenFiles, SessionStore, SessionTail, StoredSession};

use crate::{claim, record};

#[derive(Default)]
pub struct MemoryStore {
    /// In the order in which they were last changed.
    sessions: Mutex<Vec<SessionEntry>>,
    claims: Mutex<HashMap<SessionId, Weak<()>>>,
}

struct SessionEntry {
    stored: StoredSession,
    positions: HashMap<MessageId, usize>,
    reads: BTreeMap<PathBuf, Timestamp>,
    files: Vec<FileVersion>,
    undone: Vec<(Undo, Vec<Arc<Message>>)>,
}

impl MemoryStore {
    pub fn new() -> Self {
        Self::default()
    }

    fn read<T: Default>(&self, session: &SessionId, read: impl FnOnce(&SessionEntry) -> T) -> T {
        let sessions = self.sessions();
        position(&sessions, session).map(|at| read(&sessions[at])).unwrap_or_default()
    }

    fn sessions(&self) -> MutexGuard<'_, Vec<SessionEntry>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn position(sessions: &[SessionEntry], id: &SessionId) -> Option<usize> {
    sessions.iter().rposition(|kept| kept.stored.session.id == *id)
}

#[async_trait]
impl SessionStore for MemoryStore {
    async fn create(&self, session: Session, changes: Vec<Change>) -> Result<(), Failure> {
        let mut sessions = self.sessions();
        if position(&sessions, &session.id).is_some() {
            return Err(crate::session_exists(&session.id));
        }
        let session = Session { message_count: 0, ..session };
        let stored = StoredSession { session, messages: Vec::new(), queued: Vec::new(), seen: SeenFiles::new() };
        let mut kept = SessionEntry {
            stored,
            positions: HashMap::new(),
            reads: BTreeMap::new(),
            files: Vec::new(),
            undone: Vec::new(),
        };
        if !changes.is_empty() {
            kept.apply(changes);
        }
        sessions.push(kept);
        Ok(())
    }

    async fn commit(&self, session: &SessionId, changes: Vec<Change>) -> Result<(), Failure> {
        let mut sessions = self.sessions();
        let at = position(&sessions, session).ok_or_else(|| crate::no_such_session(session))?;
        sessions[at].apply(changes);
        sessions[at..].rotate_left(1);
        Ok(())
    }

    async fn load(&self, session: &SessionId) -> Result<Option<StoredSession>, Failure> {
        let sessions = self.sessions();
        Ok(position(&sessions, session).map(|at| sessions[at].stored.clone()))
    }

    async fn list(&self) -> Result<Vec<Session>, Failure> {
        let sessions = self.sessions();
        let all = sessions.iter().rev().map(|kept| &kept.stored.session);
        let mut top_level: Vec<_> = all.filter(|session| session.parent.is_none()).cloned().collect();
        top_level.sort_by_key(|session| Reverse(session.updated_at));
        Ok(top_level)
    }

    async fn session_tail(&self, session: &SessionId, count: usize) -> Result<Option<SessionTail>, Failure> {
        let end = |mut stored: StoredSession| {
            (stored.session, stored.messages.split_off(stored.messages.len().saturating_sub(count)))
        };
        Ok(self.load(session).await?.map(end))
    }

    async fn recent_prompts(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        let sessions = self.sessions();
        let top_level = sessions.iter().map(|kept| &kept.stored).filter(|stored| stored.session.parent.is_none());
        let messages = top_level.flat_map(|stored| stored.messages.iter().map(|message| (&stored.session.id, message)));
        let mut prompts: Vec<_> = messages.filter(|(_, message)| message.role == Role::User).collect();
        prompts.sort_by_key(|(_, prompt)| prompt.created_at);
        Ok(prompts.into_iter().rev().take(count).map(|(session, prompt)| (session.clone(), prompt.clone())).collect())
    }

    async fn delete(&self, session: &SessionId) -> Result<(), Failure> {
        let mut sessions = self.sessions();
        let mut doomed = vec![session.clone()];
        while let Some(id) = doomed.pop() {
            sessions.retain(|kept| kept.stored.session.id != id);
            let children = sessions.iter().map(|kept| &kept.stored.session).filter(|s| s.parent.as_ref() == Some(&id));
            doomed.extend(children.map(|child| child.id.clone()));
        }
        Ok(())
    }

    async fn claim(&self, session: &SessionId) -> Result<Claim, Failure> {
        let (mut claims, hold) = (self.claims.lock().unwrap_or_else(PoisonError::into_inner), Arc::new(()));
        claims.retain(|_, hold| hold.strong_count() > 0);
        if claims.contains_key(session) {
            return Err(claim::taken(session, &claim::this_process()));
        }
        claims.insert(session.clone(), Arc::downgrade(&hold));
        let last_message = self.read(session, |kept| Some(kept.stored.messages.last()?.id.clone()));
        Ok(Claim { last_message, hold: Box::new(hold) })
    }

    async fn file_versions<'a>(
        &self,
        session: &SessionId,
        path: Option<&'a Path>,
    ) -> Result<Vec<FileVersion>, Failure> {
        let is_wanted = |file: &&FileVersion| path.is_none_or(|path| path.to_string_lossy() == file.path);
        Ok(self.read(session, |kept| kept.files.iter().filter(is_wanted).cloned().collect()))
    }

    async fn undos(&self, session: &SessionId) -> Result<Vec<Undo>, Failure> {
        Ok(self.read(session, |kept| kept.undone.iter().map(|(undo, _)| undo.clone()).collect()))
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        Ok(self.read(session, |kept| kept.reads.clone().into_iter().collect()))
    }
}

impl SessionEntry {
    fn apply(&mut self, changes: Vec<Change>) {
        self.stored.session.updated_at = crate::now();
        for change in changes {
            let StoredSession { session, queued, seen, .. } = &mut self.stored;
            change.apply_to(session);
            match change {
                Change::Message(message) => self.put(message),
                Change::Enqueue(prompt) => match queued.iter_mut().find(|earlier| earlier.id == prompt.id) {
                    Some(earlier) => *earlier = prompt,
                    None => queued.push(prompt),
                },
                Change::Dequeue(id) => queued.retain(|prompt| prompt.id != id),
                Change::Seen { path, digest, at } => {
                    self.reads.insert(path.clone(), at);
                    seen.insert(path, digest);
                }
                Change::Edited { change, at } => {
                    let last = self.files.iter().rfind(|file| file.path == change.path.to_string_lossy());
                    let (highest, is_current) =
                        (last.map_or(0, |last| last.version), last.map(|last| last.content == change.before));
                    self.files.extend(record::versions(&change, at, highest, is_current));
                }
                Change::Rewind(undo) => {
                    let StoredSession { session, messages, .. } = &mut self.stored;
                    let length =
                        undo.from.as_ref().and_then(|from| self.positions.get(from)).map_or(messages.len(), |at| *at);
                    self.undone.push((*undo, messages.split_off(length)));
                    self.positions.retain(|_, at| *at < length);
                    session.message_count = length as u64;
                }
                Change::Redo(id) => {
                    let undone = self.undone.extract_if(.., |(undo, _)| undo.id == id).next();
                    undone.into_iter().flat_map(|(_, messages)| messages).for_each(|message| self.put(message));
                }
                _ => {}
            }
        }
    }

    /// As on disk, a message is never dated before the one that it follows, and keeps its first date.
    fn put(&mut self, mut message: Arc<Message>) {
        let messages = &mut self.stored.messages;
        let at = *self.positions.entry(message.id.clone()).or_insert(messages.len());
        let created_at = match messages.get(at) {
            Some(replaced) => replaced.created_at,
            None => messages.last().map_or(message.created_at, |last| last.created_at.max(message.created_at)),
        };
        if created_at != message.created_at {
            Arc::make_mut(&mut message).created_at = created_at;
        }
        match messages.get_mut(at) {
            Some(replaced) => *replaced = message,
            None => messages.push(message),
        }
        self.stored.session.message_count = messages.len() as u64;
    }
}
