//! The `job_output` tool, which reports a background job's status and new output, and can wait for either.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crush_domain::permission::Access;
use crush_domain::tool::long_output::Room;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec, arguments, parameters_of};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::background::BackgroundJobs;
use crate::job::Job;
use crate::wait::{Until, WaitEnd, Waits};

const DEFAULT_WAIT_SECONDS: u64 = 60;
const MAX_WAIT_SECONDS: u64 = 600;

pub(crate) struct JobOutput {
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
}

impl JobOutput {
    pub(crate) fn new(background: Arc<BackgroundJobs>, waits: Arc<Waits>) -> Self {
        Self { background, waits }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    shell_id: String,
    /// Block until it ends
    wait: Option<bool>,
    /// Seconds; default 60, at most 600
    timeout: Option<u64>,
    /// Wait until a line matches this regex
    pattern: Option<String>,
}

impl Arguments {
    /// Returns what the call waits for and for how long, or `None` if it returns at once.
    fn wait(&self) -> Result<Option<(Until, Duration)>, ToolError> {
        // Some models fill in every parameter, with 0 or an empty text for those that they do not mean.
        let seconds = self.timeout.filter(|&seconds| seconds > 0);
        let until = match self.pattern.as_deref() {
            None | Some("") if self.wait != Some(true) && seconds.is_none() => return Ok(None),
            None | Some("") => Until::Exit,
            Some(pattern) => Until::Match(
                Regex::new(pattern)
                    .map_err(|error| format!("pattern is not a valid regex: {error}. Correct it and call again."))?,
            ),
        };
        Ok(Some((until, Duration::from_secs(seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(MAX_WAIT_SECONDS)))))
    }
}

impl Tool for JobOutput {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "job_output".into(),
            description: "Get a background job's status and new output.".into(),
            parameters: parameters_of::<Arguments>(),
            action: "read",
            read_only: false,
        }
    }

    fn plan(&self, input: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = arguments(input)?;
        let job = self.background.get(&arguments.shell_id)?;
        let wait = arguments.wait()?;
        Ok(Box::new(PlannedRead {
            background: Arc::clone(&self.background),
            waits: Arc::clone(&self.waits),
            shell_id: arguments.shell_id,
            wait,
            job,
        }))
    }
}

struct PlannedRead {
    background: Arc<BackgroundJobs>,
    waits: Arc<Waits>,
    shell_id: String,
    wait: Option<(Until, Duration)>,
    job: Job,
}

#[async_trait]
impl Invocation for PlannedRead {
    /// The job was permitted when it was started, so this needs no permission of its own.
    fn access(&self) -> Access {
        Access::None
    }

    async fn run(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { background, waits, shell_id, wait, job } = *self;
        let mut end = None;
        if let Some((until, timeout)) = wait {
            end = Some(waits.wait(&job, until, timeout, context).await);
        }
        let exit_code = job.exit_code();
        if exit_code.is_some() {
            background.mark_reported(&shell_id, &context.session);
        }
        let metadata = json!({
            "shell_id": shell_id,
            "command": job.spec.command,
            "description": job.spec.description,
            "done": exit_code.is_some(),
            "working_directory": job.spec.dir.to_string_lossy(),
        });
        Ok(ToolOutput::new(report(&job, exit_code, end, context), metadata))
    }
}

/// `end` is how the call's wait ended, if it waited.
fn report(job: &Job, exit_code: Option<i32>, end: Option<WaitEnd>, context: &ToolContext) -> String {
    let status = if exit_code.is_some() { "completed" } else { "running" };
    let output = job.output().take_unread(Room::within(context.max_output_bytes));
    let mut text = format!("Status: {status}\n\n{}", if output.is_empty() { "no new output" } else { &output });
    if let Some(hint) = job.sandbox_hint(&output) {
        text += &format!("\n{hint}");
    }
    match exit_code {
        Some(0) => {}
        Some(code) => text += &format!("\nExit code {code}"),
        // The time makes each result differ, so that polling a quiet job is not taken for a model stuck in a loop.
        None => text += &format!("\n(For {} s so far.{})", job.started_at.elapsed().as_secs(), remark_on(end)),
    }
    text
}

fn remark_on(end: Option<WaitEnd>) -> &'static str {
    match end {
        None => " To wait, set timeout or pattern.",
        Some(WaitEnd::TimedOut) => " The wait timed out.",
        Some(WaitEnd::Matched) => " The pattern matched.",
        Some(WaitEnd::MovedToBackground | WaitEnd::Cancelled) => " The user ended the wait, so go on without it.",
        Some(WaitEnd::Exited | WaitEnd::Quiet) => "",
    }
}
