//! Claims on sessions in SQLite. Each session that has a turn running has a locked file beside the database, and the
//! kernel releases the lock if the process dies.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

use crate::claim;

/// The lock on one session. Dropping it removes its file.
pub(super) struct SessionLock {
    path: PathBuf,
    _locked_file: File,
}

/// The result of trying to lock a file.
enum Attempt {
    Locked(SessionLock),
    /// Another process has the lock, and has written this description of itself in the file.
    HeldBy(String),
}

impl SessionLock {
    /// Locks the session, or fails if it is in use. Where files cannot be locked, as on some network disks, the turn
    /// runs without a lock, and this returns `None`.
    pub(super) fn acquire(database: &Path, session: &SessionId) -> Result<Option<Self>, Failure> {
        let path = database.with_file_name(format!("turn-{}.lock", session.hash()));
        match try_lock(path) {
            Ok(Attempt::Locked(lock)) => Ok(Some(lock)),
            Ok(Attempt::HeldBy(holder)) => Err(claim::in_use(session, &holder)),
            Err(error) => {
                tracing::warn!(%error, "could not lock the session");
                Ok(None)
            }
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn try_lock(path: PathBuf) -> io::Result<Attempt> {
    loop {
        let mut file = match crush_files::try_lock(&path)? {
            Ok(file) => file,
            Err(holder) => return Ok(Attempt::HeldBy(holder)),
        };
        // The last holder may have removed the file since we opened it. A lock on that file would keep nobody out.
        if !crush_files::is_named(&file, &path)? {
            continue;
        }
        // The lock holds even if the description cannot be written, as on a full disk.
        let _ = write_holder(&mut file);
        return Ok(Attempt::Locked(SessionLock { path, _locked_file: file }));
    }
}

fn write_holder(file: &mut File) -> io::Result<()> {
    file.set_len(0)?;
    file.write_all(claim::this_process().as_bytes())
}
