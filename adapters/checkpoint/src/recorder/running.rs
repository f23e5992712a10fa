//! Keeps track of the steps that this process has begun and not yet finished.

use std::sync::Arc;

use crush_domain::project::checkpoint::{StepId, WriteScope};
use crush_ports::checkpoints::{CallReport, Coverage, NewStep};
use crush_process::ProcessRecord;
use parking_lot::Mutex;

use super::cleanup::Cleaner;
use super::commands::{CommandRecorder, StartedCommand};
use super::file_tools::{FileToolRecorder, StartedFileTool};
use super::leases::Leases;
use super::scanning::ShouldStop;
use crate::database::SharedDatabase;
use crate::error::Error;

/// Begins and finishes this process's steps, and hands each to the recorder for its kind.
pub(crate) struct Recorder {
    database: Arc<SharedDatabase>,
    leases: Arc<Leases>,
    commands: Arc<CommandRecorder>,
    file_tools: Arc<FileToolRecorder>,
    cleaner: Cleaner,
    running: Mutex<Vec<RunningStep>>,
}

/// A step that this process has begun.
struct RunningStep {
    id: StepId,
    /// The generation of the database that holds the step's row.
    generation: u64,
    work: StepWork,
}

enum StepWork {
    Command(StartedCommand),
    FileTool(StartedFileTool),
}

impl RunningStep {
    fn row(&self) -> i64 {
        match &self.work {
            StepWork::Command(command) => command.row,
            StepWork::FileTool(tool) => tool.row,
        }
    }
}

impl Recorder {
    pub(crate) fn new(
        database: Arc<SharedDatabase>,
        leases: Arc<Leases>,
        commands: Arc<CommandRecorder>,
        file_tools: Arc<FileToolRecorder>,
        cleaner: Cleaner,
    ) -> Self {
        Self { database, leases, commands, file_tools, cleaner, running: Mutex::default() }
    }

    /// Records the state before a step. A damaged database is replaced, and the step is then recorded in the new one.
    pub(crate) fn begin(&self, step: &NewStep, should_stop: ShouldStop<'_>) -> Result<Coverage, Error> {
        match self.try_to_begin(step, should_stop) {
            Err(error) if error.is_corruption() => {
                let failure = self.database.handle_error(error);
                self.try_to_begin(step, should_stop)?;
                Ok(Coverage::Partial(failure))
            }
            outcome => outcome,
        }
    }

    fn try_to_begin(&self, step: &NewStep, should_stop: ShouldStop<'_>) -> Result<Coverage, Error> {
        let generation = self.database.generation()?;
        let (work, coverage) = match &step.scope {
            WriteScope::Workspace { moved } => {
                let (command, coverage) = self.commands.begin(step, moved, should_stop)?;
                (StepWork::Command(command), coverage)
            }
            WriteScope::Files(files) => (StepWork::FileTool(self.file_tools.begin(step, files)?), Coverage::Whole),
        };
        self.running.lock().push(RunningStep { id: step.id.clone(), generation, work });
        Ok(coverage)
    }

    /// Notes a process that the step has started, so that its later writes are recorded too.
    pub(crate) fn add_process(&self, id: &StepId, process: u32) {
        if let Some(step) = self.running.lock().iter().find(|step| step.id == *id) {
            self.leases.add_process(step.row(), ProcessRecord::of(process));
        }
    }

    /// Records what a step has changed. Returns false only if it is known to have changed nothing.
    pub(crate) fn finish(&self, id: &StepId, report: &CallReport) -> Result<bool, Error> {
        let Some(step) = self.take_running(id) else { return Ok(true) };
        let outcome = self.record_changes(&step, report);
        // If recording has failed, the step is still open, and the next scan closes it as it would after a crash.
        self.leases.abandon(step.row());
        let has_changed = outcome?;
        self.cleaner.prune_if_due()?;
        Ok(has_changed)
    }

    fn take_running(&self, id: &StepId) -> Option<RunningStep> {
        let mut running = self.running.lock();
        let index = running.iter().position(|step| step.id == *id)?;
        Some(running.remove(index))
    }

    fn record_changes(&self, step: &RunningStep, report: &CallReport) -> Result<bool, Error> {
        if step.generation != self.database.generation()? {
            return Ok(true);
        }
        match &step.work {
            StepWork::Command(command) => self.commands.finish(&step.id.session, command, report)?,
            StepWork::FileTool(tool) => self.file_tools.finish(tool, report)?,
        }
        self.database.with(|database| database.changes().has_changes(step.row()))
    }
}
