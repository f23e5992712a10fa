//! Reads the state of git repositories. Nothing here writes to a repository.

pub(crate) mod head;
pub(crate) mod index;
pub(crate) mod objects;
mod state;

use std::path::Path;

use crush_domain::settings::Settings;
use crush_walk::Git;

/// Returns a runner for git in `folder`, with the session's environment.
pub(crate) fn in_folder(folder: &Path, settings: &Settings) -> Git {
    let env = settings.env.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    Git { folder: folder.to_owned(), env }
}

fn output(git: &Git, arguments: &[&str]) -> Option<Vec<u8>> {
    git.output(arguments, Vec::new(), &|| false)
}

fn text(git: &Git, arguments: &[&str]) -> Option<String> {
    Some(String::from_utf8_lossy(&output(git, arguments)?).trim().to_owned())
}
