//! Other systems tell of changes late, so there every folder is looked at.

use std::path::{Path, PathBuf};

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
