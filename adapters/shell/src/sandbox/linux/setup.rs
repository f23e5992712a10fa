//! The keeper's report on the sandbox that it has built. It travels as JSON, to the backend and on to each command.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SandboxSetup {
    /// The id, as seen from outside, of the first process inside. Commands join that process's namespaces.
    pub(super) pid: i32,
    /// The mounts that commands may write, and that vanish with the sandbox.
    pub(super) private: Vec<PathBuf>,
    /// Those of the private mounts that are overlays on caches.
    pub(super) shadowed: Vec<PathBuf>,
}
