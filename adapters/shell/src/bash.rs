//! The `bash` tool, which runs a command and waits a while for it. A command that takes longer becomes a
//! background job.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use crush_domain::permission::{Access, Confinement, ShellLine};
use crush_domain::project::undo::ONLY_PRINTED;
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::background::BackgroundJobs;
use crate::job::{Job, JobSpec};
use crate::runner::JobRunner;
use crate::sandbox::{MissingPaths, SandboxCache};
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
    // `SandboxStatus::describe` adds this field to the schema, and only when there is a sandbox.
    #[schemars(skip)]
    outside_sandbox: Option<bool>,
}

impl Arguments {
    fn wants_background(&self) -> bool {
        self.run_in_background == Some(true)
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
}

impl Bash {
    pub(crate) fn new(sandboxes: Arc<SandboxCache>, runner: Arc<JobRunner>, background: Arc<BackgroundJobs>) -> Self {
        Self { sandboxes, runner, background }
    }
}

#[async_trait]
impl Tool for Bash {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "bash".into(),
            description:
                "Run a command in a fresh bash, with no stdin or terminal. Returns stdout and stderr together; \
                long output loses its middle. A slow command becomes a background job. \
                Start servers with run_in_background, not &."
                    .into(),
            parameters: parameters_of::<Arguments>(),
            action: "execute",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        let timeout = arguments.timeout();
        let wants_background = arguments.wants_background();
        let Arguments { description, command, working_dir, outside_sandbox, .. } = arguments;
        check_command(&command)?;

        let named_dir = context.settings.cwd.join(working_dir.unwrap_or_default());
        let Some(dir) = crush_files::resolve(&named_dir).ok().filter(|dir| dir.is_dir()) else {
            return Err(format!("working_dir {} is not a folder.", named_dir.display()).into());
        };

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
            spec: JobSpec { command, description: description.unwrap_or_default(), dir, sandbox },
            line,
            has_hidden_guarded_files: false,
            timeout,
            wants_background,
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
    spec: JobSpec,
    line: ShellLine,
    /// Whether the project's secrets have been added to what the sandbox hides.
    has_hidden_guarded_files: bool,
    timeout: Duration,
    /// Whether the model asked for a background job, such as a server.
    wants_background: bool,
}

impl PlannedCommand {
    /// Has the sandbox hide the project's secrets. Finding them takes a walk, so it is done only once.
    async fn hide_guarded_files(&mut self, context: &ToolContext) {
        if let Some(sandbox) = &mut self.spec.sandbox
            && !self.has_hidden_guarded_files
        {
            sandbox.hide(inspection::untracked_guarded_files(&context.settings).await);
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
        let start_time = unix_milliseconds();
        self.hide_guarded_files(context).await;
        let missing_paths = MissingPaths::find(self.spec.sandbox.as_ref());
        let job = self.runner.start(self.spec, context)?;
        let wait = tokio::time::timeout(self.timeout, job.wait_showing_output(&context.progress));
        if context.cancel.run_until_cancelled(wait).await.is_none() {
            job.kill().await;
            missing_paths.rename_created();
            return Err(format!("{}\nCancelled by the user.", job.output()).trim_start().into());
        }

        let exit_code = job.exit_code();
        let output = job.output();
        let mut metadata = json!({
            "start_time": start_time,
            "end_time": unix_milliseconds(),
            "output": output,
            "exit_code": exit_code,
            "description": job.spec.description,
            "working_directory": job.spec.dir.to_string_lossy(),
        });
        if job.has_only_printed() {
            metadata[ONLY_PRINTED] = true.into();
        }
        let ending = match exit_code {
            Some(0) if output.is_empty() => "no output".to_owned(),
            Some(0) => String::new(),
            Some(code) => format!("Exit code {code}"),
            None => {
                let id = move_to_background(&job, &self.background).await?;
                if !self.wants_background {
                    self.background.mark_slow(&id, &context.session);
                }
                metadata["background"] = true.into();
                metadata["shell_id"] = id.as_str().into();
                format!("Still running, as job {id}. Read it with job_output and stop it with job_kill.")
            }
        };

        let mut parts = vec![output];
        if let Some(hint) = job.sandbox_hint() {
            parts.push(hint);
        }
        parts.extend(missing_paths.rename_created());
        // Readers of our database look for the exit code at the end.
        parts.push(ending);
        parts.retain(|part| !part.is_empty());
        Ok(ToolOutput::new(parts.join("\n"), metadata))
    }
}

/// Returns the job's new id. If there is no room for it, the job is killed, since nobody could reach it later.
async fn move_to_background(job: &Job, background: &BackgroundJobs) -> Result<String, ToolError> {
    let added = background.add(job.clone());
    if added.is_err() {
        job.kill().await;
    }
    added
}

fn unix_milliseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
