//! Writes a plan to disk. Each entry changes in one step, so an interruption leaves it old, new or absent.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::{ContentId, Move, Node, PathChange, Plan};
use crush_files::{Visibility, set_mode};

use super::checks::{concurrent_change_error, exists_without_links, lock_folder_of, with_path};
use crate::disk;
use crate::error::Error;

/// The name under which a link is made before it is renamed. The next try clears away one that a kill has left.
const TEMP_LINK_NAME: &str = ".crush-undo.tmp";

type ReadContent<'a> = &'a dyn Fn(ContentId) -> Result<Vec<u8>, Error>;

/// Makes the writes and moves of one plan.
pub(super) struct Writer<'a> {
    plan: &'a Plan,
    /// The modes of the folders that have been made writable.
    folder_modes: BTreeMap<&'a Path, u32>,
    /// The first name under which each file was restored, so that its hard links stay one file.
    first_names: HashMap<((u64, u64), Node), PathBuf>,
}

impl<'a> Writer<'a> {
    /// Makes the plan's folders writable. If a folder is not ours to change, the write in it fails later and names its
    /// path.
    pub(super) fn new(plan: &'a Plan) -> Self {
        let mut folder_modes = BTreeMap::new();
        for path in plan.writes.iter().flat_map(|write| write.path.ancestors().take(2)) {
            let Some(folder) = path.symlink_metadata().ok().filter(fs::Metadata::is_dir) else { continue };
            let mode = crush_files::mode(&folder);
            if mode & 0o700 == 0o700 || !exists_without_links(path) {
                continue;
            }
            let unlocked = set_mode(path, mode | 0o700);
            if unlocked.is_ok() {
                folder_modes.insert(path, mode);
            }
        }
        Self { plan, folder_modes, first_names: HashMap::new() }
    }

    pub(super) fn write_all(&mut self, read_content: ReadContent<'_>) -> Result<(), Error> {
        // Files in a folder that is about to move are restored where they are, and a move's target is cleared.
        let precedes_moves = |write: &&PathChange| {
            let is_within = |from: &Path| write.path != from && write.path.starts_with(from);
            self.plan.moves.iter().any(|Move { from, to }| write.path == *to || is_within(from))
        };
        let (early, late): (Vec<_>, Vec<_>) = self.plan.writes.iter().partition(precedes_moves);
        self.apply(&early, read_content)?;
        for Move { from, to } in &self.plan.moves {
            if let Some(parent) = to.parent() {
                with_path(to, fs::create_dir_all(parent))?;
            }
            let _lock = lock_folder_of(to)?;
            if to.symlink_metadata().is_ok() {
                return Err(concurrent_change_error(to));
            }
            with_path(to, fs::rename(from, to))?;
        }
        self.apply(&late, read_content)
    }

    /// Removes what must go, in reverse order so that a folder is emptied first, and then writes the rest.
    fn apply(&mut self, writes: &[&PathChange], read_content: ReadContent<'_>) -> Result<(), Error> {
        for write in writes.iter().rev() {
            let changes_kind = write.after == Node::Absent || write.before.is_folder() != write.after.is_folder();
            if changes_kind && exists_without_links(&write.path) {
                remove(write)?;
            }
        }
        for write in writes {
            if write.after.is_folder() {
                with_path(&write.path, fs::create_dir_all(&write.path))?;
            } else if let Some(id) = write.after.content() {
                self.replace(write, &read_content(id)?)?;
            }
        }
        Ok(())
    }

