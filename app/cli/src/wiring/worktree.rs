//! Moves a command into the git worktree that `--worktree` names, and out of it again. It also makes the worktrees of
//! races and sub-agents, which start from the files as they are.

use std::path::{Path, PathBuf};

use crush_config::Launch;
use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_git::{KeptWorktree, Snapshot, Worktree, off_thread};

use super::{config, storage};
use crate::args::{GlobalArgs, StartArgs};
use crate::output;

/// Opens the worktree, if the flags ask for one, and points `global` at the corresponding folder in it.
pub(crate) fn enter(
    global: &mut GlobalArgs,
    start: &StartArgs,
    warn: impl Fn(String),
) -> Result<Option<Worktree>, Failure> {
    let Some(name) = &start.worktree else { return Ok(None) };
    let name = name.clone().unwrap_or_else(random_name);
    let cwd = worktree::in_main_checkout(&config::working_directory(global)?);
    let worktree = open(&cwd, name, None, warn)?;
    global.cwd = Some(worktree.counterpart_of(&cwd)?);
    // A relative data directory still starts from the main checkout.
    global.data_dir = global.data_dir.as_ref().map(|data_dir| cwd.join(data_dir));
    Ok(Some(worktree))
}

/// Opens a worktree of the repository that holds `cwd`, which is a folder of the main checkout.
fn open(cwd: &Path, name: String, files: Option<&Snapshot>, warn: impl Fn(String)) -> Result<Worktree, Failure> {
    let repository = crush_git::find_repository(cwd)?;
    // This makes git ignore `.crush`, which it must do before a checkout is put there.
    storage::create_data_dir(&repository.join(".crush"), &repository)?;
    Worktree::open(repository, name, files, warn)
}

/// Removes the command's own worktree if it is unchanged, or tells the user where the work is. It also names the
/// `others` that the command's workspaces have kept. Close the workspaces first.
pub(crate) fn leave(own: Option<Worktree>, mut others: Vec<KeptWorktree>) {
    others.retain(|other| own.as_ref().is_none_or(|own| own.name() != other.name));
    if !others.is_empty() {
        let paths: Vec<_> = others.iter().map(|other| format!("  {}", other.path.display())).collect();
        output::note(&format!(
            "These worktrees hold work, and stay until you run `git worktree remove --force` on them:\n{}",
            paths.join("\n")
        ));
    }
    let Some(kept) = own.and_then(|own| own.close()) else { return };
    let branch = kept.branch.as_ref().map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
    output::note(&format!(
        "The work is in {}{branch}.\nGo on there with --worktree {}",
        kept.path.display(),
        kept.name
    ));
}

/// Removes a worktree in which no workspace could be opened, unless it holds work.
pub(super) async fn discard(worktree: Worktree) {
    // A worktree that cannot be checked or removed stays.
    let _ = off_thread(move || Ok(worktree.close())).await;
}

pub(super) fn random_name() -> String {
    uuid::Uuid::new_v4().to_string()[..8].to_owned()
}

/// The files of a workspace's checkout as they were at one moment, committed or not.
#[derive(Clone)]
pub(super) struct WorkingFiles {
    /// The workspace's folder in the main checkout.
    cwd: PathBuf,
    snapshot: Snapshot,
}

impl WorkingFiles {
    pub(super) async fn of(cwd: PathBuf) -> Result<Self, Failure> {
        off_thread(move || {
            let snapshot = Snapshot::of(&crush_git::find_repository(&cwd)?)?;
            Ok(Self { cwd: worktree::in_main_checkout(&cwd), snapshot })
        })
        .await
    }

    /// Makes a worktree that holds these files. It also returns what `launch` becomes for a workspace there.
    pub(super) async fn copy_to(self, name: String, launch: &Launch) -> Result<(Worktree, Launch), Failure> {
        let launch = launch.clone();
        off_thread(move || {
            let worktree = open(&self.cwd, name, Some(&self.snapshot), |warning| tracing::warn!("{warning}"))?;
            let data_dir = launch.data_dir.as_ref().map(|data_dir| launch.cwd.join(data_dir));
            let launch = Launch { cwd: worktree.counterpart_of(&self.cwd)?, data_dir, ..launch };
            Ok((worktree, launch))
        })
        .await
    }
}
