//! The rules for applying a worktree's work to the main checkout.
//!
//! An apply is recorded as a turn of its own, with one message and one checkpointed step. So undo and redo treat it
//! like any other turn.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::checkpoint::{Node, PathChange};
use super::undo::{self, Undo};
use crate::session::message::{Attachment, AttachmentContent, Message, Part};

/// The name of an apply's step, which stands where a call's id would.
pub const STEP: &str = "apply-worktree";
/// The start of the line of a record that names the version of the worktree which was applied.
const VERSION_PREFIX: &str = "Version: ";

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

/// The parts of the message that records an apply. `version` identifies the state of the worktree's files.
pub fn record(worktree: &str, version: &str, files: &[String]) -> Vec<Part> {
    let text = format!("These files changed there: {}.\n{VERSION_PREFIX}{version}", undo::listed(files));
    let content = AttachmentContent::Text { mime_type: "text/plain".into(), text };
    vec![Part::Text(headline(worktree)), Part::Attachment(Attachment { path: Attachment::APPLIED.into(), content })]
}

fn headline(worktree: &str) -> String {
    format!("I have applied the worktree {worktree} to the main checkout.")
}

/// The version of the worktree that was applied last and has not been taken back. The next apply brings only what has
/// changed since.
pub fn last_version<'a>(messages: &'a [Arc<Message>], undos: &[Undo], worktree: &str) -> Option<&'a str> {
    let taken_back = undo::taken_back(undos);
    let headline = headline(worktree);
    let in_effect = messages.iter().rev().filter(|message| !taken_back.contains(&message.id));
    in_effect.filter(|message| message.text() == headline).find_map(|message| version_in(message))
}

fn version_in(message: &Message) -> Option<&str> {
    let [_, Part::Attachment(Attachment { path, content: AttachmentContent::Text { text, .. } })] = &message.parts[..]
    else {
        return None;
    };
    if path != Attachment::APPLIED {
        return None;
    }
    text.lines().next_back()?.strip_prefix(VERSION_PREFIX)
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
