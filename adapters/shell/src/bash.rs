//! The `bash` tool, which runs a command and waits a while for it. A command that takes longer becomes a
//! background job. The same tool types into a job's terminal, so that the rules and hooks for commands see that too.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::permission::{Access, Confinement, ShellLine};
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::background::BackgroundJobs;
use crate::job::{Job, JobSpec};
use crate::output::OutputFiles;
use crate::report::CallReport;
use crate::runner::JobRunner;
use crate::sandbox::{MissingPaths, SandboxCache};
use crate::typing::{Input, PlannedInput};
use crate::wait::{Until, WaitEnd, Waits};
use crate::{inspection, line};

/// The command is passed to bash as one argument, and Linux refuses an argument of 128 KiB.
const MAX_COMMAND_BYTES: usize = 120_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Even a background command is waited for this long, so that a failure as it starts is reported.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// What it does, in a few words
    // The model is told to give it, but a call without it still runs.
    #[schemars(required)]
    description: Option<String>,
    command: String,
    /// Default: the workspace
    working_dir: Option<String>,
    run_in_background: Option<bool>,
    /// Seconds; default 60
    auto_background_after: Option<u32>,
    /// For a program that reads input
    tty: Option<bool>,
    /// Type command into this tty job
    shell_id: Option<String>,
    // `SandboxStatus::describe` adds this field to the schema, and only when there is a sandbox.
    #[schemars(skip)]
    outside_sandbox: Option<bool>,
}

impl Arguments {
    fn wants_background(&self) -> bool {
        self.run_in_background == Some(true)
    }

    fn expects_slow_program(&self) -> bool {
        self.auto_background_after.is_some_and(|seconds| seconds > 0)
    }

    fn dir(&self, context: &ToolContext) -> Result<PathBuf, ToolError> {
        let named = context.settings.cwd.join(self.working_dir.as_deref().unwrap_or_default());
        match crush_files::resolve(&named) {
            Ok(dir) if dir.is_dir() => Ok(dir),
            _ => Err(format!("working_dir {} is not a folder.", named.display()).into()),
        }
    }

    /// Returns how long the call waits before its command becomes a background job.
    fn timeout(&self) -> Duration {
        if self.wants_background() {
            return BACKGROUND_TIMEOUT;
        }
        match self.auto_background_after {
            None | Some(0) => DEFAULT_TIMEOUT,
            Some(seconds) => Duration::from_secs(seconds.into()),
        }
    }
}

pub(crate) struct Bash {
    sandboxes: Arc<SandboxCache>,
    runner: Arc<JobRunner>,
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
}

impl Bash {
    pub(crate) fn new(
        sandboxes: Arc<SandboxCache>,
        runner: Arc<JobRunner>,
        background: Arc<BackgroundJobs>,
        waits: Arc<Waits>,
    ) -> Self {
        Self { sandboxes, runner, background, waits }
    }

    /// Plans a call that types into the job `id`.
    fn plan_input(&self, id: &str, arguments: &Arguments, context: &ToolContext) -> Result<PlannedInput, ToolError> {
        let job = self.background.get(id)?;
        let names_other_dir = arguments.working_dir.as_deref().is_some_and(|dir| !dir.is_empty())
            && arguments.dir(context)? != job.spec.dir;
        let leaves_sandbox = arguments.outside_sandbox == Some(true) && job.spec.sandbox.is_some();
        if names_other_dir || leaves_sandbox {
            return Err("Nothing was typed: working_dir and outside_sandbox cannot change a running job. \
                Leave them out, or leave out shell_id to start a new command."
                .into());
        }
        let input = Input {
            id: id.to_owned(),
            text: arguments.command.clone(),
            description: arguments.description.clone().unwrap_or_default(),
            timeout: arguments.timeout(),
            expects_slow_program: arguments.expects_slow_program(),
        };
        PlannedInput::new(input, job, self.background.clone(), self.waits.clone(), context)
    }
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "bash".into(),
            description: "Run a command in a fresh bash: cd, variables and source do not carry over. \
                Returns stdout and stderr together. A slow command becomes a background job. \
                Start servers with run_in_background, not &."
                .into(),
            parameters: parameters_of::<Arguments>(),
            action: "execute",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        // Some models fill in every parameter, and leave empty those that they do not mean.
        if let Some(id) = arguments.shell_id.as_deref().filter(|id| !id.trim().is_empty()) {
            return Ok(Box::new(self.plan_input(id, &arguments, context)?));
        }
        check_command(&arguments.command)?;
        let dir = arguments.dir(context)?;
        let timeout = arguments.timeout();
        let wants_background = arguments.wants_background();
        let expects_slow_program = arguments.expects_slow_program();
        let Arguments { description, command, tty, outside_sandbox, .. } = arguments;

