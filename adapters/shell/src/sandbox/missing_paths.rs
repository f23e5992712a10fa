//! Guards the files that a command must not create, such as our config. A mount can protect only a file that exists,
//! so the missing ones are noted before a command runs, and any that it creates are renamed afterwards.

use std::fs;
use std::path::{Path, PathBuf};

use super::confine::Sandbox;

const MAX_BLOCKED_COPIES: usize = 1000;

/// The guarded paths that did not exist when a command started.
pub(crate) struct MissingPaths(Vec<PathBuf>);

impl MissingPaths {
    /// Looks for the paths now. There are none for a command that runs without a sandbox.
    pub(crate) fn find(sandbox: Option<&Sandbox>) -> Self {
        let Some(sandbox) = sandbox else { return Self(Vec::new()) };
        Self(sandbox.guarded_paths().filter(|path| !exists(path)).cloned().collect())
    }

    /// Renames whatever has appeared at those paths, so that it has no effect. Returns a note for the model on each.
    pub(crate) fn rename_created(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for path in &self.0 {
            if !exists(path) {
                continue;
            }
            let new_path = unused_name(path).unwrap_or_default();
            let outcome = match fs::rename(path, &new_path) {
                Ok(()) => format!("it is now {}", new_path.display()),
                Err(error) => format!("it could not be renamed: {error}"),
            };
            notes.push(format!("(The sandbox does not let commands make {}; {outcome}.)", path.display()));
        }
        notes
    }
}

fn unused_name(path: &Path) -> Option<PathBuf> {
    (1..=MAX_BLOCKED_COPIES)
        .map(|number| path.with_added_extension(format!("blocked-{number}")))
        .find(|name| !exists(name))
}

/// Whether anything is at the path, even a link that leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
