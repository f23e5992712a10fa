//! A process's one connection to the vault. It is held only for a query or a transaction, and never for a scan.

use std::path::PathBuf;
use std::sync::Mutex;

use crush_domain::project::checkpoint::{FileId, Retention};

use super::Vault;
use crate::error::Error;
use crate::facts::Facts;
use crate::lock;

pub(crate) struct SharedVault {
    /// `None` for a vault that goes with the process.
    pub file: Option<PathBuf>,
    retention: Retention,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    vault: Option<Vault>,
    file_id: Option<FileId>,
    generation: u64,
}

impl SharedVault {
    pub(crate) fn new(file: Option<PathBuf>, retention: Retention) -> Self {
        Self { file, retention, state: Mutex::default() }
    }

    pub(crate) fn exists(&self) -> bool {
        match &self.file {
            Some(file) => file.exists(),
            None => lock(&self.state).vault.is_some(),
        }
    }

    /// A number that changes when the file has been removed or replaced, and all that was read from it is void.
    pub(crate) fn generation(&self) -> Result<u64, Error> {
        self.with(|_| Ok(()))?;
        Ok(lock(&self.state).generation)
    }

    /// Opens or creates the vault if need be.
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Vault) -> Result<T, Error>) -> Result<T, Error> {
        let mut state = lock(&self.state);
        let vault = match state.vault.take() {
            Some(vault) if state.file_id == self.file_id() => vault,
            outdated => {
                drop(outdated);
                let vault = Vault::open(self.file.as_deref(), self.retention)?;
                state.file_id = self.file_id();
                state.generation += 1;
                vault
            }
        };
        work(state.vault.insert(vault))
    }

    pub(crate) fn transaction<T>(&self, work: impl FnOnce(&mut Vault) -> Result<T, Error>) -> Result<T, Error> {
        self.with(|vault| vault.transaction(work))
    }

    /// Removes a damaged vault.
    pub(crate) fn discard(&self) {
        lock(&self.state).vault = None;
        if let Some(file) = &self.file {
            super::remove(file);
        }
    }

    fn file_id(&self) -> Option<FileId> {
        Some(Facts::at(self.file.as_deref()?)?.lasting_id())
    }
}
