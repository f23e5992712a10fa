//! What all the language servers of a workspace share.

use std::sync::{Arc, OnceLock};

use crush_ports::servers::{ServerSetup, Watcher};

/// Gives each server the settings, and a way to tell the workspace that it has changed.
pub(crate) struct ServerDeps {
    pub setup: Arc<dyn ServerSetup>,
    watcher: OnceLock<Watcher>,
}

impl ServerDeps {
    pub(crate) fn new(setup: Arc<dyn ServerSetup>) -> Self {
        Self { setup, watcher: OnceLock::new() }
    }

    /// Sets who is told of changes. Only the first call has an effect.
    pub(crate) fn set_watcher(&self, watcher: Watcher) {
        self.watcher.get_or_init(|| watcher);
    }

    /// Announces that a server's state or its diagnostics have changed.
    pub(crate) fn notify_changed(&self) {
        if let Some(watcher) = self.watcher.get() {
            watcher();
        }
    }
}
