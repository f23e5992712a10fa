//! Reads the state of git repositories. Nothing here writes to a repository.

pub(crate) mod head;
pub(crate) mod index;
pub(crate) mod objects;
mod state;

use std::path::{Path, PathBuf};

use crush_domain::settings::Settings;
use crush_files::Checkout;
use crush_walk::Git;

/// Returns a runner for git in `folder`, with the session's environment.
pub(crate) fn in_folder(folder: &Path, settings: &Settings) -> Git {
    let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    Git { folder: folder.to_owned(), env }
}

/// Returns the files whose entry in the index differs from `HEAD`, in the checkout that holds the workspace.
pub(crate) fn staged_files(settings: &Settings) -> Vec<PathBuf> {
    let Some(checkout) = Checkout::containing(&settings.cwd) else { return Vec::new() };
    let arguments = ["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"];
    let listing = output(&in_folder(&checkout.top, settings), &arguments).unwrap_or_default();
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| checkout.top.join(crush_files::path_of(name.to_vec()))).collect()
}

fn output(git: &Git, arguments: &[&str]) -> Option<Vec<u8>> {
    git.output(arguments, Vec::new(), &|| false)
}

fn text(git: &Git, arguments: &[&str]) -> Option<String> {
    Some(String::from_utf8_lossy(&output(git, arguments)?).trim().to_owned())
}
