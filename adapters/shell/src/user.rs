//! Jobs as the user sees them, and the user's own commands.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;
use crush_ports::protocol::JobView;
use crush_ports::tool::ToolContext;
use tokio::time::Instant;

use crate::inspection;
use crate::job::{Job, JobSpec};
use crate::jobs::Jobs;
use crate::sandbox::{self, Sandbox};

/// As a shell reports an interrupt.
const CANCELLED: i32 = 130;
const CHECK_LIMIT: Duration = Duration::from_mins(30);

#[async_trait]
impl crush_ports::jobs::Jobs for Jobs {
    fn list(&self) -> Vec<JobView> {
        let view = |(id, job): (String, Job)| JobView {
            id,
            seconds_since_start: job.started_at.elapsed().as_secs(),
            exit_code: job.exit_code(),
            output: job.output(),
            command: job.spec.command,
            description: job.spec.description,
        };
        self.background().into_iter().map(view).collect()
    }

    async fn stop(&self, id: &str) -> Result<(), Failure> {
        self.get(id).map_err(|_| Failure::new(format!("there is no job {id}")))?.kill().await;
        Ok(())
    }

    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        self.run_to_end(command, None, Duration::MAX, context).await
    }

    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        let mut cell = self.sandboxes.require(&context.settings, &self.shell)?;
        if let Some(cell) = &mut cell {
            *cell = cell.hiding(inspection::untracked_guarded_files(&context.settings).await);
        }
        self.run_to_end(command, cell, CHECK_LIMIT, context).await
    }

    fn has_slow_commands(&self, session: &SessionId) -> bool {
        self.has_slow(session)
    }

    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<ShellCommand> {
        let start = Instant::now();
        let mut ended = Vec::new();
        for job in self.take_slow(&context.session) {
            ended.push(finish(&job, start, limit, context).await);
        }
        ended
    }

    fn sandbox(&self, settings: &Settings) -> SandboxStatus {
        self.sandboxes.status(settings, &self.shell)
    }
}

impl Jobs {
    async fn run_to_end(
        &self,
        command: &str,
        cell: Option<Arc<Sandbox>>,
        limit: Duration,
        context: &ToolContext,
    ) -> Result<ShellCommand, Failure> {
        let missing_paths = cell.as_ref().map(|cell| cell.missing_paths()).unwrap_or_default();
        let spec = JobSpec {
            command: command.to_owned(),
            description: String::new(),
            dir: context.settings.cwd.clone(),
            cell,
        };
        let job = self.start(spec, context).map_err(|error| Failure::new(error.0))?;
        let mut ended = finish(&job, Instant::now(), limit, context).await;
        for note in sandbox::rename_created(&missing_paths) {
            ended.output += &format!("\n{note}");
        }
        Ok(ended)
    }
}

/// Waits for a job, and stops it on a cancel or once `limit` has passed since `start`.
async fn finish(job: &Job, start: Instant, limit: Duration, context: &ToolContext) -> ShellCommand {
    let wait = tokio::time::timeout(limit.saturating_sub(start.elapsed()), job.follow(&context.progress));
    let waited = context.cancel.run_until_cancelled(wait).await;
    let exit_code = if waited == Some(Ok(())) { job.exit_code() } else { None };
    if exit_code.is_none() {
        job.kill().await;
    }
    let mut output = job.output().replace('\0', "␀");
    if let Some(Err(_)) = waited {
        output += &format!("\n(Stopped after {} minutes.)", limit.as_secs() / 60);
    }
    ShellCommand { command: job.spec.command.clone(), output, exit_code: exit_code.unwrap_or(CANCELLED).into() }
}
