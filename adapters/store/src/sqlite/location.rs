//! Where the database lies.
//!
//! `git clean -fdx` and `git stash --all` empty the data directory. So in a git checkout the database lies in the git
//! directory, and `crush.db` in the data directory is a symbolic link by which Go Crush finds it. SQLite resolves the
//! link before it names its log, so both programs share one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crush_files::Checkout;

use super::backup::Backup;
use super::{DATABASE_FILE, Error, connect, is_same_file, migrations, transfer};

/// This file also shows that the folder is still the one in which the database was put.
const README: &str = "README";
const README_TEXT: &str = "crush-rs keeps this project's sessions here, where `git clean` does not remove them.\n";

/// The file that holds a data directory's sessions, which may not exist. Nothing is changed.
pub fn database_file(data_dir: &Path) -> PathBuf {
    let named = data_dir.join(DATABASE_FILE);
    if let Some(target) = link_target(&named) {
        return target;
    }
    let in_git = crush_files::folder_in_git(data_dir).map(|folder| folder.join(DATABASE_FILE));
    in_git.filter(|file| file.is_file()).unwrap_or(named)
}

/// Whether opening the store would find sessions, as opposed to creating a database.
pub fn has_database(data_dir: &Path, workspace: &Path, state_dir: &Path) -> bool {
    let is_missing = matches!(database_file(data_dir).try_exists(), Ok(false));
    !is_missing || Location::new(data_dir, workspace, Some(state_dir)).backup_to_restore().is_some()
}

fn link_target(link: &Path) -> Option<PathBuf> {
    if link.is_symlink() { crush_files::canonical(link).ok() } else { None }
}

pub(super) struct Location {
    data_dir: PathBuf,
    pub workspace: PathBuf,
    /// `None` for a database that stays in its folder and has no backup, such as the target of a copy.
    state_dir: Option<PathBuf>,
}

/// A database that is ready to be opened. The lock keeps other processes from moving it until it is.
pub(super) struct Prepared {
    pub file: PathBuf,
    lock: Option<File>,
}

impl Location {
    pub(super) fn new(data_dir: &Path, workspace: &Path, state_dir: Option<&Path>) -> Self {
        Self {
            data_dir: crush_files::resolve(data_dir).unwrap_or_else(|_| data_dir.to_owned()),
            workspace: workspace.to_owned(),
            state_dir: state_dir.map(Path::to_owned),
        }
    }

    pub(super) fn named(&self) -> PathBuf {
        self.data_dir.join(DATABASE_FILE)
    }

    pub(super) fn project_exists(&self) -> bool {
        self.data_dir.parent().is_none_or(Path::is_dir)
    }

    /// Finds the database, after moving, restoring or creating it if that is needed.
    pub(super) fn prepare(&self) -> Result<Prepared, Error> {
        let mut prepared = self.locate()?;
        let file = &prepared.file;
        let Some(backup) = self.backup().filter(|backup| backup.was_rewritten_as(file)) else { return Ok(prepared) };
        if prepared.lock.is_none() {
            prepared.lock = crush_files::lock_folder(file.parent().unwrap_or(file))?;
        }
        // Another process may have restored it while we waited for the lock.
        if backup.was_rewritten_as(file) {
            let kept = file.with_file_name(format!("rewritten-{}.db", crate::now()));
            fs::rename(file, &kept)?;
            // There is no log unless a process has the database open or was killed.
            let _ = fs::rename(file.with_extension("db-wal"), kept.with_extension("db-wal"));
            create(file, Some(backup))?;
            tracing::warn!(kept = %kept.display(), "another program rewrote the database, so it was restored");
        }
        Ok(prepared)
    }

    fn locate(&self) -> Result<Prepared, Error> {
        let named = self.named();
        if let Some(file) = link_target(&named) {
            return Ok(Prepared { file, lock: None });
        }
        let in_git = self.folder_in_git();
        let is_users_link = named.is_symlink() && !self.has_our_link();
        if is_users_link || (in_git.is_none() && named.is_file()) {
            return Ok(Prepared { file: named, lock: None });
        }
        let existing = database_file(&self.data_dir);
        match self.arrange(in_git) {
            // A database on a read-only disk can still be read where it is.
            Err(_) if existing.is_file() => Ok(Prepared { file: existing, lock: None }),
            arranged => arranged,
        }
    }

    fn arrange(&self, in_git: Option<PathBuf>) -> Result<Prepared, Error> {
        if in_git.is_some() || !self.data_dir.is_dir() {
            crate::create_data_dir(&self.data_dir, &self.workspace)?;
        }
        let lock = crush_files::lock_folder(&self.data_dir)?;
        // Another process may have done all this while we waited for the lock.
        if let Some(file) = link_target(&self.named()) {
            return Ok(Prepared { file, lock });
        }
        let backup = self.backup_to_restore();
        let mut file = self.named();
        if let Some(folder) = in_git {
            let target = folder.join(DATABASE_FILE);
            if let Err(error) = self.link_to(&target) {
                tracing::debug!(?error, "could not link the database");
            }
            if target.is_file() || self.named().read_link().is_ok_and(|link| link == self.link_text(&target)) {
                crush_files::create_private_dir(&folder)?;
                fs::write(folder.join(README), README_TEXT)?;
                file = target;
            }
        }
        if !file.is_file() {
            create(&file, backup)?;
        }
        Ok(Prepared { file, lock })
    }

