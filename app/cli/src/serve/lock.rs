//! `crush.lock`, which keeps two servers, ours or Go Crush's, out of one data directory.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crush_domain::failure::{Failure, Kind};
use serde_json::{Value, json};

/// A project's subfolders are workspaces of their own with one data directory, so they share its lock.
#[derive(Default)]
pub(crate) struct Locks(Mutex<HashMap<PathBuf, Weak<File>>>);

impl Locks {
    pub(crate) fn take(&self, data_dir: &Path) -> Result<Arc<File>, Failure> {
        let failed = |error: std::io::Error| {
            Failure::new(format!("cannot lock {}: {error}", data_dir.display()))
                .hint("CRUSH_SKIP_DATADIR_LOCK=1 goes on without")
        };
        let path = crush_files::canonical(data_dir).map_err(failed)?.join("crush.lock");
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|_, file| file.strong_count() > 0);
        if let Some(file) = held.get(&path).and_then(Weak::upgrade) {
            return Ok(file);
        }
        let mut file = crush_files::try_lock(&path).map_err(failed)?.map_err(|owner| {
            let owner: Value = owner.parse().unwrap_or_default();
            let pid = owner["pid"].as_u64().map(|pid| format!(", process {pid}")).unwrap_or_default();
            let taken = Failure::new(format!("{} is in use by another server{pid}", data_dir.display()));
            taken.hint("connect to that server with --host, or stop it").of(Kind::Conflict)
        })?;
        let started_at = format!("{:.0}", jiff::Timestamp::now());
        let owner = json!({"pid": std::process::id(), "version": env!("CARGO_PKG_VERSION"), "started_at": started_at});
        file.set_len(0).and_then(|()| file.write_all(owner.to_string().as_bytes())).map_err(failed)?;
        let file = Arc::new(file);
        held.insert(path, Arc::downgrade(&file));
        Ok(file)
    }
}
