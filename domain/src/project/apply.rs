//! The rules for applying a worktree's work to the main checkout.
//!
//! An apply is recorded as a turn of its own, with one message and one checkpointed step. So undo and redo treat it
//! like any other turn.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checkpoint::{Node, PathChange};
use super::undo;
use crate::session::SessionId;
use crate::session::message::{Attachment, AttachmentContent, MessageId, Part};

/// The name of an apply's step, which stands where a call's id would.
pub const STEP: &str = "apply-worktree";

const EXECUTABLE: u16 = 0o111;

/// Adapts the worktree's changes to the files of the main checkout, which may have other permissions than a fresh
/// checkout has. Git only knows whether a file is executable, so only a change of that is carried over.
pub fn with_local_modes(changes: &[PathChange], disk: &BTreeMap<PathBuf, Node>) -> Vec<PathChange> {
    let mut adapted = changes.to_vec();
    for change in &mut adapted {
        match disk.get(&change.path) {
            Some(&folder @ Node::Folder { .. }) if change.after.is_folder() => change.after = folder,
            Some(&Node::File { mode: local, .. }) => adapt_file(change, local),
            _ => {}
        }
    }
    adapted
}

fn adapt_file(change: &mut PathChange, local_mode: u16) {
    let mut was_executable = local_mode & EXECUTABLE != 0;
    if let Node::File { mode, .. } = &mut change.before {
        was_executable = *mode & EXECUTABLE != 0;
        *mode = local_mode;
    }
    if let Node::File { mode, .. } = &mut change.after {
        *mode = match (was_executable, *mode & EXECUTABLE != 0) {
            // Whoever may read the file may now run it.
            (false, true) => local_mode | (local_mode & 0o444) >> 2,
            (true, false) => local_mode & !EXECUTABLE,
            _ => local_mode,
        };
    }
}

/// One apply of a worktree. It is kept with the worktree, since several sessions may work there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    pub session: SessionId,
    /// The message that records the apply in its session.
    pub message: MessageId,
    /// Identifies the state of the worktree's files.
    pub version: String,
}

/// The parts of the message that records an apply.
pub fn record(worktree: &str, files: &[String]) -> Vec<Part> {
    let headline = format!("I have applied the worktree {worktree} to the main checkout.");
    let text = format!("These files changed there: {}.", undo::listed(files));
    let content = AttachmentContent::Text { mime_type: "text/plain".into(), text };
    vec![Part::Text(headline), Part::Attachment(Attachment { path: Attachment::APPLIED.into(), content })]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(mode: u16, content: u8) -> Node {
        Node::File { mode, content: [content; 16] }
    }

    fn adapted(before: Node, after: Node, local: Node) -> (Node, Node) {
        let changes = with_local_modes(&[PathChange::new("/a", before, after)], &[("/a".into(), local)].into());
        (changes[0].before, changes[0].after)
    }

    #[test]
    fn a_private_file_stays_private() {
        assert_eq!(adapted(file(0o644, 1), file(0o644, 2), file(0o600, 1)), (file(0o600, 1), file(0o600, 2)));
    }

    #[test]
    fn a_change_of_the_executable_bit_is_carried_over() {
        assert_eq!(adapted(file(0o644, 1), file(0o755, 1), file(0o640, 1)).1, file(0o750, 1));
        assert_eq!(adapted(file(0o755, 1), file(0o644, 1), file(0o750, 1)).1, file(0o640, 1));
    }

    #[test]
    fn the_users_own_executable_bit_stays() {
        assert_eq!(adapted(file(0o644, 1), file(0o644, 2), file(0o755, 1)).1, file(0o755, 2));
    }
}
