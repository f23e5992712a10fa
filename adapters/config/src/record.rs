//! What the user has decided about a project. It is kept outside the project, which must not vouch for itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::dirs::Dirs;
use crate::json::Object;
use crate::{file, trust};

const MAX_EARLIER_VERSIONS: usize = 8;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, expecting = "struct Record")]
pub(crate) struct ProjectRecord {
    /// For a person who reads the file. The file's name is what identifies the project.
    pub project: String,
    /// The hash that each file had when it was trusted.
    pub files: BTreeMap<String, String>,
    /// The hashes of each file's versions that were trusted before, newest first. Another branch may still have one.
    earlier: BTreeMap<String, Vec<String>>,
    /// Rules from "always allow", by workspace, since their paths are relative to it.
    pub allowed: BTreeMap<String, Vec<String>>,
    /// Whatever a later version has added.
    #[serde(flatten)]
    rest: Object,
}

impl ProjectRecord {
    pub(crate) fn read(dirs: &Dirs) -> Result<Self, Failure> {
        file::read_json(&location(dirs)).map(Self::with_present_versions)
    }

    pub(crate) fn update(dirs: &Dirs, change: impl FnOnce(&mut Self)) -> Result<Self, Failure> {
        let updated = file::update_json(&location(dirs), |record: &mut Self| {
            record.project = key(dirs.root());
            let before = record.files.clone();
            change(record);
            record.keep_replaced_versions(before);
        });
        updated.map(Self::with_present_versions)
    }

    /// When a file's trust is revoked, that of its earlier versions ends too.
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

    /// Trusts each file that has gone back to a version which was trusted before.
    fn with_present_versions(mut self) -> Self {
        for (path, versions) in &self.earlier {
            let present = trust::fingerprint(Path::new(path));
            if versions.contains(&present)
                && let Some(hash) = self.files.get_mut(path)
            {
                *hash = present;
            }
        }
        self
    }
}

/// A file in one of our worktrees is trusted if it is the same as the trusted one in the main checkout.
pub(crate) fn key(path: &Path) -> String {
    worktree::in_main_checkout(path).to_string_lossy().into_owned()
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn location(dirs: &Dirs) -> PathBuf {
    let name = hash(worktree::in_main_checkout(dirs.root()).as_os_str().as_encoded_bytes());
    dirs.data.join("crush-rs/projects").join(&name[..32]).with_extension("json")
}
