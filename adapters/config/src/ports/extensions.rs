//! Implements [`Extensions`]: the custom commands and skills that are read on demand, and the state of `/init`.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::init::Project;
use crush_domain::extension::claude_command::ClaudeCommand;
use crush_domain::extension::invocable::Invocable;
use crush_domain::failure::Failure;
use crush_ports::extensions::Extensions;

use crate::current::CurrentConfig;
use crate::extensions::{FileSearch, Folders, claude_commands, commands, init, read_whole};
use crate::trust::ProjectRecord;

/// Reads custom commands and skills from disk.
pub struct DiskExtensions {
    config: Arc<CurrentConfig>,
}

impl DiskExtensions {
    pub(crate) fn new(config: Arc<CurrentConfig>) -> Self {
        Self { config }
    }

    /// The commands' files and keys that are not used, each with the reason.
    pub(crate) fn unused(&self) -> Vec<String> {
        self.find_commands().1
    }

    /// Returns the commands, and what is not used in their folders.
    fn find_commands(&self) -> (Vec<Invocable>, Vec<String>) {
        let settings = self.config.settings();
        let dirs = self.config.dirs();
        let folders = Folders { dirs, env: &settings.env, imports: &settings.imports, places: &self.config.places() };
        self.config.with_trust_and_warnings(|trust, warnings| {
            let mut search = FileSearch::new(dirs, &settings.rules, trust, warnings);
            let commands = commands::find(&mut search, folders, &settings.data_dir);
            (commands, search.into_unused())
        })
    }
}

#[async_trait]
impl Extensions for DiskExtensions {
    fn commands(&self) -> Vec<Invocable> {
        self.find_commands().0
    }

    fn command_template(&self, file: &Path) -> Result<String, Failure> {
        commands::template(file)
    }

    fn claude_command(&self, invocable: &Invocable) -> Result<ClaudeCommand, Failure> {
        let dirs = self.config.dirs();
        // The record is read again, since the user may have run `crush trust` in another terminal.
        let record = ProjectRecord::read(dirs)?;
        let mut trust = self.config.trust_filter().restarted(record);
        claude_commands::read(invocable, dirs, &mut trust)
    }

    fn skill_text(&self, file: &Path) -> Result<String, Failure> {
        read_whole(file)
    }

    async fn survey(&self) -> Project {
        let dirs = self.config.dirs().clone();
        let settings = self.config.settings();
        let surveyed = tokio::task::spawn_blocking(move || init::survey(&dirs, &settings)).await;
        surveyed.unwrap_or(Project { was_asked: false, has_instructions: false, has_content: false })
    }

    fn mark_asked(&self) -> Result<(), Failure> {
        init::mark_asked(&self.config.settings().data_dir)
    }
}
