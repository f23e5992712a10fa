//! Where `--worktree` puts a checkout.

use std::path::{Path, PathBuf};

const FOLDER: [&str; 2] = [".crush", "worktrees"];
const MAX_NAME_BYTES: usize = 64;

pub fn folder(repository: &Path) -> PathBuf {
    FOLDER.iter().fold(repository.to_owned(), |path, name| path.join(name))
}

/// It becomes a folder's and a branch's.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let suits_git = name.starts_with(char::is_alphanumeric) && !name.contains("..") && !name.ends_with(".lock");
    (is_plain && suits_git && !name.ends_with('.') && name.len() <= MAX_NAME_BYTES)
        .then_some(())
        .ok_or_else(|| format!("a worktree's name is up to {MAX_NAME_BYTES} letters, digits, dots and hyphens"))
}

/// The top folder of the worktree that holds `path`, if one of ours does.
fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|top| top.parent().is_some_and(|folder| folder.ends_with(PathBuf::from_iter(FOLDER))))
}

pub fn name_of(path: &Path) -> Option<&str> {
    top_of(path)?.file_name()?.to_str()
}

/// The same place in the main checkout, whose sessions, trust and saved rules a worktree shares.
pub fn in_main_checkout(path: &Path) -> PathBuf {
    let moved = top_of(path).and_then(|top| {
        Some(top.ancestors().nth(FOLDER.len() + 1)?.iter().chain(path.strip_prefix(top).ok()?).collect())
    });
    moved.unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_in_a_worktree_moves() {
        for (path, moved) in [
            ("/r/.crush/worktrees/fix", "/r"),
            ("/r/.crush/worktrees/fix/app/crushrc", "/r/app/crushrc"),
            ("/r/.crush/worktrees", "/r/.crush/worktrees"),
            ("/r/worktrees/fix", "/r/worktrees/fix"),
        ] {
            assert_eq!(in_main_checkout(path.as_ref()).as_os_str(), moved);
        }
    }
}
