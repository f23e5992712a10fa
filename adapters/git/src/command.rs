//! Runs the `git` program.

use std::path::Path;
use std::process::{Command, Stdio};

use crush_domain::failure::Failure;

/// Git sets these inside a hook. If they were passed on, the command would act on another checkout.
pub(crate) const HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Runs git in `folder` and returns its output without trailing white space. This function blocks.
pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    let mut command = Command::new("git");
    // A repository's config can name any program as its file monitor.
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder).stdin(Stdio::null());
    for name in HOOK_VARIABLES {
        command.env_remove(name);
    }
    let output = command.output().map_err(|error| Failure::new(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        return Err(Failure::new(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim_end())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}
