//! Decides where the database file lies, and moves, restores or creates it there.
//!
//! `git clean -fdx` and `git stash --all` empty the data directory. So in a git checkout the database lies in the git
//! directory, and `crush.db` in the data directory is a symbolic link by which Go Crush finds it. SQLite resolves the
//! link before it names its write-ahead log, so both programs share one log.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_files::Checkout;
use diesel::SqliteConnection;

use super::backup::Backup;
use super::error::Error;
use super::file_id::{FileId, is_only_link, is_same_file};
use super::transfer::{self, MergeOutcome};
use super::{connect, migrations};
use crate::data_dir::create_data_dir;
use crate::values;

/// The name of the database in a data directory.
pub const DATABASE_FILE: &str = "crush.db";

/// This file explains our folder in the git directory. It also shows that the folder is still the one in which the
/// database was put.
const README: &str = "README";
const README_TEXT: &str = "crush-rs keeps this project's sessions here, where `git clean` does not remove them.\n";

/// Returns the file that holds a data directory's sessions, which may not exist. Nothing on disk is changed.
pub fn database_file(data_dir: &Path) -> PathBuf {
    let data_dir_file = data_dir.join(DATABASE_FILE);
    if let Some(target) = resolve_link(&data_dir_file) {
        return target;
    }
    let in_git = crush_files::folder_in_git(data_dir).map(|folder| folder.join(DATABASE_FILE));
    in_git.filter(|file| file.is_file()).unwrap_or(data_dir_file)
}

/// Tells whether opening the store would find sessions, as opposed to creating a database.
pub fn has_database(data_dir: &Path, workspace: &Path, state_dir: &Path) -> bool {
    let is_missing = matches!(database_file(data_dir).try_exists(), Ok(false));
    !is_missing || Location::new(data_dir, workspace, Some(state_dir)).backup_to_restore().is_some()
}

/// Returns the file to which a symbolic link leads, or `None` if `link` is not a link or leads nowhere.
fn resolve_link(link: &Path) -> Option<PathBuf> {
    if link.is_symlink() { crush_files::canonical(link).ok() } else { None }
}

/// The folders that decide where a project's database lies.
pub(super) struct Location {
    data_dir: PathBuf,
    workspace: PathBuf,
    /// This is `None` for a database that stays in its folder and has no backup, such as the target of a copy.
    state_dir: Option<PathBuf>,
}

/// A database file that is ready to be opened.
pub(super) struct PreparedFile {
    pub file: PathBuf,
    /// The lock on its folder keeps other processes from moving the file before it is open.
    lock: Option<File>,
}

impl PreparedFile {
    fn unlocked(file: PathBuf) -> Self {
        Self { file, lock: None }
    }
}

impl Location {
    pub(super) fn new(data_dir: &Path, workspace: &Path, state_dir: Option<&Path>) -> Self {
        Self {
            data_dir: crush_files::resolve(data_dir).unwrap_or_else(|_| data_dir.to_owned()),
            workspace: workspace.to_owned(),
            state_dir: state_dir.map(Path::to_owned),
        }
    }

    pub(super) fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Returns the path of `crush.db` in the data directory, which is either the database or a link to it.
    pub(super) fn data_dir_file(&self) -> PathBuf {
        self.data_dir.join(DATABASE_FILE)
    }

    pub(super) fn is_link_missing(&self) -> bool {
        self.data_dir_file().symlink_metadata().is_err()
    }

    pub(super) fn project_exists(&self) -> bool {
        self.data_dir.parent().is_none_or(Path::is_dir)
    }

    /// Finds the database, after moving, restoring or creating it if that is needed.
    pub(super) fn prepare(&self) -> Result<PreparedFile, Error> {
        let mut prepared = self.locate()?;
        let file = &prepared.file;
        if let Some(backup) = self.backup()
            && backup.was_rewritten_as(file)
        {
            if prepared.lock.is_none() {
                prepared.lock = crush_files::lock_folder(file.parent().unwrap_or(file))?;
            }
            // Another process may have restored the database while we waited for the lock.
            if backup.was_rewritten_as(file) {
                restore_rewritten(file, &backup)?;
            }
        }
        Ok(prepared)
    }

