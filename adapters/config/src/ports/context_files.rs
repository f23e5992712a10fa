//! Implements [`ContextFiles`]. The files are read on each call, so a new session sees the latest edits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::context::system_prompt::ContextFile;
use crush_domain::settings::Settings;
use crush_ports::config::ContextFiles;
use parking_lot::Mutex;

use crate::context::{ConditionalRule, ContextFinder, ContextReader};
use crate::current::CurrentConfig;

/// Reads `AGENTS.md` and its like from disk.
pub struct DiskContextFiles {
    config: Arc<CurrentConfig>,
    /// The conditional rules from the latest reading of each subfolder, and under `None` those for every session.
    rules: Mutex<BTreeMap<Option<PathBuf>, Vec<ConditionalRule>>>,
}

impl DiskContextFiles {
    pub(crate) fn new(config: Arc<CurrentConfig>) -> Self {
        Self { config, rules: Mutex::default() }
    }

    fn read(&self, subfolder: Option<&Path>, settings: &Settings) -> Vec<ContextFile> {
        let dirs = self.config.dirs();
        let configured = self.config.context_paths();
        let instructions = self.config.with_trust_and_warnings(|trust, warnings| {
            let finder = ContextFinder::new(dirs, &configured, trust, warnings);
            let listing = match subfolder {
                Some(folder) => finder.in_folder(folder),
                None => finder.for_every_session(settings),
            };
            ContextReader::new(dirs, &configured, settings, trust, warnings).read(listing)
        });
        self.rules.lock().insert(subfolder.map(Path::to_owned), instructions.rules);
        instructions.files
    }
}

impl ContextFiles for DiskContextFiles {
    fn context_files(&self, settings: &Settings) -> Vec<ContextFile> {
        self.read(None, settings)
    }

    fn folder_context_files(&self, folder: &Path, settings: &Settings) -> Vec<ContextFile> {
        self.read(Some(folder), settings)
    }

    fn rules_for(&self, file: &Path, settings: &Settings) -> Vec<ContextFile> {
        let rules = self.rules.lock();
        let matching = rules.values().flatten().filter(|rule| rule.globs.matches(file));
        // A rule may have been read for a client with fewer deny rules.
        let is_allowed = |file: &&ContextFile| !settings.rules.hides("view", &file.path, &settings.cwd);
        matching.flat_map(|rule| &rule.files).filter(is_allowed).cloned().collect()
    }
}
