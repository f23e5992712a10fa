//! What the user is told about an undo or a redo, and when it is refused.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crush_domain::failure::{Failure, Kind};
use crush_domain::project::checkpoint::{self, OnConflict, PathChange, Plan, Step, StepKind};
use crush_domain::project::undo;
use crush_ports::protocol::RewindView;

/// The start of the sentence that names the conflicts with another session.
const SHARED: &str = "Another session was at work at the same time, and may have made these changes";

/// Puts paths and plans into sentences.
#[derive(Clone, Copy)]
pub(super) struct Reporter<'a> {
    pub cwd: &'a Path,
}

impl Reporter<'_> {
    /// A path as it is shown: relative to the workspace if it lies inside.
    pub(super) fn relative(&self, path: &Path) -> String {
        path.strip_prefix(self.cwd).unwrap_or(path).to_string_lossy().into_owned()
    }

    /// Returns `start` followed by the paths, or `None` if there are no paths to name.
    pub(super) fn sentence<'a>(&self, start: &str, paths: impl IntoIterator<Item = &'a PathBuf>) -> Option<String> {
        let names: Vec<_> = paths.into_iter().map(|path| self.relative(path)).collect();
        if names.is_empty() { None } else { Some(format!("{start}: {}.", undo::listed(&names))) }
    }

    /// Adds the plan's conflicts and gaps to `view`, and returns notes on what stays as it is.
    pub(super) fn describe_plan(&self, plan: &Plan, wanted: &[PathChange], view: &mut RewindView) -> Vec<String> {
        view.conflicts = plan.conflicts.iter().map(|path| self.relative(path)).collect();
        view.gaps.extend(self.sentence("There is no copy of what these files held", &plan.missing));
        let shared = wanted.iter().filter(|change| change.is_shared && plan.conflicts.contains(&change.path));
        let notes = [
            self.sentence(SHARED, shared.map(|change| &change.path)),
            self.sentence("Somebody else may have changed these, so they are left as they are", &plan.skipped),
            self.sentence(
                "These may be the only copy of something, so they are left where they are",
                &plan.only_copies,
            ),
            self.sentence("In an ignored folder or too large to keep, and so left as they are", &plan.without_copy),
            self.sentence("In an ignored folder or too large to keep, and gone", &plan.lost),
        ];
        notes.into_iter().flatten().collect()
    }

    /// For each path that the plan changes, returns the last command that is held to have changed it. The user must
    /// be able to see this, since their own save during that command cannot be told from the command's writing.
    pub(super) fn blames(&self, calls: &[Step], plan: &Plan) -> BTreeMap<String, String> {
        let mut planned: HashSet<_> = plan.writes.iter().map(|write| &write.path).collect();
        planned.extend(plan.moves.iter().flat_map(|moved| [&moved.from, &moved.to]));
        let mut blames = BTreeMap::new();
        for step in calls.iter().filter(|step| !step.summary.is_empty()) {
            for change in &step.changes {
                if !change.is_by_name && planned.contains(&change.path) {
                    blames.insert(self.relative(&change.path), step.summary.clone());
                }
            }
        }
        blames
    }

    /// Names what changed while background jobs ran. Only a forced undo takes any of that back.
    pub(super) fn describe_jobs(&self, jobs: &[Step], is_forced: bool) -> Vec<String> {
        let mut notes = Vec::new();
        for job in jobs {
            let start = format!("Changed while `{}` went on in the background", job.summary);
            let forcible = checkpoint::forcible_job_changes(std::slice::from_ref(job));
            let forcible: BTreeSet<_> = forcible.iter().map(|change| &change.path).collect();
            let left = job.changes.iter().map(|change| &change.path).filter(|path| !forcible.contains(path));
            notes.extend(self.sentence(&format!("{start}, and left as they are"), left));
            let outcome = if is_forced { "taken back by force" } else { "taken back only by a forced undo" };
            notes.extend(self.sentence(&format!("{start}, and {outcome}"), forcible));
            if job.kind == (StepKind::Job { is_running: true }) {
                notes.push(format!("`{}` is still running, and may change more files.", job.summary));
            }
        }
        notes
    }
}

/// Refuses a plan that has blockers, and one with gaps or conflicts unless the user has said what to do about them.
pub(super) fn check_may_execute(view: &RewindView, on_conflict: OnConflict) -> Result<(), Failure> {
    if !view.blockers.is_empty() {
        let failure = conflict(format!("nothing was done. {}", view.blockers.join(" ")));
        return Err(failure.hint("then run this again; undo --chat-only takes back just the conversation"));
    }
    if on_conflict != OnConflict::Stop {
        return Ok(());
    }
    if !view.gaps.is_empty() {
        let failure = conflict(format!("nothing was done, since only a part could be. {}", view.gaps.join(" ")));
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
    Err(conflict(message))
}

fn conflict(message: String) -> Failure {
    Failure::new(message).of(Kind::Conflict)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn force_overrides_a_conflict_and_not_a_blocker() {
        let conflicting = RewindView { conflicts: vec!["a.rs".into()], ..RewindView::default() };
        assert!(check_may_execute(&conflicting, OnConflict::Stop).is_err());
        assert!(check_may_execute(&conflicting, OnConflict::SetAside).is_ok());
        let blocked = RewindView { blockers: vec!["Run git first.".into()], ..RewindView::default() };
        assert!(check_may_execute(&blocked, OnConflict::SetAside).is_err());
    }
}
