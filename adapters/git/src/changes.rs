//! Finds what has changed in a worktree, and writes the earlier versions of those files where they can be read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::failure::{Failure, Kind};
use crush_ports::worktrees::{ChangedPath, WorktreeChanges};

use crate::command::{Git, git};
use crate::origin::Origin;
use crate::snapshot::Snapshot;
use crate::{ignored, location};

/// The modes by which git marks an entry as missing, as a folder and as a submodule.
const MISSING: &str = "000000";
const FOLDER: &str = "040000";
const SUBMODULE: &str = "160000";

/// Compares the worktree `name` with the tree `since`, or else with the files that it started from.
pub(crate) fn find(repository: &Path, name: &str, since: Option<String>) -> Result<WorktreeChanges, Failure> {
    let top = location::find(repository, name);
    if !top.join(".git").is_file() {
        let failure = Failure::new(format!("there is no worktree {name}, so there is nothing to apply"));
        let hint = match git(repository, &["rev-parse", "--verify", &format!("refs/heads/crush/{name}")]) {
            Ok(_) => format!("its commits are on the branch crush/{name}, which `git merge` brings in"),
            Err(_) => "a worktree that holds no work is removed".to_owned(),
        };
        return Err(failure.hint(hint).of(Kind::NotFound));
    }
    let snapshot = Snapshot::of(&top)?;
    if let Some(nested) = snapshot.nested_repositories.first() {
        return Err(cannot_apply(nested));
    }
    // Git may have pruned a tree that no commit holds.
    let is_known = |tree: &String| {
        tree.bytes().all(|byte| byte.is_ascii_hexdigit()) && git(&top, &["cat-file", "-e", tree]).is_ok()
    };
    let base = match since.filter(is_known) {
        Some(tree) => tree,
        None => starting_point(repository, name, &snapshot)?,
    };

    let cannot_write = |error| Failure::new(format!("cannot make a temporary folder: {error}"));
    let copies = tempfile::tempdir().map_err(cannot_write)?;
    let earlier = copies.path().join("files");
    let mut paths: BTreeMap<PathBuf, ChangedPath> = BTreeMap::new();
    let mut earlier_files = Vec::new();
    let listing = ["diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none", &base, &snapshot.tree];
    // Each change is two entries: its modes, ids and status, and then its path.
    for [description, path] in Git::new(&top, &listing).entries()?.as_chunks().0 {
        let description = description.to_string_lossy();
        let modes: Vec<_> = description.trim_start_matches(':').split(' ').take(2).collect();
        let [before, after] = modes[..] else { continue };
        if modes.contains(&SUBMODULE) {
            return Err(cannot_apply(path));
        }
        if before == FOLDER && after == FOLDER {
            continue;
        }
        // A file that has become a folder, or the other way round, is listed twice.
        let changed =
            paths.entry(path.clone()).or_insert(ChangedPath { path: path.clone(), before: None, after: None });
        if before != MISSING {
            changed.before = Some(earlier.join(path));
        }
        if before != MISSING && before != FOLDER {
            earlier_files.push(path.clone());
        }
        if after != MISSING {
            changed.after = Some(top.join(path));
        }
    }
    create_what_the_setup_made(repository, &top, &Origin::read(repository, name), &mut paths);
    check_out(&top, &base, &earlier_files, &copies.path().join("index"), &earlier)?;
    Ok(WorktreeChanges {
        version: snapshot.tree,
        main_checkout: repository.to_owned(),
        paths: paths.into_values().collect(),
        left_out: ignored::changed_included(repository, &top)?,
        earlier_copies: Box::new(copies),
    })
}

/// The main checkout never had the files that the set-up command made. If the work has changed one, it is applied as a
/// new file, with the folders above it.
fn create_what_the_setup_made(
    repository: &Path,
    top: &Path,
    origin: &Origin,
    paths: &mut BTreeMap<PathBuf, ChangedPath>,
) {
    let (Some(before), Some(after)) = (&origin.before_setup, &origin.files) else { return };
    let listing = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", before, after];
    let is_missing = |path: &Path| repository.join(path).symlink_metadata().is_err();
    // If git has pruned the earlier commit, such a file shows as a conflict.
    for made in Git::new(top, &listing).entries().unwrap_or_default() {
        if !is_missing(&made) || paths.remove(&made).is_none_or(|changed| changed.after.is_none()) {
            continue;
        }
        for path in made.ancestors().take_while(|path| is_missing(path)) {
            let created = ChangedPath { path: path.to_owned(), before: None, after: Some(top.join(path)) };
            paths.insert(path.to_owned(), created);
        }
    }
}

/// The commit whose files the work started from. Commits that both checkouts have by now are no part of the work.
fn starting_point(repository: &Path, name: &str, snapshot: &Snapshot) -> Result<String, Failure> {
    let origin = Origin::read(repository, name);
    let shared = git(repository, &["merge-base", "HEAD", &snapshot.head]);
    let (Some(head), Some(base)) = (&origin.head, origin.base()) else { return shared };
    match shared {
        Ok(shared) if shared != *head && git(repository, &["merge-base", "--is-ancestor", head, &shared]).is_ok() => {
            Ok(shared)
        }
        _ => Ok(base.to_owned()),
    }
}

/// Writes these files of `tree` below `folder`, with the line endings and filters that a checkout would give them.
fn check_out(top: &Path, tree: &str, files: &[PathBuf], index: &Path, folder: &Path) -> Result<(), Failure> {
    if files.is_empty() {
        return Ok(());
    }
    Git::without_hooks(top, &["read-tree", tree]).index(index).text()?;
    let prefix = format!("--prefix={}/", folder.display());
    Git::without_hooks(top, &["checkout-index", &prefix, "-z", "--stdin"]).index(index).reading(files).text()?;
    Ok(())
}

fn cannot_apply(repository: &Path) -> Failure {
    Failure::new(format!(
        "the worktree's change to {} cannot be applied, since that is a repository",
        repository.display()
    ))
    .hint("move it out of the worktree, or merge the worktree's branch with git")
}
