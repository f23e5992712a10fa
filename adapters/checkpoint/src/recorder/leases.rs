//! Tells which open steps still have a live process behind them.
//!
//! The process that runs a step keeps a file locked, which is the step's lease, and the system unlocks it when that
//! process dies. The file lists the commands that the step has started, so that another process can end them. For a
//! file tool, it lists the contents that the tool is about to write.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use crush_domain::project::checkpoint::{ContentId, StepId};
use crush_process::ProcessRecord;
use parking_lot::Mutex;

use crate::database::OpenStepRow;
use crate::disk;

/// Holds this process's leases, by the rows of their steps, and inspects those of other processes.
pub(crate) struct Leases {
    /// The folder of the lease files, or `None` if no other process can see the steps.
    folder: Option<PathBuf>,
    held: Mutex<HashMap<i64, Lease>>,
}

struct Lease {
    file: Option<File>,
    processes: Vec<ProcessRecord>,
}

impl Leases {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, held: Mutex::default() }
    }

    fn path(&self, row: i64) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(row.to_string()))
    }

    /// Takes a step's lease. This must happen before the step's row is committed, or another process would take the
    /// step for abandoned.
    pub(super) fn take(&self, row: i64) -> io::Result<()> {
        let mut file = None;
        if let Some((folder, path)) = self.folder.as_ref().zip(self.path(row)) {
            crush_files::create_private_dir(folder)?;
            // A database that has since been removed may have had a step with this number.
            let _ = fs::remove_file(&path);
            let created = crush_files::no_follow_options(0o600).write(true).create_new(true).open(path)?;
            created.lock()?;
            file = Some(created);
        }
        self.held.lock().insert(row, Lease { file, processes: Vec::new() });
        Ok(())
    }

    pub(super) fn add_process(&self, row: i64, process: ProcessRecord) {
        let mut held = self.held.lock();
        let Some(lease) = held.get_mut(&row) else { return };
        if let Some(file) = &mut lease.file {
            // The command runs all the same. Only a crash on a full disk would leave it unlisted.
            let _ = file.write_all(format!("{}\n", process.0).as_bytes());
        }
        lease.processes.push(process);
    }

    /// Notes a content that a file tool is about to write, so that it is recognised after a crash.
    pub(super) fn add_planned_content(&self, row: i64, content: ContentId) -> io::Result<()> {
        match self.held.lock().get_mut(&row).and_then(|lease| lease.file.as_mut()) {
            Some(file) => file.write_all(format!("{}\n", disk::hex(content)).as_bytes()),
            None => Ok(()),
        }
    }

    pub(super) fn was_planned(&self, row: i64, content: ContentId) -> bool {
        let listed = self.path(row).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        listed.contains(&disk::hex(content))
    }

    /// Releases the lease of a step that stays open.
    pub(super) fn abandon(&self, row: i64) {
        self.held.lock().remove(&row);
    }

    /// Removes the lease of a step that has been closed.
    pub(super) fn remove(&self, row: i64) {
        self.abandon(row);
        if let Some(path) = self.path(row) {
            let _ = fs::remove_file(path);
        }
    }

    /// Lets go of the leases whose files other processes have removed, as they do when they close a job's step.
    pub(super) fn forget_removed(&self) {
        self.held.lock().retain(|row, _| self.path(*row).is_none_or(|path| path.exists()));
    }

    /// Whether this or another process holds the step's lease.
    pub(super) fn is_held(&self, row: i64) -> bool {
        if self.held.lock().contains_key(&row) {
            return true;
        }
        let Some(file) = self.path(row).and_then(|path| File::open(path).ok()) else { return false };
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
    }

    /// Whether nothing runs for an open step any more.
    pub(super) fn has_ended(&self, open: &OpenStepRow) -> bool {
        if open.is_job { self.running_processes(open).is_empty() } else { !self.is_held(open.row) }
    }

    /// Returns the step's commands that still have a process.
    pub(super) fn running_processes(&self, step: &OpenStepRow) -> Vec<ProcessRecord> {
        let own = self.held.lock().get(&step.row).map(|lease| lease.processes.clone());
        let mut processes = own.unwrap_or_else(|| self.listed_processes(step));
        processes.retain(ProcessRecord::is_running);
        processes
    }

    fn listed_processes(&self, step: &OpenStepRow) -> Vec<ProcessRecord> {
        let listed = self.path(step.row).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        if listed.is_empty() {
            // The step's process may have been killed just after it had started the command.
            return ProcessRecord::with_variable(&format!("{}={}", StepId::VARIABLE, step.id.tag()));
        }
        listed.lines().map(|line| ProcessRecord(line.to_owned())).collect()
    }
}
