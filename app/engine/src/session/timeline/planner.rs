//! The second half of planning an undo or a redo: comparing its changes with the files as they are now.

use std::collections::HashSet;
use std::path::PathBuf;

use crush_domain::failure::Failure;
use crush_domain::project::checkpoint::{self, DiskState, Node, OnConflict, PathChange, Plan, Step};
use crush_domain::session::SessionId;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::protocol::RewindView;
use crush_ports::store::Change;

use super::intent::Intent;
use super::report::Reporter;
use super::steps;

const ALREADY_UNDONE: &str =
    "These are already as they were, and a stash or another branch that has their changes keeps them";
const STILL_STAGED: &str = "Git still has staged changes to these, which `git restore --staged` drops";

/// An undo or a redo that has been worked out, and has changed nothing yet.
pub struct UndoPlan {
    pub(super) session: SessionId,
    pub(super) on_conflict: OnConflict,
    /// What is done to the files.
    pub(super) files: Plan,
    /// What is done to the stored session.
    pub(super) changes: Vec<Change>,
    /// What the user is told, apart from the diffs.
    pub(super) view: RewindView,
}

pub(super) struct UndoPlanner<'a> {
    pub checkpoints: &'a dyn Checkpoints,
    pub reporter: Reporter<'a>,
    pub on_conflict: OnConflict,
}

impl UndoPlanner<'_> {
    pub(super) async fn plan(&self, session: &SessionId, intent: Intent) -> Result<UndoPlan, Failure> {
        let Intent { is_redo, steps, includes_jobs, mut changes, mut view } = intent;
        let (jobs, calls): (Vec<_>, Vec<_>) = steps.into_iter().partition(Step::is_job);
        let job_changes = if includes_jobs { checkpoint::forcible_job_changes(&jobs) } else { Vec::new() };
        let mut made = checkpoint::with_job_changes(steps::changes_of_calls(&calls).collect(), &job_changes);

        let repositories =
            calls.iter().flat_map(|step| &step.head_moves).map(|moved| moved.repository.clone()).collect();
        let disk = self.checkpoints.survey(wanted_changes(&made, is_redo), repositories).await?;
        view.blockers = checkpoint::head_blockers(&calls, is_redo, &disk.heads, self.reporter.cwd);
        if !is_redo {
            // The user may already have taken some of the changes back with git.
            made = checkpoint::with_job_changes(checkpoint::not_reverted_by_git(&calls, &disk.nodes), &job_changes);
        }

        // A text file that has changed since is merged, so that the other changes stay.
        let mut wanted = wanted_changes(&made, is_redo);
        let merged = self.checkpoints.merge(checkpoint::needed_merges(&wanted, &made, is_redo, &disk.nodes)).await?;
        checkpoint::apply_merges(&mut wanted, &merged, &disk.nodes);
        let mut files = Plan::new(&wanted, &disk, self.on_conflict);
        if !is_redo {
            let mut intermediate_versions = checkpoint::intermediate_versions(made);
            intermediate_versions.retain(|(path, _)| !merged.contains_key(path));
            intermediate_versions
                .retain(|(path, _)| files.conflicts.contains(path) || self.on_conflict == OnConflict::SetAside);
            files.intermediate_versions = intermediate_versions;
        }

        let mut notes = self.reporter.describe_plan(&files, &wanted, &mut view);
        notes.extend(self.reporter.sentence("Other changes to these files stay", merged.keys()));
        notes.extend(checkpoint::ended_operations(&calls, is_redo, &disk.heads));
        if !is_redo {
            // The user may have stashed the change or left its branch, and would think that it is gone.
            let unchanged = wanted.iter().filter(|change| disk.nodes.get(&change.path) == Some(&change.after));
            let unchanged =
                unchanged.filter(|change| change.after != Node::NoCopy && !merged.contains_key(&change.path));
            notes.extend(self.reporter.sentence(ALREADY_UNDONE, unchanged.map(|change| &change.path)));
            self.describe_calls(&calls, &files, &disk, &mut view, &mut notes);
            notes.extend(self.reporter.describe_jobs(&jobs, includes_jobs));
            notes.extend(self.describe_staged(&files).await?);
            notes.extend(self.describe_worktrees(&calls).await?);
            if let Some(Change::Rewind(record)) = changes.first_mut() {
                record.skipped = files.skipped.iter().map(|path| self.reporter.relative(path)).collect();
            }
        }
        view.caveats.splice(..0, notes);
        Ok(UndoPlan { session: session.clone(), on_conflict: self.on_conflict, files, changes, view })
    }

    /// Says which command changed each file, and what the calls did to git that an undo does not take back.
    fn describe_calls(
        &self,
        calls: &[Step],
        files: &Plan,
        disk: &DiskState,
        view: &mut RewindView,
        notes: &mut Vec<String>,
    ) {
        view.blames = self.reporter.blames(calls, files);
        let dropped_stashes = checkpoint::dropped_stashes(calls, &disk.heads, self.reporter.cwd);
        if files.writes.is_empty() {
            notes.extend(dropped_stashes);
        } else {
            // Restoring files may take away the only other copy of what a dropped stash entry held.
            view.gaps.extend(dropped_stashes);
        }
        notes.extend(checkpoint::kept_commits(calls, &disk.heads));
    }

    /// Undo never writes to git, so a change that was staged would be part of the user's next commit.
    async fn describe_staged(&self, files: &Plan) -> Result<Option<String>, Failure> {
        let mut restored: HashSet<_> = files.writes.iter().map(|write| &write.path).collect();
        restored.extend(files.moves.iter().flat_map(|moved| [&moved.from, &moved.to]));
        if restored.is_empty() {
            return Ok(None);
        }
        let staged = self.checkpoints.staged_files().await?;
        let is_restored = |path: &&PathBuf| path.ancestors().any(|above| restored.contains(&above.to_owned()));
        Ok(self.reporter.sentence(STILL_STAGED, staged.iter().filter(is_restored)))
    }

    async fn describe_worktrees(&self, calls: &[Step]) -> Result<Option<String>, Failure> {
        let worktrees = self.checkpoints.changed_worktrees(calls.iter().map(|step| step.id.clone()).collect()).await?;
        Ok(self.reporter.sentence("These worktrees changed while a command ran, and are left as they are", &worktrees))
    }
}

/// The net change that is wanted for each path: the same as was `made` for a redo, and its reverse for an undo.
fn wanted_changes(made: &[&PathChange], is_redo: bool) -> Vec<PathChange> {
    let net = checkpoint::combined(made.iter().copied()).into_iter();
    if is_redo {
        // Anybody else's work that was mixed in has already been set aside by the undo.
        net.map(|change| PathChange { is_doubtful: false, is_shared: false, ..change }).collect()
    } else {
        net.map(PathChange::reversed).collect()
    }
}