    /// Uses the database as it is if it is already in the right place, and sets it up otherwise.
    fn locate(&self) -> Result<PreparedFile, Error> {
        let data_dir_file = self.data_dir_file();
        if let Some(file) = resolve_link(&data_dir_file) {
            return Ok(PreparedFile::unlocked(file));
        }
        let git_folder = self.git_folder();
        let is_users_link = data_dir_file.is_symlink() && !self.has_our_link();
        if is_users_link || (git_folder.is_none() && data_dir_file.is_file()) {
            return Ok(PreparedFile::unlocked(data_dir_file));
        }
        let existing = database_file(&self.data_dir);
        let outcome = self.set_up(git_folder.as_deref());
        // A database on a read-only disk cannot be moved, but it can still be read where it is.
        if outcome.is_err() && existing.is_file() {
            return Ok(PreparedFile::unlocked(existing));
        }
        outcome
    }

    /// Moves the database to `git_folder` if there is one, and restores or creates it if it does not exist.
    fn set_up(&self, git_folder: Option<&Path>) -> Result<PreparedFile, Error> {
        if git_folder.is_some() || !self.data_dir.is_dir() {
            create_data_dir(&self.data_dir, &self.workspace)?;
        }
        let lock = crush_files::lock_folder(&self.data_dir)?;
        // Another process may have done all this while we waited for the lock.
        if let Some(file) = resolve_link(&self.data_dir_file()) {
            return Ok(PreparedFile { file, lock });
        }
        let backup = self.backup_to_restore();
        let file = match git_folder {
            Some(folder) => self.move_to_git_folder(folder)?,
            None => self.data_dir_file(),
        };
        if !file.is_file() {
            create_database(&file, backup.as_ref())?;
        }
        Ok(PreparedFile { file, lock })
    }

    /// Tries to put the database in `folder`, and returns the file to use. That is still the one in the data directory
    /// if no link could be made, as when another program has the database open.
    fn move_to_git_folder(&self, folder: &Path) -> Result<PathBuf, Error> {
        let target = folder.join(DATABASE_FILE);
        if let Err(error) = self.link_to(&target) {
            tracing::debug!(?error, "could not link the database");
        }
        if !target.is_file() && !self.has_link_to(&target) {
            return Ok(self.data_dir_file());
        }
        crush_files::create_private_dir(folder)?;
        fs::write(folder.join(README), README_TEXT)?;
        Ok(target)
    }

    /// Makes `crush.db` a link to `target`. If `crush.db` is a database, `target` first gets its sessions.
    fn link_to(&self, target: &Path) -> Result<(), Error> {
        let data_dir_file = self.data_dir_file();
        let folder = target.parent().unwrap_or(target);
        let new_link = data_dir_file.with_extension("db-link");
        // A process that was killed at this point may have left its link behind.
        let _ = fs::remove_file(&new_link);
        crush_files::create_private_dir(folder.parent().unwrap_or(folder))?;
        crush_files::symlink(&self.link_text(target), &new_link)?;

        let outcome = replace_with_link(&data_dir_file, &new_link, target);
        if outcome.is_err() {
            fs::remove_file(&new_link)?;
            // One file under two names would get two logs, which corrupts it.
            if is_same_file(&data_dir_file, target) {
                fs::remove_file(target)?;
            }
        }
        outcome
    }

    /// Returns what a link to `target` should hold. The path is relative where it can be, so that the link survives a
    /// move or a copy of the project.
    fn link_text(&self, target: &Path) -> PathBuf {
        if let Some(checkout) = Checkout::containing(&self.data_dir)
            && let Ok(from) = self.data_dir.strip_prefix(&checkout.top)
            && let Ok(to) = target.strip_prefix(&checkout.top)
        {
            let up_to_top: PathBuf = from.iter().map(|_| "..").collect();
            return up_to_top.join(to);
        }
        target.to_owned()
    }

    /// Makes the link to `file` again, after git has removed it.
    pub(super) fn repair_link(&self, file: &Path) -> io::Result<()> {
        create_data_dir(&self.data_dir, &self.workspace)?;
        crush_files::symlink(&self.link_text(file), &self.data_dir_file())
    }

    /// Tells whether the user has stashed something since `time`, and has not emptied the stash again.
    pub(super) fn was_stashed_since(&self, time: SystemTime) -> bool {
        let Some(checkout) = Checkout::containing(&self.data_dir) else { return false };
        checkout.stash_log().metadata().and_then(|log| log.modified()).is_ok_and(|modified| modified >= time)
    }

    pub(super) fn update_backup(&self, file: &Path) {
        let Some(backup) = self.backup() else { return };
        if let Err(error) = backup.update(file) {
            tracing::debug!(%error, "could not link the database into the state folder");
        }
    }

    fn backup(&self) -> Option<Backup> {
        Backup::of(&self.data_dir, self.state_dir.as_ref()?)
    }

