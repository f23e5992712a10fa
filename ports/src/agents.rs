//! The ports for running many agents: publishing their state, reaching them from the interface, and racing them.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::agents::{Agent, ChangeSize};
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::race::{self, Check};
use crush_domain::session::SessionId;
use crush_domain::session::message::Message;
use crush_domain::turn::Outcome;
use crush_domain::turn::limits::Spent;

use crate::protocol::{Command, Connection, FileDiff, PermissionRequest, Prompt};

/// Keeps the records from which other processes learn what a workspace's turns are doing.
#[async_trait]
pub trait AgentRecords: Send + Sync {
    /// Replaces a session's record, and fills in its location. Once the turn has ended, `messages` are those that it
    /// has added. If this process ends before the turn does, the record reads as failed.
    async fn publish(&self, agent: Agent, messages: Vec<Arc<Message>>) -> Result<(), Failure>;

    /// Records that the user has looked at a session. It does nothing unless the session's turn has ended.
    async fn mark_seen(&self, session: &SessionId);

    /// Removes a session's record, if it has one.
    async fn remove(&self, session: &SessionId);
}

/// Connects the interface to sessions, whichever folder they work in and whichever process runs them.
#[async_trait]
pub trait Agents: Send + Sync {
    /// The agents of all projects that are at work, or that have ended in the background and have not been looked at.
    async fn list(&self) -> Vec<Agent>;

    /// Makes a connection with a mode of its own. The caller then opens a session on it, or starts one.
    async fn connect(&self, target: Target, mode: Mode) -> Result<Link, Failure>;

    /// Ends a connection. Its workspace closes if nothing else uses it.
    async fn disconnect(&self, connection: Arc<dyn Connection>);

    /// Starts a race among the models of these names, from the files as they are now.
    async fn start_race(&self, models: Vec<String>, prompt: Prompt, mode: Mode) -> Result<Arc<dyn Race>, Failure>;

    /// Lets every turn that runs in this process go on after the interface has exited.
    async fn send_to_background(&self) -> Result<(), Failure>;
}

/// What a connection is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    /// A new session in the folder where Crush was started. `replaces_a_session` is true if the user has finished
    /// with another.
    NewSession { replaces_a_session: bool },
    /// A new session in a new worktree.
    NewWorktree,
    /// A session of the project that holds `folder`.
    Session { session: SessionId, folder: PathBuf },
}

/// A connection, and where its workspace runs.
#[derive(Clone)]
pub struct Link {
    pub connection: Arc<dyn Connection>,
    /// Whether the workspace is in this process, so that its turns end when the process does.
    pub is_local: bool,
}

/// A race that has been started.
#[async_trait]
pub trait Race: Send + Sync {
    /// Waits until the race differs from the view that was last returned. Dropping the future loses no change.
    async fn next_view(&self) -> RaceView;

    /// Sends a command to the workspace of the entry at this position.
    async fn command(&self, entry: usize, command: Command) -> Result<(), Failure>;

    /// Ends every entry's turn and check. Their work stays in their worktrees.
    fn stop(&self);
}

/// The entries of a race, in the order in which their models were named.
#[derive(Debug, Clone, PartialEq)]
pub struct RaceView {
    pub entries: Vec<RaceEntry>,
}

impl RaceView {
    pub fn has_finished(&self) -> bool {
        self.entries.iter().all(|entry| entry.has_finished)
    }

    /// The position of the winner. There is none until the race has finished.
    pub fn winner(&self) -> Option<usize> {
        if !self.has_finished() {
            return None;
        }
        race::winner(self.entries.iter().map(|entry| (entry.check, entry.size)))
    }
}

/// One model's attempt at the task.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RaceEntry {
    /// The model, as `provider/id`.
    pub model: String,
    pub session: Option<SessionId>,
    /// The folder in which the entry works, once its worktree is ready.
    pub folder: Option<PathBuf>,
    /// What the entry is doing, what it asks, or how it has ended.
    pub activity: String,
    pub permission: Option<PermissionRequest>,
    /// How the model's turn has ended. The check may still be running.
    pub outcome: Option<Outcome>,
    pub has_finished: bool,
    pub check: Check,
    pub spent: Spent,
    /// The text of the model's last reply.
    pub answer: String,
    pub files: Arc<[FileDiff]>,
    pub size: ChangeSize,
}

impl RaceEntry {
    pub fn has_changed_tests(&self) -> bool {
        self.files.iter().any(|file| race::is_test_file(&file.path))
    }
}
