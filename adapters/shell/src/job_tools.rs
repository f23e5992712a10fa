//! The `job_output` and `job_kill` tools.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::job::Job;
use crate::jobs::Jobs;

#[derive(Clone)]
pub(crate) enum JobTool {
    Output(Arc<Jobs>),
    Kill(Arc<Jobs>),
}

#[derive(Deserialize)]
struct Arguments {
    shell_id: String,
    wait: Option<bool>,
}

impl Tool for JobTool {
    fn spec(&self) -> ToolSpec {
        let mut parameters =
            json!({"type": "object", "properties": {"shell_id": {"type": "string"}}, "required": ["shell_id"]});
        let (name, description, action) = match self {
            Self::Output(_) => {
                parameters["properties"]["wait"] = json!({"type": "boolean", "description": "Block until it ends"});
                ("job_output", "Get a background job's status and output so far.", "read")
            }
            Self::Kill(_) => ("job_kill", "Stop a background job.", "execute"),
        };
        ToolSpec { name: name.into(), description: description.into(), parameters, action, read_only: false }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        let (Self::Output(jobs) | Self::Kill(jobs)) = self;
        Ok(Box::new(JobCall { job: jobs.get(&arguments.shell_id)?, tool: self.clone(), arguments }))
    }
}

struct JobCall {
    tool: JobTool,
    job: Job,
    arguments: Arguments,
}

#[async_trait]
impl Invocation for JobCall {
    /// The job was permitted when it was started.
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { tool, job, arguments: Arguments { shell_id, wait } } = *self;
        let mut metadata =
            json!({"shell_id": shell_id, "command": job.spec.command, "description": job.spec.description});
        if let JobTool::Kill(jobs) = &tool {
            job.kill().await;
            jobs.forget(&shell_id);
            return Ok(ToolOutput::new(format!("Stopped job {shell_id}."), metadata));
        }

        if wait == Some(true) {
            context.cancel.run_until_cancelled(job.ended()).await;
        }
        let exit_code = job.exit_code();
        if let (JobTool::Output(jobs), Some(_)) = (&tool, exit_code) {
            jobs.mark_reported(&shell_id);
        }
        metadata["done"] = exit_code.is_some().into();
        metadata["working_directory"] = job.spec.dir.to_string_lossy().into();
        // The time shows that a quiet job is not a loop.
        let (status, ending) = match exit_code {
            None => (
                "running",
                format!("\n(For {} s so far. Set wait to block until it ends.)", job.started_at.elapsed().as_secs()),
            ),
            Some(0) => ("completed", String::new()),
            Some(code) => ("completed", format!("\nExit code {code}")),
        };
        let note = job.sandbox_hint().map(|note| format!("\n{note}")).unwrap_or_default();
        Ok(ToolOutput::new(format!("Status: {status}\n\n{}{note}{ending}", job.output()), metadata))
    }
}
