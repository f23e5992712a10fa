//! Applies a worktree's work to the files of the main checkout, by a three-way merge. It changes all of them or none.

use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{self, Node, OnConflict, PathChange, Plan, Step, StepId, StepKind};
use crush_domain::project::{apply, undo};
use crush_domain::session::message::{Message, MessageId, Role};
use crush_domain::session::{SessionId, Timestamp};
use crush_ports::checkpoints::Checkpoints;
use crush_ports::protocol::ApplyView;
use crush_ports::store::{Change, Claim, SessionStore};
use crush_ports::worktrees::{ChangedPath, WorktreeChanges, Worktrees};

use super::diffs::DiffBuilder;
use super::report::Reporter;
use crate::new_id;

pub struct Applier {
    store: Arc<dyn SessionStore>,
    checkpoints: Arc<dyn Checkpoints>,
    worktrees: Arc<dyn Worktrees>,
}

/// An apply that has been worked out, and has changed nothing yet.
pub struct ApplyPlan {
    session: SessionId,
    version: String,
    files: Plan,
    pub view: ApplyView,
}

impl Applier {
    pub fn new(store: Arc<dyn SessionStore>, checkpoints: Arc<dyn Checkpoints>, worktrees: Arc<dyn Worktrees>) -> Self {
        Self { store, checkpoints, worktrees }
    }

    /// Plans to apply `worktree`, or else the session's own. The view holds at most `max_bytes` of the files' text.
    pub async fn plan(
        &self,
        session: &SessionId,
        worktree: Option<String>,
        max_bytes: usize,
    ) -> Result<ApplyPlan, Failure> {
        let Some(worktree) = worktree.or_else(|| self.worktrees.worktree_of(session)) else {
            let failure = Failure::new(format!("the session {} has no worktree to apply", session.short()));
            return Err(failure
                .hint("its own changes are in your files already; for those of a sub-agent, add --worktree NAME")
                .of(Kind::Invalid));
        };
        let since = self.last_applied_version(&worktree).await?;
        let changes = self.worktrees.changes(worktree.clone(), since).await?;
        let made = self.keep_versions(&changes).await?;
        let reporter = Reporter { cwd: &changes.main_checkout };

        // An undo needs a copy of each file that is replaced.
        self.checkpoints.keep_copies(made.iter().map(|change| change.path.clone()).collect()).await?;
        let disk = self.checkpoints.survey(made.clone(), Vec::new()).await?;
        let mut wanted = apply::with_local_modes(&made, &disk.nodes);
        let is_redo = true;
        let merges = checkpoint::needed_merges(&wanted, &Vec::from_iter(&wanted), is_redo, &disk.nodes);
        let merged = self.checkpoints.merge(merges).await?;
        checkpoint::apply_merges(&mut wanted, &merged, &disk.nodes);
        let files = Plan::new(&wanted, &disk, OnConflict::Stop);

        let uncopied: Vec<_> = [&files.without_copy, &files.lost, &files.missing].into_iter().flatten().collect();
        if let Some(sentence) = reporter.sentence("these files are too large or cannot be read", uncopied) {
            return Err(Failure::new(sentence).hint("move them out of the worktree, or have git ignore them"));
        }
        let view = ApplyView {
            worktree,
            files: DiffBuilder::new(&*self.checkpoints, reporter, max_bytes).of_changes(&made).await?,
            conflicts: files.conflicts.iter().map(|path| reporter.relative(path)).collect(),
            merged: merged.keys().map(|path| reporter.relative(path)).collect(),
            left_out: changes.left_out.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            is_up_to_date: files.is_empty(),
        };
        Ok(ApplyPlan { session: session.clone(), version: changes.version.clone(), files, view })
    }

    /// The version of the worktree that was applied last and has not been taken back. An apply brings only what has
    /// changed since.
    async fn last_applied_version(&self, worktree: &str) -> Result<Option<String>, Failure> {
        for applied in self.worktrees.applies(worktree).into_iter().rev() {
            let undos = self.store.undos(&applied.session).await?;
            if !undo::taken_back(&undos).contains(&applied.message) {
                return Ok(Some(applied.version));
            }
        }
        Ok(None)
    }

    /// Stores both versions of each changed path, and returns the changes with the paths of the main checkout.
    async fn keep_versions(&self, changes: &WorktreeChanges) -> Result<Vec<PathChange>, Failure> {
        let sources = changes.paths.iter().flat_map(|changed| [&changed.before, &changed.after]);
        let mut nodes = self.checkpoints.keep_copies(sources.flatten().cloned().collect()).await?.into_iter();
        let mut node_of = |source: &Option<PathBuf>| match source {
            Some(_) => nodes.next().unwrap_or(Node::NoCopy),
            None => Node::Absent,
        };
        let mut made = Vec::new();
        for ChangedPath { path, before, after } in &changes.paths {
            made.push(PathChange::new(changes.main_checkout.join(path), node_of(before), node_of(after)));
        }
        Ok(made)
    }

    /// Carries out a plan, and adds it to the session as a turn that can be undone. The claim proves that no turn is
    /// running in the session.
    pub async fn execute(&self, plan: ApplyPlan, now: Timestamp, _claim: &Claim) -> Result<(), Failure> {
        let ApplyPlan { session, version, files, view } = plan;
        if !view.conflicts.is_empty() {
            let conflicts = undo::listed(&view.conflicts);
            let message = format!("nothing was applied, since your own changes conflict with these: {conflicts}");
            let hint = "take your changes to those lines back, or have the session make them too, and apply again";
            return Err(Failure::new(message).hint(hint).of(Kind::Conflict));
        }
        if files.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = view.files.iter().map(|file| file.path.clone()).collect();
        let parts = apply::record(&view.worktree, &names);
        let message = Message::new(MessageId(new_id()), Role::User, parts, now);
        let applied = apply::Applied { session: session.clone(), message: message.id.clone(), version };
        let writes = files.writes.clone();
        let step = Step {
            id: StepId { session: session.clone(), reply: message.id.clone(), call: apply::STEP.to_owned() },
            summary: apply::STEP.to_owned(),
            kind: StepKind::Call,
            changes: writes.iter().map(|write| PathChange { is_by_name: true, ..write.clone() }).collect(),
            head_moves: Vec::new(),
        };
        self.checkpoints.adopt(vec![step]).await?;

        let result = async {
            self.checkpoints.restore(files).await?;
            self.store.commit(&session, vec![Change::Message(Arc::new(message))]).await
        };
        let Err(mut failure) = result.await else { return self.worktrees.record_apply(&view.worktree, applied) };
        match self.take_back(writes).await {
            Ok(()) => failure.message = format!("nothing was applied: {}", failure.message),
            Err(_) => failure.hint = Some("only a part was applied; fix the cause, and apply again".to_owned()),
        }
        Err(failure)
    }

    /// Reverses those of the writes that have been made.
    async fn take_back(&self, writes: Vec<PathChange>) -> Result<(), Failure> {
        let reversed: Vec<_> = writes.into_iter().map(PathChange::reversed).collect();
        let disk = self.checkpoints.survey(reversed.clone(), Vec::new()).await?;
        self.checkpoints.restore(Plan::new(&reversed, &disk, OnConflict::Skip)).await?;
        Ok(())
    }
}
