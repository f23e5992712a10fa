//! The ignored files of a worktree: copying those that `.worktreeinclude` names, and noticing when any has changed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crush_domain::failure::Failure;
use crush_domain::session::Digest;

use crate::command::Git;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// Copies the files that match a pattern of the repository's `.worktreeinclude`, and that git ignores, to a worktree.
/// Returns whether any matched.
pub(crate) fn copy_included(repository: &Path, worktree: &Path) -> Result<bool, Failure> {
    let included = included_in(repository, repository)?;
    for path in &included {
        copy(&repository.join(path), worktree, path).map_err(|error| {
            Failure::new(format!("cannot copy {} to the worktree: {error}", path.display()))
                .hint(format!("make it readable, or take it out of {INCLUDE_FILE}"))
        })?;
    }
    Ok(!included.is_empty())
}

/// Returns the included files of a worktree that differ from those of the main checkout.
pub(crate) fn changed_included(repository: &Path, worktree: &Path) -> Result<Vec<PathBuf>, Failure> {
    let mut included = included_in(repository, worktree)?;
    let content = |file: PathBuf| if file.is_file() { fs::read(file).ok() } else { None };
    included.retain(|path| content(worktree.join(path)) != content(repository.join(path)));
    Ok(included)
}

/// Lists the ignored files of the checkout at `top` that match a pattern of the repository's `.worktreeinclude`.
fn included_in(repository: &Path, top: &Path) -> Result<Vec<PathBuf>, Failure> {
    let include_file = repository.join(INCLUDE_FILE);
    let Ok(patterns) = fs::read(&include_file) else { return Ok(Vec::new()) };
    if patterns.contains(&0) {
        let failure = Failure::new(format!("{INCLUDE_FILE} is not UTF-8 text, so git cannot read its patterns"));
        return Err(failure.hint("save it as UTF-8"));
    }
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-from", &include_file.to_string_lossy()];
    let mut matching = Git::new(top, &listing).entries()?;
    // Our own folder holds the sessions, and may hold other worktrees.
    matching.retain(|path| !path.starts_with(".crush"));
    if matching.is_empty() {
        return Ok(matching);
    }
    Git::new(top, &["check-ignore", "-z", "--stdin"]).reading(&matching).found_entries()
}

/// Copies a file or a link to `path` in the worktree, unless something is there or a link would lead out of it.
fn copy(source: &Path, worktree: &Path, path: &Path) -> io::Result<()> {
    let target = worktree.join(path);
    if target.symlink_metadata().is_ok() || path.ancestors().any(|above| worktree.join(above).is_symlink()) {
        return Ok(());
    }
    let kind = source.symlink_metadata()?.file_type();
    fs::create_dir_all(target.parent().unwrap_or(worktree))?;
    if kind.is_symlink() {
        crush_files::symlink(&fs::read_link(source)?, &target)?;
    } else if kind.is_file() {
        fs::copy(source, &target)?;
    }
    Ok(())
}

/// Returns a hash of the names, sizes and times of a checkout's ignored files, or `None` if it has none.
pub(crate) fn fingerprint(top: &Path) -> Result<Option<u64>, Failure> {
    let mut pending = Git::new(top, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).entries()?;
    if pending.is_empty() {
        return Ok(None);
    }
    let mut description = Vec::new();
    while let Some(path) = pending.pop() {
        let cannot_read = |error: io::Error| Failure::new(format!("cannot read {}: {error}", path.display()));
        let metadata = top.join(&path).symlink_metadata().map_err(cannot_read)?;
        // Git names a nested repository as a whole, and work may be done inside it.
        if metadata.is_dir() {
            pending.extend(children(top, &path).map_err(cannot_read)?);
        }
        description.extend(path.as_os_str().as_encoded_bytes());
        description.extend(format!("\0{} {:?}\0", metadata.len(), metadata.modified().ok()).bytes());
    }
    Ok(Some(Digest::of(&description).0))
}

fn children(top: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(top.join(folder))?.map(|entry| Ok(folder.join(entry?.file_name())));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
