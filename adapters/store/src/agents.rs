//! Keeps the records of agents, which are sessions at work, as files in the user's state folder.
//!
//! While a turn runs, its process holds a lock beside its record. So a running turn whose lock is free has died with
//! its process.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::agents::Agent;
use crush_domain::session::message::Message;
use crush_domain::session::{SessionId, Timestamp};
use crush_files::Visibility;
use parking_lot::Mutex;

const RECORD: &str = "json";
const LOCK: &str = "lock";
/// The file with this extension holds the messages of a turn that has ended.
const MESSAGES: &str = "messages";

/// The records of all of the user's agents. Its methods block.
pub struct AgentFiles {
    folder: PathBuf,
    /// The locks of the running turns that have been published through this value.
    locks: Mutex<HashMap<SessionId, File>>,
}

impl AgentFiles {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("crush-rs/agents"), locks: Mutex::default() }
    }

    /// Replaces a session's record. `messages` are kept only if the turn has ended.
    pub fn write(&self, agent: &Agent, messages: &[Arc<Message>]) -> io::Result<()> {
        let session = &agent.session;
        crush_files::create_private_dir(&self.folder)?;
        if agent.outcome.is_none() {
            self.lock(session)?;
            return self.write_record(agent);
        }
        let written =
            crush_files::replace(&self.file(session, MESSAGES), &serde_json::to_vec(messages)?, Visibility::OwnerOnly)
                .and_then(|()| self.write_record(agent));
        self.locks.lock().remove(session);
        written
    }

    fn write_record(&self, agent: &Agent) -> io::Result<()> {
        crush_files::replace(&self.file(&agent.session, RECORD), &serde_json::to_vec(agent)?, Visibility::OwnerOnly)
    }

    /// Takes the lock of a turn that is published for the first time. A reader holds it only for a moment.
    fn lock(&self, session: &SessionId) -> io::Result<()> {
        if self.locks.lock().contains_key(session) {
            return Ok(());
        }
        let lock = crush_files::lock(&self.folder.join(session.hash()))?;
        self.locks.lock().insert(session.clone(), lock);
        // These are of an earlier turn.
        let _ = fs::remove_file(self.file(session, MESSAGES));
        Ok(())
    }

    /// Removes a session's files. One that is missing is no error, and one that stays does no harm.
    pub fn remove(&self, session: &SessionId) {
        if fs::remove_file(self.file(session, RECORD)).is_ok() {
            let _ = fs::remove_file(self.file(session, MESSAGES));
            let _ = fs::remove_file(self.file(session, LOCK));
        }
        self.locks.lock().remove(session);
    }

    /// Records that the user has looked at a turn that has ended. If that fails, the turn only stays listed.
    pub fn mark_seen(&self, session: &SessionId) {
        self.while_idle(session, |agent| {
            if !agent.is_seen {
                let _ = self.write_record(&Agent { is_seen: true, ..agent });
            }
        });
    }

    /// Calls `change` with the record of a turn that has ended, while no other turn can be published in its place.
    fn while_idle(&self, session: &SessionId, change: impl FnOnce(Agent)) {
        let Ok(lock) = File::open(self.file(session, LOCK)) else { return };
        if lock.try_lock_shared().is_err() {
            return;
        }
        if let Some(mut agent) = parse(&self.file(session, RECORD)) {
            if agent.outcome.is_none() {
                agent.mark_cut_short();
            }
            change(agent);
        }
    }

    pub fn read(&self, session: &SessionId) -> Option<Agent> {
        self.read_file(&self.file(session, RECORD))
    }

    fn read_file(&self, file: &Path) -> Option<Agent> {
        let mut agent = parse(file)?;
        if agent.outcome.is_none() {
            self.while_idle(&agent.session.clone(), |ended| agent = ended);
        }
        Some(agent)
    }

    /// Reads every record, and removes those that are of no more use.
    pub fn read_all(&self, now: Timestamp) -> Vec<Agent> {
        let mut agents = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let file = entry.path();
            if file.extension().is_none_or(|extension| extension != RECORD) {
                continue;
            }
            let Some(agent) = self.read_file(&file) else { continue };
            if agent.has_expired(now) {
                self.while_idle(&agent.session, |ended| self.remove(&ended.session));
            } else {
                agents.push(agent);
            }
        }
        agents
    }

    /// The messages that a turn which has ended has added. There are none if it died with its process.
    pub fn messages(&self, session: &SessionId) -> Vec<Arc<Message>> {
        serde_json::from_slice(&fs::read(self.file(session, MESSAGES)).unwrap_or_default()).unwrap_or_default()
    }

    fn file(&self, session: &SessionId, extension: &str) -> PathBuf {
        self.folder.join(session.hash()).with_extension(extension)
    }
}

fn parse(file: &Path) -> Option<Agent> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
