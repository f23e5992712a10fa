//! The [`Jobs`] port: background jobs as the user sees them, and commands that are run outside the model's calls.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;
use crush_ports::jobs::Jobs;
use crush_ports::protocol::JobView;
use crush_ports::tool::ToolContext;
use tokio::time::Instant;

use crate::background::BackgroundJobs;
use crate::inspection;
use crate::job::{Job, JobSpec};
use crate::runner::JobRunner;
use crate::sandbox::{MissingPaths, Sandbox, SandboxCache};

/// The exit code of a command that we stopped. It is the one with which a shell reports an interrupt.
const INTERRUPTED: i32 = 130;
const CHECK_TIMEOUT: Duration = Duration::from_mins(30);

/// Gives the user and the engine the same jobs and sandbox that the tools have.
pub(crate) struct UserJobs {
    sandboxes: Arc<SandboxCache>,
    runner: Arc<JobRunner>,
    background: Arc<BackgroundJobs>,
}

impl UserJobs {
    pub(crate) fn new(sandboxes: Arc<SandboxCache>, runner: Arc<JobRunner>, background: Arc<BackgroundJobs>) -> Self {
        Self { sandboxes, runner, background }
    }

    /// Runs a command in the workspace. Unlike one of the `bash` tool, it never becomes a background job.
    async fn run_to_end(
        &self,
        command: &str,
        sandbox: Option<Sandbox>,
        timeout: Duration,
        context: &ToolContext,
    ) -> Result<ShellCommand, Failure> {
        let missing_paths = MissingPaths::find(sandbox.as_ref());
        let dir = context.settings.cwd.clone();
        let spec = JobSpec { command: command.to_owned(), description: String::new(), dir, sandbox };
        let job = self.runner.start(spec, context).map_err(|error| Failure::new(error.0))?;
        let mut ended = wait_or_kill(&job, Instant::now(), timeout, context).await;
        for note in missing_paths.rename_created() {
            ended.output += &format!("\n{note}");
        }
        Ok(ended)
    }
}

#[async_trait]
impl Jobs for UserJobs {
    fn list(&self) -> Vec<JobView> {
        self.background.list().into_iter().map(|(id, job)| view_of(id, job)).collect()
    }

    async fn stop(&self, id: &str) -> Result<(), Failure> {
        let job = self.background.get(id).map_err(|_| Failure::new(format!("there is no job {id}")))?;
        job.kill().await;
        Ok(())
    }

    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        self.run_to_end(command, None, Duration::MAX, context).await
    }

    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        let mut sandbox = self.sandboxes.require(&context.settings)?;
        if let Some(sandbox) = &mut sandbox {
            sandbox.hide(inspection::untracked_guarded_files(&context.settings).await);
        }
        self.run_to_end(command, sandbox, CHECK_TIMEOUT, context).await
    }

    fn has_slow_commands(&self, session: &SessionId) -> bool {
        self.background.has_slow(session)
    }

    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<ShellCommand> {
        let start = Instant::now();
        let mut ended = Vec::new();
        for job in self.background.take_slow(&context.session) {
            ended.push(wait_or_kill(&job, start, limit, context).await);
        }
        ended
    }

    fn sandbox(&self, settings: &Settings) -> SandboxStatus {
        self.sandboxes.status(settings)
    }
}

fn view_of(id: String, job: Job) -> JobView {
    JobView {
        id,
        seconds_since_start: job.started_at.elapsed().as_secs(),
        exit_code: job.exit_code(),
        output: job.output(),
        command: job.spec.command,
        description: job.spec.description,
    }
}

/// Waits for a job, and kills it on a cancel or once `timeout` has passed since `start`.
async fn wait_or_kill(job: &Job, start: Instant, timeout: Duration, context: &ToolContext) -> ShellCommand {
    let remaining = timeout.saturating_sub(start.elapsed());
    let wait = tokio::time::timeout(remaining, job.wait_showing_output(&context.progress));
    let waited = context.cancel.run_until_cancelled(wait).await;
    let has_ended = matches!(waited, Some(Ok(())));
    let has_timed_out = matches!(waited, Some(Err(_)));

    let exit_code = if has_ended { job.exit_code() } else { None };
    if exit_code.is_none() {
        job.kill().await;
    }
    let mut output = job.output().replace('\0', "␀");
    if has_timed_out {
        output += &format!("\n(Stopped after {} minutes.)", timeout.as_secs() / 60);
    }
    ShellCommand { command: job.spec.command.clone(), output, exit_code: exit_code.unwrap_or(INTERRUPTED).into() }
}
