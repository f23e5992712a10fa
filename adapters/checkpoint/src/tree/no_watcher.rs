//! Stands in for the watcher on systems other than Linux. They report changes late, so every folder is scanned.

use std::path::{Path, PathBuf};

/// A watcher that can never be created.
pub(super) enum Watcher {}

pub(super) struct Events {
    pub changed: Vec<PathBuf>,
    pub detached: Vec<PathBuf>,
}

impl Watcher {
    pub(super) fn new() -> Option<Self> {
        None
    }

    pub(super) fn watch(&mut self, _: &Path) -> Option<bool> {
        match *self {}
    }

    pub(super) fn take_events(&mut self) -> Option<Events> {
        match *self {}
    }
}
