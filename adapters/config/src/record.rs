//! What the user has decided about a project. It is kept outside the project, which must not vouch for itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::worktree;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::file;
use crate::json::Object;
use crate::places::Places;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// For a person who reads the file. The file's name is what identifies the project.
    pub project: String,
    /// The hash that each file had when it was trusted.
    pub files: BTreeMap<String, String>,
    /// Rules from "always allow", by workspace, since their paths are relative to it.
    pub allowed: BTreeMap<String, Vec<String>>,
    /// Whatever a later version has added.
    #[serde(flatten)]
    rest: Object,
}

impl Record {
    pub(crate) fn read(places: &Places) -> Result<Self, Failure> {
        file::read_json(&location(places))
    }

    pub(crate) fn update(places: &Places, change: impl FnOnce(&mut Self)) -> Result<Self, Failure> {
        file::update_json(&location(places), |record: &mut Self| {
            record.project = key(places.root());
            change(record);
        })
    }
}

/// A file in one of our worktrees is trusted if it is the same as the trusted one in the main checkout.
pub(crate) fn key(path: &Path) -> String {
    worktree::in_main_checkout(path).to_string_lossy().into_owned()
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn location(places: &Places) -> PathBuf {
    let name = hash(worktree::in_main_checkout(places.root()).as_os_str().as_encoded_bytes());
    places.data.join("crush-rs/projects").join(&name[..32]).with_extension("json")
}
