//! The paths at which `--worktree` puts a git worktree.
//!
//! A worktree lies beside the repository, in `app.crush-worktrees/NAME`, where `git clean` and a search and replace
//! over the project do not reach it. Where that folder cannot be used, it lies inside, in `app/.crush/worktrees/NAME`.

use std::path::{Path, PathBuf};

const INSIDE: [&str; 2] = [".crush", "worktrees"];
const BESIDE_EXTENSION: &str = "crush-worktrees";
const MAX_NAME_BYTES: usize = 64;

/// The folder in the repository that has an entry for each worktree: the worktree itself, or a link to it.
pub fn folder_inside(repository: &Path) -> PathBuf {
    repository.join(PathBuf::from_iter(INSIDE))
}

/// The folder next to the repository in which its worktrees are normally made.
pub fn folder_beside(repository: &Path) -> PathBuf {
    repository.with_added_extension(BESIDE_EXTENSION)
}

/// Checks that a worktree's name can be used both for a folder and for a git branch.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let suits_git = name.starts_with(char::is_alphanumeric) && !name.contains("..") && !name.ends_with(".lock");
    if !is_plain || !suits_git || name.ends_with('.') || name.len() > MAX_NAME_BYTES {
        return Err(format!("a worktree's name is up to {MAX_NAME_BYTES} letters, digits, dots and hyphens"));
    }
    Ok(())
}

/// The repository whose worktrees `folder` holds, if it is such a folder.
fn repository_of(folder: &Path) -> Option<PathBuf> {
    if folder.extension().is_some_and(|extension| extension == BESIDE_EXTENSION) {
        return Some(folder.with_file_name(folder.file_stem()?));
    }
    if folder.ends_with(PathBuf::from_iter(INSIDE)) {
        return folder.ancestors().nth(INSIDE.len()).map(Path::to_owned);
    }
    None
}

/// The top folder of the worktree that holds `path`, and its repository. Returns `None` unless Crush made the worktree.
fn containing(path: &Path) -> Option<(&Path, PathBuf)> {
    path.ancestors().find_map(|top| Some((top, repository_of(top.parent()?)?)))
}

/// The top folder of the worktree that holds `path`, if Crush made it.
pub fn top_of(path: &Path) -> Option<&Path> {
    let (top, _) = containing(path)?;
    Some(top)
}

/// The name of the worktree that holds `path`, if Crush made it.
pub fn name_of(path: &Path) -> Option<&str> {
    top_of(path)?.file_name()?.to_str()
}

/// Maps a path in a worktree to the same path in the main checkout, whose sessions, trust and saved rules the worktree
/// shares. Any other path is returned unchanged.
pub fn in_main_checkout(path: &Path) -> PathBuf {
    let Some((top, repository)) = containing(path) else { return path.to_owned() };
    repository.iter().chain(path.iter().skip(top.iter().count())).collect()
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
            ("/r.js.crush-worktrees/fix/app", "/r.js/app"),
            ("/r.crush-worktrees", "/r.crush-worktrees"),
            ("/r/worktrees/fix", "/r/worktrees/fix"),
        ] {
            assert_eq!(in_main_checkout(path.as_ref()).as_os_str(), moved);
        }
    }
}
