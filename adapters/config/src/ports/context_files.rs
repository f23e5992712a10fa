//! Implements [`ContextFiles`]. The files are read on each call, so a new session sees the latest edits.

use std::path::Path;
use std::sync::Arc;

use crush_domain::context::system_prompt::ContextFile;
use crush_ports::config::ContextFiles;

use crate::context::{self, ContextFinder};
use crate::current::CurrentConfig;

/// Reads `AGENTS.md` and its like from disk.
pub struct DiskContextFiles {
    config: Arc<CurrentConfig>,
}

impl DiskContextFiles {
    pub(crate) fn new(config: Arc<CurrentConfig>) -> Self {
        Self { config }
    }
}

impl ContextFiles for DiskContextFiles {
    fn context_files(&self) -> Vec<ContextFile> {
        let configured = self.config.context_paths();
        self.config.with_trust_and_warnings(|trust, warnings| {
            let paths = ContextFinder::new(self.config.dirs(), trust, warnings).for_every_session(&configured);
            context::read(&paths, warnings)
        })
    }

    fn folder_context_files(&self, folder: &Path) -> Vec<ContextFile> {
        self.config.with_trust_and_warnings(|trust, warnings| {
            let paths = ContextFinder::new(self.config.dirs(), trust, warnings).in_folder(folder);
            context::read(&paths, warnings)
        })
    }
}
