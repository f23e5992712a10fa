//! The `bash` tool.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use crush_domain::permission::{Access, Confinement, ShellLine};
use crush_ports::protocol::Preview;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::job::JobSpec;
use crate::jobs::Jobs;
use crate::{inspection, line, sandbox};

/// Linux refuses an argument of 128 KiB.
const MAX_COMMAND_BYTES: usize = 120_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Long enough to report a background command that fails as it starts.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Bash(pub Arc<Jobs>);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    description: Option<String>,
    working_dir: Option<String>,
    run_in_background: Option<bool>,
    auto_background_after: Option<u32>,
    outside_sandbox: Option<bool>,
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
            parameters: json!({
                "type": "object",
                "properties": {
                    "description": {"type": "string", "description": "What it does, in a few words"},
                    "command": {"type": "string"},
                    "working_dir": {"type": "string", "description": "Default: the workspace"},
                    "run_in_background": {"type": "boolean"},
                    "auto_background_after": {"type": "integer", "description": "Seconds; default 60"},
                },
                "required": ["description", "command"],
            }),
            action: "execute",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { command, description, working_dir, run_in_background, auto_background_after, outside_sandbox } =
            arguments(input)?;
        if command.trim().is_empty() || command.contains('\0') {
            return Err("The command is empty or holds a NUL byte.".into());
        }
        if command.len() > MAX_COMMAND_BYTES {
            return Err(
                format!("The command is over {MAX_COMMAND_BYTES} bytes. Write it to a file and run that.").into()
            );
        }
        let named = context.settings.cwd.join(working_dir.unwrap_or_default());
        let dir = crush_files::resolve(&named).ok().filter(|dir| dir.is_dir());
        let dir = dir.ok_or_else(|| format!("working_dir {} is not a folder.", named.display()))?;
        let timeout = match (run_in_background, auto_background_after) {
            (Some(true), _) => BACKGROUND_TIMEOUT,
            (_, Some(seconds @ 1..)) => Duration::from_secs(seconds.into()),
            _ => DEFAULT_TIMEOUT,
        };
        let is_background = run_in_background == Some(true);
        let cell = self.0.sandboxes.require(&context.settings, &self.0.shell);
        let cell = cell.map_err(|failure| format!("Not run: {}.", failure.message))?;
        let (confinement, cell) = match cell {
            None => (Confinement::None, None),
            Some(_) if outside_sandbox == Some(true) => (Confinement::Outside, None),
            cell => (Confinement::Inside, cell),
        };
        let line = ShellLine { confinement, ..line::analyse(&command, &dir, &context.settings.env) };
        let spec = JobSpec { command, description: description.unwrap_or_default(), dir, cell };
        Ok(Box::new(Run { jobs: self.0.clone(), spec, line, is_hiding: false, timeout, is_background }))
    }

    async fn shut_down(&self) {
        self.0.shut_down().await;
    }
}

struct Run {
    jobs: Arc<Jobs>,
    spec: JobSpec,
    line: ShellLine,
    /// Whether the project's secrets have been added to what the sandbox hides.
    is_hiding: bool,
    timeout: Duration,
    /// Whether the model asked for a background job, such as a server.
    is_background: bool,
}

impl Run {
    async fn hide_guarded_files(&mut self, context: &ToolContext) {
        if let Some(cell) = &mut self.spec.cell
            && !self.is_hiding
        {
            *cell = cell.hiding(inspection::untracked_guarded_files(&context.settings).await);
            self.is_hiding = true;
        }
    }
}

#[async_trait]
impl Invocation for Run {
    fn access(&self) -> Access {
        Access::Run(self.line.clone())
    }

    async fn inspect(&mut self, context: &ToolContext) {
        inspection::inspect(&mut self.line, &context.settings).await;
        self.hide_guarded_files(context).await;
        if let Some(cell) = &self.spec.cell {
            self.line.forget_unreadable(|path| cell.hides(path));
        }
    }

    async fn preview(&self, _: &ToolContext) -> Result<Preview, ToolError> {
        let JobSpec { command, description, dir, .. } = self.spec.clone();
        Ok(Preview::Command { command, description, dir })
    }

    async fn run(mut self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let start_time = milliseconds();
        self.hide_guarded_files(context).await;
        let missing_paths = self.spec.cell.as_ref().map(|cell| cell.missing_paths()).unwrap_or_default();
        let job = self.jobs.start(self.spec, context)?;
        let wait = tokio::time::timeout(self.timeout, job.follow(&context.progress));
        if context.cancel.run_until_cancelled(wait).await.is_none() {
            job.kill().await;
            sandbox::rename_created(&missing_paths);
            return Err(format!("{}\nCancelled by the user.", job.output()).trim_start().into());
        }

        let (exit_code, output) = (job.exit_code(), job.output());
        let mut metadata = json!({
            "start_time": start_time,
            "end_time": milliseconds(),
            "output": output,
            "exit_code": exit_code,
            "description": job.spec.description,
            "working_directory": job.spec.dir.to_string_lossy(),
        });
        if job.has_only_printed() {
            metadata[crush_domain::project::undo::ONLY_PRINTED] = true.into();
        }
        let ending = match exit_code {
            Some(0) if output.is_empty() => "no output".to_owned(),
            Some(0) => String::new(),
            Some(code) => format!("Exit code {code}"),
            None => {
                let kept = self.jobs.keep(job.clone());
                if kept.is_err() {
                    job.kill().await;
                }
                let id = kept?;
                if !self.is_background {
                    self.jobs.mark_slow(&id, &context.session);
                }
                metadata["background"] = true.into();
                metadata["shell_id"] = id.as_str().into();
                format!("Still running, as job {id}. Read it with job_output and stop it with job_kill.")
            }
        };
        let notes = [job.sandbox_hint().into_iter().collect(), sandbox::rename_created(&missing_paths)].concat();
        // Readers of our database look for the exit code at the end.
        let parts: Vec<_> = [output].into_iter().chain(notes).chain([ending]).filter(|part| !part.is_empty()).collect();
        Ok(ToolOutput::new(parts.join("\n"), metadata))
    }
}

fn milliseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
