//! The `job_kill` tool, which stops a background job and forgets it.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::background::BackgroundJobs;
use crate::job::Job;

pub(crate) struct JobKill {
    background: Arc<BackgroundJobs>,
}

impl JobKill {
    pub(crate) fn new(background: Arc<BackgroundJobs>) -> Self {
        Self { background }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    shell_id: String,
}

impl Tool for JobKill {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "job_kill".into(),
            description: "Stop a background job.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "execute",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { shell_id } = arguments(input)?;
        let job = self.background.get(&shell_id)?;
        Ok(Box::new(PlannedKill { background: Arc::clone(&self.background), shell_id, job }))
    }
}

struct PlannedKill {
    background: Arc<BackgroundJobs>,
    shell_id: String,
    job: Job,
}

#[async_trait]
impl Invocation for PlannedKill {
    /// The job was permitted when it was started, so this needs no permission of its own.
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { background, shell_id, job } = *self;
        job.kill().await;
        background.remove(&shell_id);
        let metadata = json!({"shell_id": shell_id, "command": job.spec.command, "description": job.spec.description});
        Ok(ToolOutput::new(format!("Stopped job {shell_id}."), metadata))
    }
}
