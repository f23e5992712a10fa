//! Locks `crush.lock`, which keeps two servers, ours or Go Crush's, out of one data directory.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use crush_domain::failure::{Failure, Kind};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The locks that this server holds.
///
/// A project's subfolders are separate workspaces with one data directory, so several workspaces may share a lock.
#[derive(Default)]
pub(super) struct DataDirLocks {
    files: Mutex<HashMap<PathBuf, Weak<File>>>,
}

impl DataDirLocks {
    /// Locks `data_dir` until the last copy of the returned file is dropped.
    pub(super) fn acquire(&self, data_dir: &Path) -> Result<Arc<File>, Failure> {
        let cannot_lock = |error: io::Error| {
            Failure::new(format!("cannot lock {}: {error}", data_dir.display()))
                .hint("CRUSH_SKIP_DATADIR_LOCK=1 goes on without")
        };
        let path = crush_files::canonical(data_dir).map_err(cannot_lock)?.join("crush.lock");
        let mut files = self.files.lock();
        files.retain(|_, file| file.strong_count() > 0);
        if let Some(file) = files.get(&path).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let mut file = match crush_files::try_lock(&path).map_err(cannot_lock)? {
            Ok(file) => file,
            Err(owner) => return Err(in_use(data_dir, &owner)),
        };
        write_owner(&mut file).map_err(cannot_lock)?;
        let file = Arc::new(file);
        files.insert(path, Arc::downgrade(&file));
        Ok(file)
    }
}

/// Describes this process in the lock file, so that a server that is refused can name it.
fn write_owner(file: &mut File) -> io::Result<()> {
    let started_at = format!("{:.0}", jiff::Timestamp::now());
    let owner = json!({"pid": std::process::id(), "version": env!("CARGO_PKG_VERSION"), "started_at": started_at});
    file.set_len(0)?;
    file.write_all(owner.to_string().as_bytes())
}

/// `owner` is what the other server wrote in the lock file.
fn in_use(data_dir: &Path, owner: &str) -> Failure {
    let owner: Value = owner.parse().unwrap_or_default();
    let process = owner["pid"].as_u64().map(|pid| format!(", process {pid}")).unwrap_or_default();
    Failure::new(format!("{} is in use by another server{process}", data_dir.display()))
        .hint("connect to that server with --host, or stop it")
        .of(Kind::Conflict)
}
