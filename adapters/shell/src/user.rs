//! Jobs as the user sees them, and the user's own commands.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::message::ShellCommand;
use crush_ports::protocol::JobView;
use crush_ports::tool::ToolContext;

use crate::job::JobSpec;
use crate::jobs::Jobs;

/// As a shell reports an interrupt.
const CANCELLED: i32 = 130;

#[async_trait]
impl crush_ports::jobs::Jobs for Jobs {
    fn list(&self) -> Vec<JobView> {
        let view = |(id, job): (String, crate::job::Job)| JobView {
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
        let spec =
            JobSpec { command: command.to_owned(), description: String::new(), dir: context.settings.cwd.clone() };
        let job = self.start(spec, context).map_err(|error| Failure::new(error.0))?;
        let is_cancelled = context.cancel.run_until_cancelled(job.follow(&context.progress)).await.is_none();
        if is_cancelled {
            job.kill().await;
        }
        let exit_code = job.exit_code().filter(|_| !is_cancelled).unwrap_or(CANCELLED).into();
        Ok(ShellCommand { command: command.to_owned(), output: job.output().replace('\0', "␀"), exit_code })
    }
}
