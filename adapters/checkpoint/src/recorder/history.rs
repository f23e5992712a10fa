//! Gives access to a session's recorded steps, after bringing them up to date.

use std::sync::Arc;

use crush_domain::project::checkpoint::Step;
use crush_domain::session::SessionId;

use super::commands::CommandRecorder;
use super::file_tools::FileToolRecorder;
use super::relocation::Relocator;
use super::scanning::Scanner;
use crate::database::SharedDatabase;
use crate::error::Error;
use crate::project::Project;

/// Lists, copies and forgets the recorded steps of sessions.
pub(crate) struct StepHistory {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    scanner: Arc<Scanner>,
    commands: Arc<CommandRecorder>,
    file_tools: Arc<FileToolRecorder>,
    relocator: Relocator,
}

impl StepHistory {
    pub(crate) fn new(
        project: Arc<Project>,
        database: Arc<SharedDatabase>,
        scanner: Arc<Scanner>,
        commands: Arc<CommandRecorder>,
        file_tools: Arc<FileToolRecorder>,
    ) -> Self {
        let relocator = Relocator::new(project.clone(), database.clone());
        Self { project, database, scanner, commands, file_tools, relocator }
    }

    /// Returns a session's steps, after closing those whose processes have died.
    pub(crate) fn steps(&self, session: &SessionId) -> Result<Vec<Step>, Error> {
        self.relocator.import_relocated(session)?;
        if !self.database.exists() {
            return Ok(Vec::new());
        }
        self.file_tools.close_abandoned()?;
        self.commands.update_unattended_commands(session)?;
        self.database.transaction(|database| database.steps().of_session(session, &self.project.settings.cwd))
    }

    /// Stores copies of finished steps, as a forked session needs.
    pub(crate) fn adopt(&self, steps: &[Step]) -> Result<(), Error> {
        if steps.is_empty() {
            return Ok(());
        }
        self.database.transaction(|database| {
            for step in steps {
                database.steps().adopt(step, &self.project.settings.cwd)?;
            }
            Ok(())
        })
    }

    /// Deletes a session's steps and the contents that only they use.
    pub(crate) fn forget(&self, session: &SessionId) -> Result<(), Error> {
        self.relocator.import_relocated(session)?;
        if !self.database.exists() {
            return Ok(());
        }
        let _scan_lock = self.scanner.lock(&|| false)?;
        self.database.transaction(|database| {
            database.pruner().disown(session)?;
            database.pruner().forget_unowned()
        })
    }
}