    /// Puts a file or a link in place of whatever is at the write's path.
    fn replace(&mut self, write: &PathChange, content: &[u8]) -> Result<(), Error> {
        let path = &write.path;
        let folder = path.parent().unwrap_or(path);
        with_path(path, fs::create_dir_all(folder))?;
        let Node::File { mode, .. } = write.after else {
            return put_link(write, |temp_file| crush_files::symlink(&crush_files::path_of(content.into()), temp_file));
        };
        let existing = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
        if let Some(existing) = &existing {
            let (inode, name_count) = crush_files::inode(path, existing);
            // A file tool wrote through all of the file's hard links, so the file is restored in place. A command may
            // have linked it to somebody else's file, so then it is replaced.
            // A program that is appending to the file would also be cut off by a replacement.
            let must_stay = if name_count > 1 { write.is_by_name } else { crush_files::is_open_for_writing(path) };
            if must_stay && !existing.permissions().readonly() {
                let _lock = lock_if_unchanged(write)?;
                with_path(path, crush_files::replace(path, content, Visibility::Normal))?;
                return with_path(path, set_mode(path, mode.into()));
            }
            let first_name = self.first_names.entry((inode, write.after)).or_insert_with(|| path.clone());
            if first_name != path {
                return put_link(write, |temp_file| fs::hard_link(&first_name, temp_file));
            }
        }
        let mut temp_file = with_path(path, crush_files::draft_in(folder, Visibility::OwnerOnly))?;
        if let Some(existing) = &existing {
            crush_files::keep_owner(temp_file.as_file(), existing);
            crush_files::keep_attributes(temp_file.as_file(), path);
        }
        with_path(path, temp_file.write_all(content))?;
        with_path(path, set_file_mode(temp_file.as_file(), mode))?;
        let _lock = lock_if_unchanged(write)?;
        with_path(path, temp_file.persist(path).map_err(io::Error::from))?;
        Ok(())
    }

    /// Gives the folders their planned modes, or after a failure their former ones. This comes last, since a folder's
    /// mode may forbid writing in it.
    pub(super) fn set_folder_modes(mut self, has_succeeded: bool) -> Result<(), Error> {
        if has_succeeded {
            for PathChange { path, after, .. } in &self.plan.writes {
                match after {
                    Node::Folder { mode } => self.folder_modes.insert(path, u32::from(*mode)),
                    _ => self.folder_modes.remove(path.as_path()),
                };
            }
        }
        for (path, mode) in self.folder_modes.into_iter().rev() {
            if exists_without_links(path) {
                with_path(path, set_mode(path, mode))?;
            }
        }
        Ok(())
    }
}

/// Locks the file's folder, and then checks that nobody has written the file since the plan was made.
fn lock_if_unchanged(write: &PathChange) -> Result<Option<fs::File>, Error> {
    let lock = lock_folder_of(&write.path)?;
    let now = disk::snapshot(&write.path).node;
    if [write.before, write.after, Node::Absent].contains(&now) {
        Ok(lock)
    } else {
        Err(concurrent_change_error(&write.path))
    }
}

fn remove(write: &PathChange) -> Result<(), Error> {
    if !write.before.is_folder() {
        let _lock = lock_if_unchanged(write)?;
        // Another program may have made the folder that the plan wants.
        if write.after.is_folder() && disk::snapshot(&write.path).node.is_folder() {
            return Ok(());
        }
        return with_path(&write.path, fs::remove_file(&write.path));
    }
    match fs::remove_dir(&write.path) {
        // Somebody has put a file there since the plan was made, so the folder stays.
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty && write.after == Node::Absent => Ok(()),
        outcome => with_path(&write.path, outcome),
    }
}

#[cfg(unix)]
fn set_file_mode(file: &fs::File, mode: u16) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode.into()))
}

#[cfg(windows)]
fn set_file_mode(file: &fs::File, mode: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

/// Has `make` create a link under a temporary name, and renames it to the write's path.
fn put_link(write: &PathChange, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
    let _lock = lock_if_unchanged(write)?;
    let temp_file = write.path.with_file_name(TEMP_LINK_NAME);
    let _ = fs::remove_file(&temp_file);
    with_path(&write.path, make(&temp_file))?;
    with_path(&write.path, fs::rename(&temp_file, &write.path))
}
