//! Changes to files, and what a rewind would do.

use std::collections::BTreeMap;

use crush_domain::session::message::MessageId;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindView {
    /// The start of each prompt that goes, or comes back.
    pub prompts: Vec<String>,
    pub moves_conversation: bool,
    /// The first message that goes, or comes back.
    #[serde(default)]
    pub first_message: Option<MessageId>,
    pub files: Vec<FileDiff>,
    /// Files that have changed since. Unless it is forced, nothing is done.
    pub conflicts: Vec<String>,
    /// What stays as it is, in sentences.
    pub caveats: Vec<String>,
    /// Why only a part of the changes can be taken back, in sentences. Unless it is forced, nothing is done.
    #[serde(default)]
    pub gaps: Vec<String>,
    /// What the user must do first, in sentences. Until then no file is restored, even by force.
    #[serde(default)]
    pub blockers: Vec<String>,
    /// For each of the files that a command is held to have changed, that command.
    #[serde(default)]
    pub blames: BTreeMap<String, String>,
}

impl RewindView {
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileDiff {
    /// Relative to the workspace, if it is inside.
    pub path: String,
    /// `None` where there is no file.
    pub before: Option<FileSide>,
    pub after: Option<FileSide>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSide {
    /// With its type, as git writes it in octal. 0 if it is not known.
    pub mode: u32,
    /// `None` if it is binary, or too large to show.
    pub text: Option<String>,
}

impl FileSide {
    pub const FOLDER: u32 = 0o40_000;
}

impl FileDiff {
    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "changed",
        }
    }

    /// Before and after, if both can be shown.
    pub fn texts(&self) -> Option<(&str, &str)> {
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_ref().map_or(Some(""), |it| it.text.as_deref()));
        before.zip(after)
    }
}
