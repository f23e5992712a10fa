//! What the user has decided about a project. The record is kept outside the project, which must not be able to
//! declare itself trusted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_domain::failure::Failure;
use crush_domain::worktree;
use serde::{Deserialize, Serialize};

use super::fingerprint;
use crate::dirs::Dirs;
use crate::file;
use crate::json::Object;

const MAX_EARLIER_VERSIONS: usize = 8;

/// The content of a project's file in the user's data folder. The paths in it are made by [`key`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, expecting = "struct Record")]
pub(crate) struct ProjectRecord {
    /// The project's root, for a person who reads the file. Crush finds the record by its file name.
    project: String,
    /// The fingerprint that each file had when it was trusted.
    pub files: BTreeMap<String, String>,
    /// The fingerprints of each file's earlier trusted versions, newest first. Another branch may still have one.
    earlier: BTreeMap<String, Vec<String>>,
    /// The rules from "always allow". They are kept by workspace, since their paths are relative to it.
    pub allowed: BTreeMap<String, Vec<String>>,
    /// When the project's folder was made. It tells a new project at the same path from the one that had the rules.
    folder_created_at: Option<SystemTime>,
    /// Whatever a later version of Crush has added, so that saving does not lose it.
    #[serde(flatten)]
    rest: Object,
}

impl ProjectRecord {
    pub(crate) fn read(dirs: &Dirs) -> Result<Self, Failure> {
        let mut record: Self = file::read_json(&location(dirs))?;
        record.forget_rules_of_replaced_folder(dirs);
        record.trust_reverted_files();
        Ok(record)
    }

    /// Changes the record on disk, and returns the result.
    pub(crate) fn update(dirs: &Dirs, change: impl FnOnce(&mut Self)) -> Result<Self, Failure> {
        let mut updated = file::update_json(&location(dirs), |record: &mut Self| {
            record.project = key(dirs.root());
            record.forget_rules_of_replaced_folder(dirs);
            let before = record.files.clone();
            change(record);
            record.keep_replaced_versions(before);
        })?;
        updated.trust_reverted_files();
        Ok(updated)
    }

    /// Drops the "always allow" rules if the folder that they were given for has been removed and made anew.
    fn forget_rules_of_replaced_folder(&mut self, dirs: &Dirs) {
        let folder = worktree::in_main_checkout(dirs.root());
        // Some file systems do not record when a folder was made.
        let Ok(created_at) = folder.metadata().and_then(|metadata| metadata.created()) else { return };
        if self.folder_created_at.is_some_and(|recorded| recorded != created_at) {
            self.allowed.clear();
        }
        self.folder_created_at = Some(created_at);
    }

    /// Adds each fingerprint of `before` that has been replaced to the earlier versions. When a file's trust is
    /// revoked, that of its earlier versions ends too.
    fn keep_replaced_versions(&mut self, before: BTreeMap<String, String>) {
        for (path, old_hash) in before {
            let Some(new_hash) = self.files.get(&path) else {
                self.earlier.remove(&path);
                continue;
            };
            if *new_hash != old_hash {
                let versions = self.earlier.entry(path).or_default();
                versions.retain(|hash| hash != new_hash);
                versions.insert(0, old_hash);
                versions.truncate(MAX_EARLIER_VERSIONS);
            }
        }
    }

    /// Trusts each file that has gone back to a version which was trusted before. This is not saved.
    fn trust_reverted_files(&mut self) {
        for (path, versions) in &self.earlier {
            let present = fingerprint::of_file(Path::new(path));
            if versions.contains(&present)
                && let Some(hash) = self.files.get_mut(path)
            {
                *hash = present;
            }
        }
    }
}

/// The name of `path` in a record. A path in one of Crush's worktrees has the name of its counterpart in the main
/// checkout, so a file there is trusted if it has the same content.
pub(crate) fn key(path: &Path) -> String {
    worktree::in_main_checkout(path).to_string_lossy().into_owned()
}

/// The file that holds a project's record.
pub(crate) fn location(dirs: &Dirs) -> PathBuf {
    let name = fingerprint::of_path(&worktree::in_main_checkout(dirs.root()));
    dirs.data.join("crush-rs/projects").join(&name[..32]).with_extension("json")
}
