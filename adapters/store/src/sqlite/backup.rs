//! The backup of a database, in the user's state folder.
//!
//! The backup is a hard link, so it takes no space and is never out of date. It brings the sessions back when the
//! folder that held them is removed, as by `rm -rf .git`, or when the file is rewritten, as by `sed -i`.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crush_files::Visibility;

use super::file_id::{FileId, is_only_link, is_same_file};
use super::{connect, error, migrations};

/// A backup whose project has gone is removed once it has not been written for this long.
const KEEP_FOR: Duration = Duration::from_hours(30 * 24);
/// Every SQLite file starts with a header of this size.
const HEADER_BYTES: usize = 100;

/// The place of one data directory's backup, which may not exist yet.
pub(super) struct Backup {
    path: PathBuf,
}

impl Backup {
    /// Works out the backup's name from the identity of the project's folder, not from its path. So the backup follows
    /// a rename, and a new project at the path of an old one starts empty.
    ///
    /// Returns `None` where the file system cannot tell those two cases apart.
    pub(super) fn of(data_dir: &Path, state_dir: &Path) -> Option<Self> {
        let project = data_dir.parent()?;
        let metadata = project.metadata().ok()?;
        let inode = FileId::from_metadata(project, &metadata).inode;
        let created = metadata.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos();
        let name = xxhash_rust::xxh3::xxh3_64(data_dir.file_name()?.as_encoded_bytes());
        let path = state_dir.join("crush-rs/databases").join(format!("{inode:x}-{created:x}-{name:x}.db"));
        Some(Self { path })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn exists(&self) -> bool {
        self.path.is_file()
    }

    /// Tells whether `database` is an edited copy of the backup that some program put in its place, as `sed -i` does
    /// when a search and replace reaches it. Any other copy stays, because the user may have restored it on purpose.
    pub(super) fn was_rewritten_as(&self, database: &Path) -> bool {
        if !is_only_link(&self.path) || !has_same_header(&self.path, database) {
            return false;
        }
        file_size(&self.path) != file_size(database)
            || differs_only_in_text(&self.path, database).unwrap_or(false)
            || !is_intact(database)
    }

    /// Makes the backup a hard link to `database`. This fails if the state folder is on another disk.
    pub(super) fn update(&self, database: &Path) -> io::Result<()> {
        if is_same_file(&self.path, database) {
            return Ok(());
        }
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        crush_files::create_private_dir(folder)?;
        remove_expired(folder)?;
        if self.exists() {
            fs::remove_file(&self.path)?;
        }
        fs::hard_link(database, &self.path)
    }

    /// Writes the backup to `database`. It is copied rather than linked, because a running process may still use it
    /// with the old log.
    pub(super) fn restore(&self, database: &Path) -> io::Result<()> {
        let folder = database.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut draft = crush_files::draft_in(folder, Visibility::OwnerOnly)?;
        io::copy(&mut File::open(&self.path)?, &mut draft)?;
        draft.as_file().sync_data()?;
        draft.persist(database)?;
        self.update(database)
    }
}

/// Tells whether SQLite can read the database and finds no damage in it.
fn is_intact(database: &Path) -> bool {
    let Ok(mut db) = connect::read_only(database) else { return false };
    migrations::are_applied(&mut db).is_ok() && error::check_integrity(&mut db).is_ok_and(|verdict| verdict == "ok")
}

/// Tells whether two files differ, but only where both have text. That is the mark of a search and replace, since an
/// earlier state of a database would differ in its binary counters too.
fn differs_only_in_text(first: &Path, second: &Path) -> io::Result<bool> {
    let first_bytes = BufReader::new(File::open(first)?).bytes();
    let second_bytes = BufReader::new(File::open(second)?).bytes();
    let mut differs = false;
    for (left, right) in first_bytes.zip(second_bytes) {
        let left = left?;
        let right = right?;
        if left == right {
            continue;
        }
        if left.is_ascii_control() || right.is_ascii_control() {
            return Ok(false);
        }
        differs = true;
    }
    Ok(differs)
}

fn has_same_header(first: &Path, second: &Path) -> bool {
    read_header(first).is_some_and(|header| read_header(second) == Some(header))
}

fn read_header(database: &Path) -> Option<[u8; HEADER_BYTES]> {
    let mut header = [0; HEADER_BYTES];
    File::open(database).ok()?.read_exact(&mut header).ok()?;
    Some(header)
}

fn file_size(path: &Path) -> Option<u64> {
    Some(path.metadata().ok()?.len())
}

/// Removes the old backups whose databases have gone.
fn remove_expired(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP_FOR));
        if is_old && is_only_link(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
