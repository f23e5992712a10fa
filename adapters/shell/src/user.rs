//! Jobs as the user sees them, and the user's own commands.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::message::ShellCommand;
use crush_domain::sandbox::Standing;
use crush_domain::settings::Settings;
use crush_ports::protocol::JobView;
use crush_ports::tool::ToolContext;

use crate::job::JobSpec;
use crate::jobs::Jobs;
use crate::sandbox::{self, Cell};

/// As a shell reports an interrupt.
const CANCELLED: i32 = 130;
const CHECK_LIMIT: Duration = Duration::from_mins(30);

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
        self.run_to_end(command, None, Duration::MAX, context).await
    }

    async fn check(&self, command: &str, context: &ToolContext) -> Result<ShellCommand, Failure> {
        self.run_to_end(command, self.cell(context), CHECK_LIMIT, context).await
    }

    fn sandbox(&self, settings: &Settings) -> Standing {
        self.cells.standing(settings, &self.shell)
    }
}

impl Jobs {
    async fn run_to_end(
        &self,
        command: &str,
        cell: Option<Arc<Cell>>,
        limit: Duration,
        context: &ToolContext,
    ) -> Result<ShellCommand, Failure> {
        let vacancies = cell.as_ref().map(|cell| cell.vacancies()).unwrap_or_default();
        let spec = JobSpec {
            command: command.to_owned(),
            description: String::new(),
            dir: context.settings.cwd.clone(),
            cell,
        };
        let job = self.start(spec, context).map_err(|error| Failure::new(error.0))?;
        let ended =
            context.cancel.run_until_cancelled(tokio::time::timeout(limit, job.follow(&context.progress))).await;
        let exit_code = job.exit_code().filter(|_| ended == Some(Ok(())));
        if exit_code.is_none() {
            job.kill().await;
        }
        let overdue =
            matches!(ended, Some(Err(_))).then(|| format!("(Stopped after {} minutes.)", limit.as_secs() / 60));
        let output = [job.output().replace('\0', "␀")].into_iter().chain(overdue).chain(sandbox::evict(&vacancies));
        Ok(ShellCommand {
            command: command.to_owned(),
            output: output.collect::<Vec<_>>().join("\n"),
            exit_code: exit_code.unwrap_or(CANCELLED).into(),
        })
    }
}
