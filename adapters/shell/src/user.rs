//! The [`Jobs`] port: background jobs as the user sees them, and commands that are run outside the model's calls.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::session::SessionId;
use crush_domain::session::message::ShellCommand;
use crush_domain::settings::Settings;
use crush_domain::tool::custom::CustomTool;
use crush_domain::tool::long_output::{MAX_WHOLE_BYTES, Room};
use crush_domain::turn::ended_job::EndedJob;
use crush_ports::jobs::Jobs;
use crush_ports::protocol::JobView;
use crush_ports::tool::{Tool, ToolContext};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::background::{BackgroundJobs, ListedJob};
use crate::custom_tool::CommandTool;
use crate::inspection;
use crate::job::{Job, JobSpec};
use crate::output::OutputFiles;
use crate::runner::JobRunner;
use crate::sandbox::{MissingPaths, Sandbox, SandboxCache};
use crate::wait::{self, Until, WaitEnd, Waits};

/// The exit code of a command that we stopped. It is the one with which a shell reports an interrupt.
const INTERRUPTED: i32 = 130;
const CHECK_TIMEOUT: Duration = Duration::from_mins(30);
/// The model has not asked for the notice of a job's end, so the notice shows little of the output.
const NOTICE_ROOM: Room = Room { whole: 2000, brief: 1500 };

/// Gives the user and the engine the same jobs and sandbox that the tools have.
pub(crate) struct UserJobs {
    sandboxes: Arc<SandboxCache>,
    runner: Arc<JobRunner>,
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
}

impl UserJobs {
    pub(crate) fn new(
        sandboxes: Arc<SandboxCache>,
        runner: Arc<JobRunner>,
        background: Arc<BackgroundJobs>,
        waits: Arc<Waits>,
    ) -> Self {
        Self { sandboxes, runner, background, waits }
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
        let spec =
            JobSpec { command: command.to_owned(), description: String::new(), dir, sandbox, has_terminal: false };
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
        self.background.list().into_iter().map(view_of).collect()
    }

    async fn stop(&self, id: &str) -> Result<(), Failure> {
        let job = self.background.get(id).map_err(|_| Failure::new(format!("there is no job {id}")))?;
        self.background.mark_stopped_by_user(id);
        job.kill().await;
        Ok(())
    }

    fn move_to_background(&self, session: &SessionId) -> Result<(), Failure> {
        if self.waits.end_all(session) == 0 {
            return Err(Failure::new("the model is not waiting for a command").of(Kind::Conflict));
        }
        Ok(())
    }

    fn has_ended_jobs(&self, session: &SessionId) -> bool {
        self.background.unreported(session).iter().any(|listed| listed.job.exit_code().is_some())
    }

    fn take_ended_jobs(&self, context: &ToolContext) -> Vec<EndedJob> {
        let mut ended = Vec::new();
        for listed in self.background.unreported(&context.session) {
            let Some(exit_code) = listed.job.exit_code() else { continue };
            self.background.mark_reported(&listed.id, &context.session);
            let mut output = listed.job.output().take_unread(NOTICE_ROOM);
            if !listed.was_stopped_by_user
                && let Some(hint) = listed.job.sandbox_hint(&output)
            {
                output = format!("{output}\n{hint}").trim_start().to_owned();
            }
            ended.push(ended_job(listed, exit_code.into(), output));
        }
        ended
    }

    async fn wait_for_own_end(&self, session: &SessionId) -> Option<()> {
        loop {
            let mut exits = JoinSet::new();
            for listed in self.background.unreported(session) {
                if listed.was_stopped_by_user {
                    continue;
                }
                if listed.job.exit_code().is_some() {
                    return Some(());
                }
                exits.spawn(async move { listed.job.wait().await });
            }
            // The list is read again, since the job that has ended may have been stopped.
            exits.join_next().await?.ok()?;
        }
    }

    fn hand_over(&self, subagent: &SessionId, parent: &SessionId) {
        self.background.change_owner(subagent, parent);
    }

    async fn run(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        self.run_to_end(command, None, Duration::MAX, context).await
    }

    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        let mut sandbox = self.sandboxes.require(&context.settings)?;
        if let Some(sandbox) = &mut sandbox {
            sandbox.hide(inspection::untracked_guarded_files(&context.settings).await);
            sandbox.hide(OutputFiles::new(&context.settings).of_other_projects());
        }
        self.run_to_end(command, sandbox, CHECK_TIMEOUT, context).await
    }

    fn has_slow_commands(&self, session: &SessionId) -> bool {
        self.background.unreported(session).iter().any(|listed| listed.is_slow)
    }

    async fn finish_slow_commands(&self, limit: Duration, context: &ToolContext) -> Vec<EndedJob> {
        let start = Instant::now();
        let mut ended = Vec::new();
        for listed in self.background.unreported(&context.session) {
            if !listed.is_slow {
                continue;
            }
            let finished = wait_or_kill(&listed.job, start, limit, context).await;
            self.background.mark_reported(&listed.id, &context.session);
            ended.push(ended_job(listed, finished.exit_code, finished.output));
        }
        ended
    }

    fn custom_tool(&self, tool: &CustomTool) -> Arc<dyn Tool> {
        Arc::new(CommandTool { tool: tool.clone(), shell: self.runner.shell().clone() })
    }

    fn sandbox(&self, settings: &Settings) -> SandboxStatus {
        self.sandboxes.status(settings)
    }
}

fn view_of(ListedJob { id, job, .. }: ListedJob) -> JobView {
    let output = job.output().tail(MAX_WHOLE_BYTES).trim_end().to_owned();
    JobView {
        id,
        seconds_since_start: job.started_at.elapsed().as_secs(),
        exit_code: job.exit_code(),
        output,
        command: job.spec.command,
        description: job.spec.description,
    }
}

fn ended_job(listed: ListedJob, exit_code: i64, output: String) -> EndedJob {
    EndedJob {
        id: listed.id,
        command: listed.job.spec.command,
        exit_code,
        output,
        was_slow: listed.is_slow,
        was_stopped_by_user: listed.was_stopped_by_user,
    }
}

/// Waits for a job, and kills it on a cancel or once `timeout` has passed since `start`.
async fn wait_or_kill(job: &Job, start: Instant, timeout: Duration, context: &ToolContext) -> ShellCommand {
    let remaining = timeout.saturating_sub(start.elapsed());
    let end = wait::wait(job, Until::Exit, remaining, context).await;
    let exit_code = if end == WaitEnd::Exited { job.exit_code() } else { None };
    if exit_code.is_none() {
        job.kill().await;
    }
    let mut output = job.output().take_unread(Room::within(context.max_output_bytes));
    if end == WaitEnd::TimedOut {
        output += &format!("\n(Stopped after {} minutes.)", timeout.as_secs() / 60);
    }
    ShellCommand { command: job.spec.command.clone(), output, exit_code: exit_code.unwrap_or(INTERRUPTED).into() }
}
