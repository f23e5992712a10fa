//! What the user is told about a rewind or a redo, and when it is refused.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{self, OnConflict, PathChange, Plan, Step, StepKind};
use crush_domain::project::undo;
use crush_ports::protocol::RewindView;

use super::Timeline;

/// The start of the sentence that names the conflicts with another session.
const SHARED: &str = "Another session was at work at the same time, and may have made these changes";

impl Timeline {
    /// `None` if there are no paths to name.
    pub(super) fn sentence<'a>(&self, start: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> Option<String> {
        let names: Vec<_> = paths.into_iter().map(|path| self.shown(path)).collect();
        if names.is_empty() { None } else { Some(format!("{start}: {}.", undo::listed(&names))) }
    }

    /// Adds the plan's conflicts and gaps to `view`, and returns notes on what stays as it is.
    pub(super) fn describe_plan(&self, plan: &Plan, wanted: &[PathChange], view: &mut RewindView) -> Vec<String> {
        view.conflicts = plan.conflicts.iter().map(|path| self.shown(path)).collect();
        view.gaps.extend(self.sentence("There is no copy of what these files held", &plan.missing));
        let shared = wanted.iter().filter(|it| it.is_shared && plan.conflicts.contains(&it.path));
        let notes = [
            self.sentence(SHARED, shared.map(|it| &it.path)),
            self.sentence("Somebody else may have changed these, so they are left as they are", &plan.skipped),
            self.sentence(
                "These may be the only copy of something, so they are left where they are",
                &plan.only_copies,
            ),
            self.sentence("In an ignored folder or too large to keep, and so left as they are", &plan.beyond),
            self.sentence("In an ignored folder or too large to keep, and gone", &plan.lost),
        ];
        notes.into_iter().flatten().collect()
    }

    /// For each path that the plan changes, the last command that is held to have changed it. A save of the user's
    /// while that command ran cannot be told from the command's own writing, so the user must be able to see this.
    pub(super) fn blames(&self, calls: &[Step], plan: &Plan) -> BTreeMap<String, String> {
        let mut planned: HashSet<_> = plan.writes.iter().map(|write| &write.path).collect();
        planned.extend(plan.moves.iter().flat_map(|moved| [&moved.from, &moved.to]));
        let mut blames = BTreeMap::new();
        for step in calls.iter().filter(|step| !step.summary.is_empty()) {
            for it in step.alterations.iter().filter(|it| !it.is_by_name && planned.contains(&it.path)) {
                blames.insert(self.shown(&it.path), step.summary.clone());
            }
        }
        blames
    }

    pub(super) fn describe_jobs(&self, jobs: &[Step], are_taken_back: bool) -> Vec<String> {
        let mut notes = Vec::new();
        for job in jobs {
            let start = format!("Changed while `{}` went on in the background", job.summary);
            let forcible = checkpoint::forcible_job_changes(std::slice::from_ref(job));
            let forcible: BTreeSet<_> = forcible.iter().map(|it| &it.path).collect();
            let left = job.alterations.iter().map(|it| &it.path).filter(|path| !forcible.contains(path));
            notes.extend(self.sentence(&format!("{start}, and left as they are"), left));
            let outcome = if are_taken_back { "taken back by force" } else { "taken back only by a forced undo" };
            notes.extend(self.sentence(&format!("{start}, and {outcome}"), forcible));
            if job.kind == (StepKind::Job { is_running: true }) {
                notes.push(format!("`{}` is still running, and may change more files.", job.summary));
            }
        }
        notes
    }

    pub(super) async fn describe_worktrees(&self, calls: &[Step]) -> Result<Option<String>, Failure> {
        let worktrees = self.checkpoints.changed_worktrees(calls.iter().map(|step| step.id.clone()).collect()).await?;
        Ok(self.sentence("These worktrees changed while a command ran, and are left as they are", &worktrees))
    }
}

/// Refuses what the view says must not be done, or not without the user's word.
pub(super) fn check(view: &RewindView, on_conflict: OnConflict) -> Result<(), Failure> {
    let refusal = |message: String| Failure::new(message).of(Kind::Conflict);
    if !view.blockers.is_empty() {
        let failure = refusal(format!("nothing was done. {}", view.blockers.join(" ")));
        return Err(failure.hint("then run this again; undo --chat-only takes back just the conversation"));
    }
    if on_conflict != OnConflict::Stop {
        return Ok(());
    }
    if !view.gaps.is_empty() {
        let failure = refusal(format!("nothing was done, since only a part could be. {}", view.gaps.join(" ")));
        return Err(failure.hint("--force does that part"));
    }
    if view.conflicts.is_empty() {
        return Ok(());
    }
    let mut message =
        format!("nothing was done, since these have changed meanwhile: {}", undo::listed(&view.conflicts));
    if let Some(shared) = view.caveats.iter().find(|caveat| caveat.starts_with(SHARED)) {
        message += &format!("\n{shared}");
    }
    Err(refusal(message))
}