    /// Makes `crush.db` a link to `target`, which first gets the sessions of any database that has that name.
    fn link_to(&self, target: &Path) -> Result<(), Error> {
        let named = self.named();
        let folder = target.parent().unwrap_or(target);
        let link = named.with_extension("db-link");
        // A killed process may have left one.
        let _ = fs::remove_file(&link);
        crush_files::create_private_dir(folder.parent().unwrap_or(folder))?;
        crush_files::symlink(&self.link_text(target), &link)?;
        let linked = take_over(&named, target).and_then(|exclusive| {
            // Windows cannot replace a file that is open.
            if cfg!(windows) {
                drop(exclusive);
            }
            Ok(fs::rename(&link, &named)?)
        });
        if linked.is_err() {
            fs::remove_file(&link)?;
            // One file under two names would get two logs, which corrupts it.
            if is_same_file(&named, target) {
                fs::remove_file(target)?;
            }
        }
        linked
    }

    /// The link is relative where it can be, so that it survives a move or a copy of the project.
    fn link_text(&self, target: &Path) -> PathBuf {
        let Some(checkout) = Checkout::containing(&self.data_dir) else { return target.to_owned() };
        match (self.data_dir.strip_prefix(&checkout.top), target.strip_prefix(&checkout.top)) {
            (Ok(from), Ok(to)) => from.iter().map(|_| Path::new("..")).chain([to]).collect(),
            _ => target.to_owned(),
        }
    }

    /// Makes the link again if git has removed it.
    pub(super) fn repair_link(&self, file: &Path) -> io::Result<()> {
        crate::create_data_dir(&self.data_dir, &self.workspace)?;
        crush_files::symlink(&self.link_text(file), &self.named())
    }

    /// Whether the user has stashed something since `time`, and has not emptied the stash again.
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

    /// The backup is used when the database went with the git directory, or by a `git clean` before it could be moved
    /// there. A user who removes only the link's target, or `.crush` outside git, wants to start afresh.
    fn backup_to_restore(&self) -> Option<Backup> {
        let backup = self.backup().filter(Backup::exists)?;
        let is_accident = if self.has_our_link() {
            let target = self.data_dir.join(self.named().read_link().ok()?);
            !target.with_file_name(README).exists()
        } else {
            backup.is_last_copy() && crush_files::folder_in_git(&self.data_dir).is_some()
        };
        is_accident.then_some(backup)
    }

    fn has_our_link(&self) -> bool {
        self.named().read_link().is_ok_and(|target| target.iter().any(|name| name == crush_files::GIT_SUBFOLDER))
    }

    /// A data directory on a disk of its own, such as a container's volume, was put there to hold the database.
    fn folder_in_git(&self) -> Option<PathBuf> {
        self.state_dir.as_ref()?;
        let folder = crush_files::folder_in_git(&self.data_dir)?;
        (disk_of(&folder) == disk_of(&self.data_dir)).then_some(folder)
    }
}

fn disk_of(path: &Path) -> Option<u64> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
    let ((disk, _), _) = crush_files::inode(existing, &existing.metadata().ok()?);
    Some(disk)
}

fn create(file: &Path, backup: Option<Backup>) -> io::Result<()> {
    // A link that leads nowhere may have the name, and a removed database may have left its log.
    for leftover in [file.to_owned(), file.with_extension("db-wal"), file.with_extension("db-shm")] {
        let _ = fs::remove_file(leftover);
    }
    match backup {
        Some(backup) => backup.restore(file),
        None => crush_files::careful_options(0o600).write(true).create_new(true).open(file).map(drop),
    }
}

/// Gives `target` the sessions of the database at `source`, if there is one. That fails while any process has it open.
/// The connection that is returned keeps others out of it.
fn take_over(source: &Path, target: &Path) -> Result<Option<diesel::SqliteConnection>, Error> {
    if !source.is_file() {
        return Ok(None);
    }
    let mut exclusive = connect::exclusively(source)?;
    if !target.exists() {
        crush_files::create_private_dir(target.parent().unwrap_or(target))?;
        fs::hard_link(source, target)?;
    } else if !is_same_file(source, target) {
        // Go Crush made a new database while the link was missing.
        migrations::run(&mut exclusive)?;
        if !transfer::merge(&mut exclusive, &mut connect::connect(target)?)? {
            let kept = target.with_file_name(format!("diverged-{}.db", crate::now()));
            fs::hard_link(source, &kept)?;
            tracing::warn!(kept = %kept.display(), "a session went on in two databases, so the other one was kept");
        }
    }
    Ok(Some(exclusive))
}