    /// Returns the backup if the database seems to have been lost by accident: either with the git directory, or by a
    /// `git clean` before it could be moved there.
    ///
    /// A user who removes only the link's target, or `.crush` outside git, wants to start afresh.
    fn backup_to_restore(&self) -> Option<Backup> {
        let backup = self.backup().filter(Backup::exists)?;
        let is_accident = if self.has_our_link() {
            let target = self.data_dir.join(self.data_dir_file().read_link().ok()?);
            !target.with_file_name(README).exists()
        } else {
            is_only_link(backup.path()) && crush_files::folder_in_git(&self.data_dir).is_some()
        };
        is_accident.then_some(backup)
    }

    /// Tells whether `crush.db` is a link into our folder in a git directory, as opposed to one that the user made.
    fn has_our_link(&self) -> bool {
        let Ok(target) = self.data_dir_file().read_link() else { return false };
        target.iter().any(|name| name == crush_files::GIT_SUBFOLDER)
    }

    fn has_link_to(&self, target: &Path) -> bool {
        self.data_dir_file().read_link().is_ok_and(|text| text == self.link_text(target))
    }

    /// Returns our folder in the git directory, if the database belongs there.
    ///
    /// A data directory on a disk of its own, such as a container's volume, was put there to hold the database.
    fn git_folder(&self) -> Option<PathBuf> {
        // A database that has no state folder stays in its data directory.
        self.state_dir.as_ref()?;
        let folder = crush_files::folder_in_git(&self.data_dir)?;
        if device_of(&folder) == device_of(&self.data_dir) { Some(folder) } else { None }
    }
}

/// Returns the disk on which `path` lies, or would lie if it were created.
fn device_of(path: &Path) -> Option<u64> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
    Some(FileId::of(existing)?.device)
}

/// Moves a database that another program has rewritten aside, and puts the backup in its place.
fn restore_rewritten(file: &Path, backup: &Backup) -> io::Result<()> {
    let kept = file.with_file_name(format!("rewritten-{}.db", values::now()));
    fs::rename(file, &kept)?;
    // There is no log unless a process has the database open or was killed.
    let _ = fs::rename(file.with_extension("db-wal"), kept.with_extension("db-wal"));
    create_database(file, Some(backup))?;
    tracing::warn!(kept = %kept.display(), "another program rewrote the database, so it was restored");
    Ok(())
}

/// Creates `file` from the backup if there is one, and empty otherwise.
fn create_database(file: &Path, backup: Option<&Backup>) -> io::Result<()> {
    // A link that leads nowhere may have the name, and a removed database may have left its log.
    for leftover in [file.to_owned(), file.with_extension("db-wal"), file.with_extension("db-shm")] {
        let _ = fs::remove_file(leftover);
    }
    if let Some(backup) = backup {
        return backup.restore(file);
    }
    crush_files::no_follow_options(0o600).write(true).create_new(true).open(file)?;
    Ok(())
}

/// Moves the sessions in `source` to `target`, and then renames `new_link` to take the place of `source`.
fn replace_with_link(source: &Path, new_link: &Path, target: &Path) -> Result<(), Error> {
    let exclusive_connection = move_sessions(source, target)?;
    // The connection keeps other processes out until the rename is done, but Windows cannot replace an open file.
    if cfg!(windows) {
        drop(exclusive_connection);
    }
    fs::rename(new_link, source)?;
    Ok(())
}

/// Gives `target` the sessions of the database at `source`, if there is one. This fails while any process has `source`
/// open. The connection that is returned keeps other processes out of it.
fn move_sessions(source: &Path, target: &Path) -> Result<Option<SqliteConnection>, Error> {
    if !source.is_file() {
        return Ok(None);
    }
    let mut exclusive = connect::exclusive(source)?;
    if !target.exists() {
        crush_files::create_private_dir(target.parent().unwrap_or(target))?;
        fs::hard_link(source, target)?;
    } else if !is_same_file(source, target) {
        // Go Crush made a new database while the link was missing.
        migrations::run(&mut exclusive)?;
        let outcome = transfer::merge(&mut exclusive, &mut connect::read_write(target)?)?;
        if outcome == MergeOutcome::Diverged {
            let kept = target.with_file_name(format!("diverged-{}.db", values::now()));
            fs::hard_link(source, &kept)?;
            tracing::warn!(kept = %kept.display(), "a session went on in two databases, so the other one was kept");
        }
    }
    Ok(Some(exclusive))
}
