//! Decides whose work a change is.
//!
//! The workspace is scanned whenever a command of any session begins or ends. So the same steps were open for the whole
//! time between two scans, and a change that the second scan finds is the work of one of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Node, PathChange};
use crate::session::SessionId;

/// A command that has begun and has not been closed.
#[derive(Debug, Clone)]
pub struct OpenStep {
    pub session: SessionId,
    /// The folder in which the command works.
    pub root: PathBuf,
    /// Whether the call has ended, and only processes that it started go on.
    pub is_job: bool,
    /// Whether the process that ran the call has died, at a time that nobody knows.
    pub is_abandoned: bool,
}

/// A write by a file tool or by an undo. Unlike a command, these declare what they change.
#[derive(Debug, Clone, Copy)]
pub struct KnownWrite {
    pub step: i64,
    pub before: Node,
    /// The state that the write left, or `None` while the tool is still running.
    pub after: Option<Node>,
}

/// The known writes since the previous scan.
#[derive(Debug, Default)]
pub struct KnownWrites {
    by_path: HashMap<PathBuf, Vec<KnownWrite>>,
    /// The paths that an undo has moved as a whole, without listing the files in them.
    moved: Vec<PathBuf>,
}

/// Who made a change, as far as the known writes tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    /// The known writes account for the whole change.
    Known,
    /// The known writes account for a part of the change at most.
    Mixed,
    /// The file tool of the step with this id may account for the change, once it has finished.
    Awaited(i64),
    /// No known write has to do with the change.
    Unknown,
}

impl KnownWrites {
    /// Records a write. Writes must be added oldest first.
    pub fn add(&mut self, path: PathBuf, write: KnownWrite) {
        if write.before.is_moved() {
            self.moved.push(path);
        } else {
            self.by_path.entry(path).or_default().push(write);
        }
    }

    /// Tells how far the known writes explain `change`.
    pub fn writer_of(&self, change: &PathChange) -> Writer {
        if self.moved.iter().any(|moved| change.path.starts_with(moved)) {
            return Writer::Mixed;
        }
        let Some(writes) = self.by_path.get(&change.path) else { return Writer::Unknown };
        if writes_explain(writes, change) {
            return Writer::Known;
        }
        if let Some(running) = writes.iter().find(|write| write.after.is_none()) {
            return Writer::Awaited(running.step);
        }
        // If the previous scan already saw what the last write left, all the writes came before this change.
        let were_seen = writes.last().is_some_and(|last| last.after == Some(change.before));
        if were_seen { Writer::Unknown } else { Writer::Mixed }
    }
}

/// Whether some chain of `writes` leads from the state before `change` to the state after it. Tools can finish in
/// another order than they began, so their writes are chained by content and not by time.
fn writes_explain(writes: &[KnownWrite], change: &PathChange) -> bool {
    let mut reached = vec![change.before];
    let mut next = 0;
    while let Some(&state) = reached.get(next) {
        for after in writes.iter().filter(|write| write.before == state).filter_map(|write| write.after) {
            if after == change.after {
                return true;
            }
            if !reached.contains(&after) {
                reached.push(after);
            }
        }
        next += 1;
    }
    false
}

/// How certain it is that a change is a step's work. The fields mean the same as those of [`PathChange`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Certainty {
    pub is_shared: bool,
    pub is_doubtful: bool,
}

/// Attributes the change at `path` to `step`, or returns `None` if it is not that step's work. `open` holds all the
/// open steps, including `step`.
pub fn attribute_change<'a>(
    step: &OpenStep,
    open: impl IntoIterator<Item = &'a OpenStep>,
    path: &Path,
    writer: Writer,
) -> Option<Certainty> {
    if writer == Writer::Known || !path.starts_with(&step.root) {
        return None;
    }
    let mut is_shared = writer != Writer::Unknown;
    for other in open.into_iter().filter(|other| path.starts_with(&other.root)) {
        if other.session != step.session {
            is_shared = true;
        } else if step.is_job && !other.is_job {
            // What a job writes during a call of its own session is undone with that call.
            return None;
        }
    }
    Some(Certainty { is_shared, is_doubtful: step.is_abandoned })
}
