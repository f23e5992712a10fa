//! What all the MCP servers of a workspace share.

use std::sync::{Arc, OnceLock};

use crush_ports::mcp::McpOffer;
use crush_ports::servers::{ServerSetup, Watcher};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Gives each server the settings, and a way to tell the workspace that it has changed.
pub(crate) struct ServerDeps {
    pub setup: Arc<dyn ServerSetup>,
    /// This token is cancelled when the workspace closes. No server starts after that.
    pub shutdown: CancellationToken,
    watcher: OnceLock<Watcher>,
    /// What the servers offer together. It is cached until one of them changes.
    offer: Mutex<Option<Arc<McpOffer>>>,
}

impl ServerDeps {
    pub(crate) fn new(setup: Arc<dyn ServerSetup>) -> Self {
        Self { setup, shutdown: CancellationToken::new(), watcher: OnceLock::new(), offer: Mutex::default() }
    }

    /// Sets who is told of changes. Only the first call has an effect.
    pub(crate) fn set_watcher(&self, watcher: Watcher) {
        self.watcher.get_or_init(|| watcher);
    }

    /// Announces that a server's state or listing has changed.
    pub(crate) fn notify_changed(&self) {
        self.clear_offer();
        if let Some(watcher) = self.watcher.get() {
            watcher();
        }
    }

    pub(crate) fn cached_offer(&self) -> Option<Arc<McpOffer>> {
        self.offer.lock().clone()
    }

    pub(crate) fn cache_offer(&self, offer: Arc<McpOffer>) {
        *self.offer.lock() = Some(offer);
    }

    pub(crate) fn clear_offer(&self) {
        *self.offer.lock() = None;
    }
}
