//! A locked file for each session that has a turn. The kernel lets go of it if the process dies.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;

use crate::claim;

pub(super) struct SessionLock {
    path: PathBuf,
    _locked: File,
}

/// `None` where files cannot be locked, as on some network disks.
pub(super) fn begin(database: &Path, session: &SessionId) -> Result<Option<SessionLock>, Failure> {
    match lock(database.with_file_name(format!("turn-{}.lock", session.hash()))) {
        Ok(Ok(turn)) => Ok(Some(turn)),
        Ok(Err(holder)) => Err(claim::taken(session, &holder)),
        Err(error) => {
            tracing::warn!(%error, "could not lock the session");
            Ok(None)
        }
    }
}

/// The lock, or who has it.
fn lock(path: PathBuf) -> io::Result<Result<SessionLock, String>> {
    loop {
        let mut file = match crush_files::try_lock(&path)? {
            Ok(file) => file,
            Err(holder) => return Ok(Err(holder)),
        };
        // Otherwise its last holder has removed it since we opened it.
        if crush_files::is_named(&file, &path)? {
            // The lock holds without a name in it, as on a full disk.
            let _ = file.set_len(0).and_then(|()| file.write_all(claim::this_process().as_bytes()));
            return Ok(Ok(SessionLock { path, _locked: file }));
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
