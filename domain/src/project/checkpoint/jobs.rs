//! Lets a forced undo take back what changed between calls while a background job ran.

use std::collections::HashSet;

use super::{Node, PathChange, Step, StepKind};

/// Returns the changes of the finished jobs that have saved copies. They may be the user's work, so they are marked as
/// doubtful, and undo sets the present versions aside.
pub fn forcible_job_changes(jobs: &[Step]) -> Vec<PathChange> {
    let has_copy = |node: Node| node != Node::NoCopy && !node.is_moved();
    let mut changes = Vec::new();
    for job in jobs.iter().filter(|job| job.kind == StepKind::Job { is_running: false }) {
        for change in job.changes.iter().filter(|change| has_copy(change.before) && has_copy(change.after)) {
            changes.push(PathChange { is_doubtful: true, ..change.clone() });
        }
    }
    changes
}

/// Merges the changes of calls and of jobs, oldest first. A job spans many calls, so its change to a file counts as the
/// later one only if it starts from what a call left.
pub fn with_job_changes<'a>(calls: Vec<&'a PathChange>, jobs: &'a [PathChange]) -> Vec<&'a PathChange> {
    let left_by_calls: HashSet<_> = calls.iter().map(|change| (&change.path, change.after)).collect();
    let (later, earlier): (Vec<_>, Vec<_>) =
        jobs.iter().partition(|change| left_by_calls.contains(&(&change.path, change.before)));
    [earlier, calls, later].concat()
}
