//! Moves a command into the git worktree that `--worktree` names, and out of it again.

use crush_domain::failure::Failure;
use crush_domain::worktree;
use crush_git::Worktree;

use super::{config, storage};
use crate::args::{GlobalArgs, StartArgs};
use crate::output;

/// Opens the worktree, if the flags ask for one, and points `global` at the corresponding folder in it.
pub(crate) fn enter(global: &mut GlobalArgs, start: &StartArgs) -> Result<Option<Worktree>, Failure> {
    let Some(name) = &start.worktree else { return Ok(None) };
    let name = name.clone().unwrap_or_else(random_name);
    let cwd = worktree::in_main_checkout(&config::working_directory(global)?);
    let repository = crush_git::find_repository(&cwd)?;
    // This makes git ignore `.crush`, which it must do before a checkout is put there.
    storage::create_data_dir(&repository.join(".crush"), &repository)?;
    let worktree = Worktree::open(repository, name, output::warn)?;
    global.cwd = Some(worktree.counterpart_of(&cwd));
    // A relative data directory still starts from the main checkout.
    global.data_dir = global.data_dir.as_ref().map(|data_dir| cwd.join(data_dir));
    Ok(Some(worktree))
}

/// Removes the worktree if it is unchanged, or tells the user where the work is. Close the workspace first.
pub(crate) fn leave(worktree: Worktree) {
    let Some(kept) = worktree.close() else { return };
    let branch = kept.branch.map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
    output::note(&format!(
        "The work is in {}{branch}.\nGo on there with --worktree {}",
        kept.path.display(),
        kept.name
    ));
}

fn random_name() -> String {
    uuid::Uuid::new_v4().to_string()[..8].to_owned()
}
