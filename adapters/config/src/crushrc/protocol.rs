//! What Crush and the process that runs a crushrc send each other. Both ways it is JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crush_domain::worktree::in_main_checkout;
use serde::{Deserialize, Serialize};

use super::change::Change;
use crate::dirs::Dirs;
use crate::json::Object;
use crate::trust::{TrustFilter, fingerprint, record};

/// The argument with which the binary starts itself to run a crushrc.
pub const CRUSHRC_ROLE: &str = "--internal-crushrc";

/// How long a crushrc may run.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

/// What the child reads from its stdin.
#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub path: PathBuf,
    pub text: String,
    /// The part of the lower layers that a script can print, which is their choice of models.
    pub config: Object,
    /// The user's own crushrc has no policy, and may source any file. The field keeps its older name, because a
    /// running Crush may start a binary that has been upgraded since.
    #[serde(rename = "guard")]
    pub policy: Option<SourcingPolicy>,
}

/// What the child writes to its stdout, one on each line.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// A builtin was called. `origin` is the file and the line of the call.
    Changed {
        origin: String,
        changes: Vec<Change>,
    },
    /// The script sourced a file. `needs_trust` is set if the file is the project's.
    Sourced {
        path: PathBuf,
        needs_trust: bool,
    },
    Warning(String),
    /// The script ended with a status other than 0.
    EndedEarly(String),
    /// The script was stopped, because it tried to source this file, which is not trusted.
    Refused(PathBuf),
    /// The script has a mistake that stops loading.
    Failed(String),
}

/// Which of a project's files its crushrc may source.
#[derive(Serialize, Deserialize)]
pub(crate) struct SourcingPolicy {
    root: PathBuf,
    /// The fingerprints of the trusted files, as the project's record has them.
    hashes: BTreeMap<String, String>,
    trusts_all: bool,
}

impl SourcingPolicy {
    pub(crate) fn new(trust: &TrustFilter, dirs: &Dirs) -> Self {
        Self {
            root: in_main_checkout(dirs.root()),
            hashes: trust.record().files.clone(),
            trusts_all: trust.trusts_all(),
        }
    }

    /// Whether a file that is named as `path` and leads to `target` belongs to the project, and so needs trust.
    pub(super) fn covers(&self, path: &Path, target: &Path) -> bool {
        path.starts_with(&self.root) || target.starts_with(&self.root)
    }

    /// Whether such a file is trusted with the content `text`.
    pub(super) fn trusts(&self, path: &Path, target: &Path, text: &str) -> bool {
        self.trusts_all || self.hashes.get(&record::key(target)) == Some(&fingerprint::of_text(path, text))
    }
}
