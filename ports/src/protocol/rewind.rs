//! Changes to files as a front end shows them, and the preview of a rewind, which is an undo or a redo.

use std::collections::BTreeMap;

use crush_domain::agents::ChangeSize;
use crush_domain::session::message::MessageId;
use serde::{Deserialize, Serialize};

/// What a rewind would do, for the user to confirm.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindView {
    /// The start of each prompt that would be undone or redone.
    pub prompts: Vec<String>,
    /// Whether messages would leave or rejoin the conversation. If not, only files would change.
    pub moves_conversation: bool,
    /// The first message that would be undone or redone.
    #[serde(default)]
    pub first_message: Option<MessageId>,
    pub files: Vec<FileDiff>,
    /// The files that have been changed since. If there are any, only a forced rewind does anything.
    pub conflicts: Vec<String>,
    /// Sentences that name what the rewind would leave as it is.
    pub caveats: Vec<String>,
    /// Sentences that say why only a part of the changes can be taken back. If there are any, only a forced rewind does
    /// anything.
    #[serde(default)]
    pub gaps: Vec<String>,
    /// Sentences that say what the user must do first. Until then no file is restored, even by force.
    #[serde(default)]
    pub blockers: Vec<String>,
    /// The command that is thought to have changed a file, by the file's path.
    #[serde(default)]
    pub blames: BTreeMap<String, String>,
}

impl RewindView {
    /// Groups the files that commands changed by the command that changed them.
    pub fn paths_by_command(&self) -> BTreeMap<&str, Vec<String>> {
        let mut by_command: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in &self.files {
            if let Some(command) = self.blames.get(&file.path) {
                by_command.entry(command.as_str()).or_default().push(file.path.clone());
            }
        }
        by_command
    }
}

/// A worktree's work, and what applying it to the main checkout would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApplyView {
    /// The worktree's name.
    pub worktree: String,
    /// What has changed in the worktree since it was made or last applied. Paths start at the top of the checkout.
    pub files: Vec<FileDiff>,
    /// The paths that have also changed in the main checkout, and cannot be merged. Any of them stops the apply.
    pub conflicts: Vec<String>,
    /// The files that have also changed in the main checkout, and that get both changes.
    pub merged: Vec<String>,
    /// The files that `.worktreeinclude` has brought, and that have changed. They are not applied, as git ignores them.
    pub left_out: Vec<String>,
    /// Whether the main checkout already has all of the work.
    pub is_up_to_date: bool,
}

/// Counts the files and the lines that these diffs change.
pub fn change_size(files: &[FileDiff]) -> ChangeSize {
    let mut size = ChangeSize::default();
    for file in files {
        size.add_file(file.texts());
    }
    size
}

/// One file before and after a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// The file's path, which is relative to the workspace if the file is inside it.
    pub path: String,
    /// The file before the change, or `None` if the change creates it.
    pub before: Option<FileSide>,
    /// The file after the change, or `None` if the change deletes it.
    pub after: Option<FileSide>,
}

/// A file's state on one side of a [`FileDiff`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSide {
    /// The file's type and permissions, as git writes them in octal. It is 0 if they are not known.
    pub mode: u32,
    /// The file's content, or `None` if it is binary or too large to show.
    pub text: Option<String>,
}

impl FileSide {
    /// The `mode` of a folder.
    pub const FOLDER: u32 = 0o40_000;
}

impl FileDiff {
    /// The word that tells the user what the change does to the file.
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "changed",
        }
    }

    /// The texts before and after the change, if both can be shown.
    pub fn texts(&self) -> Option<(&str, &str)> {
        Some((text_of(self.before.as_ref())?, text_of(self.after.as_ref())?))
    }
}

/// The text to show for one side of a diff. A missing file counts as an empty one.
fn text_of(side: Option<&FileSide>) -> Option<&str> {
    match side {
        Some(side) => side.text.as_deref(),
        None => Some(""),
    }
}
