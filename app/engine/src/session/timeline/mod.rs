//! Moving a session through its own past: undo, redo, fork and the diff of all that it changed.
//!
//! None of this needs a model or a turn, so the command line uses it without opening a workspace.

mod apply;
mod diffs;
mod fork;
mod intent;
mod planner;
mod report;
mod steps;

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::OnConflict;
use crush_domain::project::undo::{self, Scope, UndoRequest};
use crush_domain::session::message::{Message, MessageId};
use crush_domain::session::{Digest, Session, SessionId, Timestamp};
use crush_ports::checkpoints::{Checkpoints, RestoreBackups};
use crush_ports::protocol::{RewindView, SessionChanges};
use crush_ports::store::{Change, Claim, SessionStore};

pub use self::apply::{Applier, ApplyPlan};
use self::diffs::DiffBuilder;
pub use self::planner::UndoPlan;
use self::planner::UndoPlanner;
use self::report::Reporter;

pub struct Timeline {
    store: Arc<dyn SessionStore>,
    checkpoints: Arc<dyn Checkpoints>,
    /// Paths are shown relative to this folder.
    cwd: PathBuf,
}

impl Timeline {
    pub fn new(store: Arc<dyn SessionStore>, checkpoints: Arc<dyn Checkpoints>, cwd: PathBuf) -> Self {
        Self { store, checkpoints, cwd }
    }

    /// Ends the commands that a crash has left running in the turns that `request` takes back, since they would write
    /// over the restored files. Call this before making a plan that is to be executed.
    pub async fn end_orphans(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
        request: &UndoRequest,
    ) -> Result<(), Failure> {
        let UndoRequest::Rewind { to, scope: scope @ (Scope::Both | Scope::Files) } = request else { return Ok(()) };
        let start = undo::start(messages, &self.store.undos(session).await?, to.as_ref(), *scope)?;
        let replies = messages[start..].iter().map(|message| message.id.clone()).collect();
        self.checkpoints.end_orphans(session, replies).await
    }

    /// Works out an undo or a redo. Nothing is changed yet.
    pub async fn plan(
        &self,
        session: &Session,
        messages: &[Arc<Message>],
        request: &UndoRequest,
        on_conflict: OnConflict,
    ) -> Result<UndoPlan, Failure> {
        let undos = self.store.undos(&session.id).await?;
        let past =
            intent::Past { checkpoints: &*self.checkpoints, reporter: self.reporter(), session, messages, undos };
        let mut intent = match request {
            UndoRequest::Rewind { to, scope } => past.rewind(to.as_ref(), *scope, on_conflict).await?,
            UndoRequest::Redo => past.redo().await?,
        };
        if matches!(request, UndoRequest::Rewind { .. })
            && let Some(first) = &intent.view.first_message
            && let Some(start) = messages.iter().position(|message| message.id == *first)
        {
            intent.changes.extend(self.forget_reads(&session.id, &messages[start..]).await?);
        }
        let planner = UndoPlanner { checkpoints: &*self.checkpoints, reporter: self.reporter(), on_conflict };
        planner.plan(&session.id, intent).await
    }

    /// Returns the changes that make the model read a file again if its latest read leaves the conversation.
    async fn forget_reads(&self, session: &SessionId, undone: &[Arc<Message>]) -> Result<Vec<Change>, Failure> {
        let mut changes = Vec::new();
        for (path, at) in self.store.reads(session).await? {
            if undo::takes_back_read(undone, &path, at) {
                changes.push(Change::Seen { path, digest: Digest::UNKNOWN, at });
            }
        }
        Ok(changes)
    }

    /// Describes a plan to the user, with at most `max_bytes` of the files' text.
    pub async fn preview(&self, plan: &UndoPlan, max_bytes: usize) -> Result<RewindView, Failure> {
        let mut diffs = self.diff_builder(max_bytes);
        let mut files = diffs.of_changes(&plan.files.writes).await?;
        files.extend(diffs.of_moves(&plan.files.moves));
        Ok(RewindView { files, ..plan.view.clone() })
    }

    /// Carries out a plan. The claim proves that no turn is running in the session.
    ///
    /// The files are restored first and the session is changed last. So after an interruption, planning again gives
    /// the same plan, less what has been done.
    pub async fn execute(&self, plan: UndoPlan, _claim: &Claim) -> Result<RestoreBackups, Failure> {
        report::check_may_execute(&plan.view, plan.on_conflict)?;
        let backups = if plan.files.is_empty() {
            RestoreBackups::default()
        } else {
            self.checkpoints.restore(plan.files).await?
        };
        self.store.commit(&plan.session, plan.changes).await?;
        let relative = |path: PathBuf| PathBuf::from(self.reporter().relative(&path));
        Ok(RestoreBackups {
            set_aside: backups.set_aside.into_iter().map(relative).collect(),
            replaced: backups.replaced.map(relative),
        })
    }

    /// Creates a session that holds the conversation before a prompt, or all of it. The files stay as they are.
    pub async fn fork(
        &self,
        original: &Session,
        messages: &[Arc<Message>],
        before: Option<&MessageId>,
        now: Timestamp,
    ) -> Result<Session, Failure> {
        let steps = self.checkpoints.steps(&original.id).await?;
        let undos = self.store.undos(&original.id).await?;
        let fork = fork::copy(original, messages, before, steps::in_effect(steps, messages, &undos), now)?;
        self.checkpoints.adopt(fork.steps).await?;
        self.store.create(fork.session.clone(), fork.changes).await?;
        Ok(Session { message_count: fork.message_count, ..fork.session })
    }

    /// Compares each file before the session's first change with the file after its last.
    pub async fn changes(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
        max_bytes: usize,
    ) -> Result<SessionChanges, Failure> {
        self.diff_builder(max_bytes).of_session(&*self.store, session, messages).await
    }

    /// The files that the session has changed, with the latest first.
    pub(crate) async fn changed_paths(
        &self,
        session: &SessionId,
        messages: &[Arc<Message>],
    ) -> Result<Vec<String>, Failure> {
        let steps = self.checkpoints.steps(session).await?;
        let steps = steps::in_effect(steps, messages, &self.store.undos(session).await?);
        Ok(diffs::changed_paths(&steps, messages, self.reporter()))
    }

    fn reporter(&self) -> Reporter<'_> {
        Reporter { cwd: &self.cwd }
    }

    fn diff_builder(&self, max_bytes: usize) -> DiffBuilder<'_> {
        DiffBuilder::new(&*self.checkpoints, self.reporter(), max_bytes)
    }
}
