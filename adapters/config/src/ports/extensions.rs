//! Implements [`Extensions`]: the custom commands and skills that are read on demand, and the state of `/init`.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::context::init::Project;
use crush_domain::extension::command::Listed;
use crush_domain::failure::Failure;
use crush_ports::extensions::Extensions;

use crate::current::CurrentConfig;
use crate::extensions::commands::CommandFiles;
use crate::extensions::{FileSearch, commands, init, read_whole};

/// Reads custom commands and skills from disk.
pub struct DiskExtensions {
    config: Arc<CurrentConfig>,
}

impl DiskExtensions {
    pub(crate) fn new(config: Arc<CurrentConfig>) -> Self {
        Self { config }
    }

    fn command_files(&self) -> CommandFiles {
        let settings = self.config.settings();
        self.config.with_trust_and_warnings(|trust, warnings| {
            let mut search = FileSearch::new(self.config.dirs(), trust, warnings);
            commands::find(&mut search, &settings.env, &settings.data_dir)
        })
    }
}

#[async_trait]
impl Extensions for DiskExtensions {
    fn commands(&self) -> Vec<Listed> {
        let files = self.command_files().into_iter();
        files.map(|(id, file)| Listed { id, description: commands::description(&file) }).collect()
    }

    fn command_template(&self, id: &str) -> Result<Option<String>, Failure> {
        match self.command_files().get(id) {
            Some(file) => Ok(Some(commands::template(file)?)),
            None => Ok(None),
        }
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
