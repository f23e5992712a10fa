//! The `job_output` tool, which reports a background job's status and output, and can wait for its end.

use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::background::BackgroundJobs;
use crate::job::Job;

pub(crate) struct JobOutput {
    background: Arc<BackgroundJobs>,
}

impl JobOutput {
    pub(crate) fn new(background: Arc<BackgroundJobs>) -> Self {
        Self { background }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    shell_id: String,
    /// Block until it ends
    wait: Option<bool>,
}

impl Tool for JobOutput {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "job_output".into(),
            description: "Get a background job's status and output so far.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "read",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        let job = self.background.get(&arguments.shell_id)?;
        Ok(Box::new(PlannedRead { background: Arc::clone(&self.background), arguments, job }))
    }
}

struct PlannedRead {
    background: Arc<BackgroundJobs>,
    arguments: Arguments,
    job: Job,
}

#[async_trait]
impl Invocation for PlannedRead {
    /// The job was permitted when it was started, so this needs no permission of its own.
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { background, arguments: Arguments { shell_id, wait }, job } = *self;
        if wait == Some(true) {
            context.cancel.run_until_cancelled(job.wait()).await;
        }
        let exit_code = job.exit_code();
        if exit_code.is_some() {
            background.mark_reported(&shell_id);
        }
        let metadata = json!({
            "shell_id": shell_id,
            "command": job.spec.command,
            "description": job.spec.description,
            "done": exit_code.is_some(),
            "working_directory": job.spec.dir.to_string_lossy(),
        });
        Ok(ToolOutput::new(report(&job, exit_code), metadata))
    }
}

fn report(job: &Job, exit_code: Option<i32>) -> String {
    let status = if exit_code.is_some() { "completed" } else { "running" };
    let mut text = format!("Status: {status}\n\n{}", job.output());
    if let Some(hint) = job.sandbox_hint() {
        let _ = write!(text, "\n{hint}");
    }
    match exit_code {
        Some(0) => {}
        Some(code) => {
            let _ = write!(text, "\nExit code {code}");
        }
        // The time makes each result differ, so that polling a quiet job is not taken for a model stuck in a loop.
        None => {
            let seconds = job.started_at.elapsed().as_secs();
            let _ = write!(text, "\n(For {seconds} s so far. Set wait to block until it ends.)");
        }
    }
    text
}