        let available =
            self.sandboxes.require(&context.settings).map_err(|failure| format!("Not run: {}.", failure.message))?;
        let (confinement, sandbox) = match available {
            None => (Confinement::None, None),
            Some(_) if outside_sandbox == Some(true) => (Confinement::Outside, None),
            Some(sandbox) => (Confinement::Inside, Some(sandbox)),
        };
        let line = ShellLine { confinement, ..line::analyse(&command, &dir, &context.settings.env) };
        Ok(Box::new(PlannedCommand {
            runner: Arc::clone(&self.runner),
            background: Arc::clone(&self.background),
            waits: Arc::clone(&self.waits),
            spec: JobSpec {
                command,
                description: description.unwrap_or_default(),
                dir,
                sandbox,
                has_terminal: tty == Some(true),
            },
            line,
            has_hidden_guarded_files: false,
            timeout,
            wants_background,
            expects_slow_program,
        }))
    }

    async fn shut_down(&self) {
        self.runner.shut_down().await;
        self.background.clear();
        self.sandboxes.close();
    }
}

fn check_command(command: &str) -> Result<(), ToolError> {
    if command.trim().is_empty() || command.contains('\0') {
        return Err("The command is empty or holds a NUL byte.".into());
    }
    if command.len() > MAX_COMMAND_BYTES {
        return Err(format!("The command is over {MAX_COMMAND_BYTES} bytes. Write it to a file and run that.").into());
    }
    Ok(())
}

/// A command that has been analysed, and which waits for permission to run.
struct PlannedCommand {
    runner: Arc<JobRunner>,
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
    spec: JobSpec,
    line: ShellLine,
    /// Whether the project's secrets have been added to what the sandbox hides.
    has_hidden_guarded_files: bool,
    timeout: Duration,
    /// Whether the model asked for a background job, such as a server.
    wants_background: bool,
    expects_slow_program: bool,
}

impl PlannedCommand {
    /// Has the sandbox hide the project's secrets and other projects' output. That takes a walk, so it is done once.
    async fn hide_guarded_files(&mut self, context: &ToolContext) {
        if let Some(sandbox) = &mut self.spec.sandbox
            && !self.has_hidden_guarded_files
        {
            sandbox.hide(inspection::untracked_guarded_files(&context.settings).await);
            sandbox.hide(OutputFiles::new(&context.settings).of_other_projects());
            self.has_hidden_guarded_files = true;
        }
    }
}

#[async_trait]
impl Invocation for PlannedCommand {
    fn access(&self) -> Access {
        Access::Run(self.line.clone())
    }

    async fn inspect(&mut self, context: &ToolContext) {
        inspection::inspect(&mut self.line, &context.settings).await;
        self.hide_guarded_files(context).await;
        // The user need not be asked about a file that the command will be unable to read.
        if let Some(sandbox) = &self.spec.sandbox {
            self.line.forget_unreadable(|path| sandbox.hides(path));
        }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let JobSpec { command, description, dir, .. } = self.spec.clone();
        Ok(Preview::Command { command, description, dir })
    }

    async fn run(mut self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let mut report = CallReport::begin(self.spec.description.clone());
        self.hide_guarded_files(context).await;
        let missing_paths = MissingPaths::find(self.spec.sandbox.as_ref());
        let job = self.runner.start(self.spec, context)?;
        let quiet = Until::Quiet { after_bytes: 0, expects_slow_program: self.expects_slow_program };
        let until = if job.spec.has_terminal { quiet } else { Until::Exit };
        let end = self.waits.wait(&job, until, self.timeout, context).await;
        if end == WaitEnd::Cancelled {
            job.kill().await;
            missing_paths.rename_created();
            return Err(CallReport::cancelled(&job, context));
        }

        let exit_code = job.exit_code();
        if exit_code.is_none() {
            // A program on a terminal may wait for input for ever, so the end of a turn must not wait for it.
            let is_slow = !self.wants_background && !job.spec.has_terminal;
            report.job_id = Some(move_to_background(&job, is_slow, &self.background, context).await?);
        }
        report.notes.extend(missing_paths.rename_created());
        if end == WaitEnd::MovedToBackground && exit_code.is_none() {
            report.notes.push("The user moved this command to the background, so go on without waiting for it.".into());
        }
        Ok(report.finish(&job, exit_code, context))
    }
}

/// Returns the job's new id. If there is no room for it, the job is killed, since nobody could reach it later.
async fn move_to_background(
    job: &Job,
    is_slow: bool,
    background: &BackgroundJobs,
    context: &ToolContext,
) -> Result<String, ToolError> {
    let added = background.add(job.clone(), context, is_slow);
    if added.is_err() {
        job.kill().await;
    }
    added
}
