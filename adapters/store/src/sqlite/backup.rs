//! A second name for the database, in the user's state folder.
//!
//! It is a hard link, so it takes no space and is never out of date. It brings the sessions back when the folder
//! that held them is removed, as by `rm -rf .git`, or when the file is rewritten, as by `sed -i`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crush_files::Visibility;

use super::{error, migrations, scan};

/// A backup whose project has gone is removed once it has not been written for this long.
const KEEP_FOR: Duration = Duration::from_hours(30 * 24);

pub(super) struct Backup(PathBuf);

impl Backup {
    /// The name comes from the identity of the project's folder, not from its path. So it follows a rename, and a new
    /// project at the path of an old one starts empty. It is `None` where the file system cannot tell those apart.
    pub(super) fn of(data_dir: &Path, state_dir: &Path) -> Option<Self> {
        let project = data_dir.parent()?;
        let metadata = project.metadata().ok()?;
        let ((_, inode), _) = crush_files::inode(project, &metadata);
        let created = metadata.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos();
        let name = xxhash_rust::xxh3::xxh3_64(data_dir.file_name()?.as_encoded_bytes());
        Some(Self(state_dir.join("crush-rs/databases").join(format!("{inode:x}-{created:x}-{name:x}.db"))))
    }

    pub(super) fn exists(&self) -> bool {
        self.0.is_file()
    }

    /// Whether the database has no other name left.
    pub(super) fn is_last_copy(&self) -> bool {
        is_last_name(&self.0)
    }

    /// Whether `database` is an edited copy of the backup that some program put in its place, as `sed -i` does when a
    /// search and replace reaches it. Any other copy stays, because the user may have restored it on purpose.
    pub(super) fn was_rewritten_as(&self, database: &Path) -> bool {
        if !self.is_last_copy() || header(&self.0).is_none_or(|ours| header(database) != Some(ours)) {
            return false;
        }
        let length = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
        length(&self.0) != length(database)
            || differs_only_in_text(&self.0, database).unwrap_or(false)
            || !is_sound(database)
    }

    /// Makes the backup a name of `database`. This fails if the state folder is on another disk.
    pub(super) fn update(&self, database: &Path) -> io::Result<()> {
        if super::is_same_file(&self.0, database) {
            return Ok(());
        }
        let folder = self.0.parent().ok_or(io::ErrorKind::NotFound)?;
        crush_files::create_private_dir(folder)?;
        remove_expired(folder)?;
        if self.exists() {
            fs::remove_file(&self.0)?;
        }
        fs::hard_link(database, &self.0)
    }

    /// Copies the backup rather than linking it, because a running process may still use it with the old log.
    pub(super) fn restore(&self, database: &Path) -> io::Result<()> {
        let folder = database.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut draft = crush_files::draft_in(folder, Visibility::OwnerOnly)?;
        io::copy(&mut File::open(&self.0)?, &mut draft)?;
        draft.as_file().sync_data()?;
        draft.persist(database)?;
        self.update(database)
    }
}

fn is_sound(database: &Path) -> bool {
    let Ok(mut db) = scan::open(database) else { return false };
    migrations::are_applied(&mut db).is_ok() && error::check_integrity(&mut db).is_ok_and(|verdict| verdict == "ok")
}

/// Whether two files differ, and only where both have text. An earlier state of a database differs in its counts too.
fn differs_only_in_text(one: &Path, other: &Path) -> io::Result<bool> {
    let bytes_of = |path| File::open(path).map(|file| io::BufReader::new(file).bytes());
    let mut differs = false;
    for (one, other) in bytes_of(one)?.zip(bytes_of(other)?) {
        let pair = [one?, other?];
        if pair[0] == pair[1] {
            continue;
        }
        if pair.iter().any(u8::is_ascii_control) {
            return Ok(false);
        }
        differs = true;
    }
    Ok(differs)
}

fn header(database: &Path) -> Option<[u8; 100]> {
    let mut header = [0; 100];
    File::open(database).ok()?.read_exact(&mut header).ok()?;
    Some(header)
}

fn is_last_name(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| crush_files::inode(path, &metadata).1 == 1)
}

fn remove_expired(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP_FOR));
        if is_old && is_last_name(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
