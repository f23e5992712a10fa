//! Words the result of a `bash` call.

use std::time::SystemTime;

use crush_domain::project::undo::ONLY_PRINTED;
use crush_domain::tool::builtin::NO_OUTPUT;
use crush_domain::tool::long_output::Room;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput};
use serde_json::json;

use crate::job::Job;

/// What a call has to say besides its job's output.
pub(crate) struct CallReport {
    start_time: u64,
    description: String,
    /// The job's id, if it is a background job.
    pub job_id: Option<String>,
    /// Whether an earlier result has told the model how to work with the job.
    pub is_job_known: bool,
    pub notes: Vec<String>,
}

impl CallReport {
    pub(crate) fn begin(description: String) -> Self {
        Self { start_time: unix_milliseconds(), description, job_id: None, is_job_known: false, notes: Vec::new() }
    }

    pub(crate) fn cancelled(job: &Job, context: &ToolContext) -> ToolError {
        let output = job.output().take_unread(Room::within(context.max_output_bytes));
        format!("{output}\nCancelled by the user.").trim_start().into()
    }

    /// `exit_code` must have been read before this call, so that a job which has ended has all of its output shown.
    pub(crate) fn finish(self, job: &Job, exit_code: Option<i32>, context: &ToolContext) -> ToolOutput {
        let output = job.output().take_unread(Room::within(context.max_output_bytes));
        let mut metadata = json!({
            "start_time": self.start_time,
            "end_time": unix_milliseconds(),
            "output": output,
            "exit_code": exit_code,
            "description": self.description,
            "working_directory": job.spec.dir.to_string_lossy(),
        });
        if exit_code.is_some() && job.has_only_printed() {
            metadata[ONLY_PRINTED] = true.into();
        }
        if let Some(id) = &self.job_id {
            metadata["background"] = true.into();
            metadata["shell_id"] = id.as_str().into();
        }

        let ending = self.ending(job, exit_code, &output);
        let hint = job.sandbox_hint(&output);
        let mut parts = vec![output];
        parts.extend(hint);
        parts.extend(self.notes);
        // Readers of our database look for the exit code at the end.
        parts.push(ending);
        parts.retain(|part| !part.is_empty());
        ToolOutput::new(parts.join("\n"), metadata)
    }

    fn ending(&self, job: &Job, exit_code: Option<i32>, output: &str) -> String {
        let id = self.job_id.as_deref().unwrap_or_default();
        match exit_code {
            Some(0) if self.is_job_known => format!("Job {id} has ended."),
            Some(0) if output.is_empty() => NO_OUTPUT.to_owned(),
            Some(0) => String::new(),
            Some(code) => format!("Exit code {code}"),
            None if self.is_job_known => "(Still running.)".to_owned(),
            None if job.spec.has_terminal => format!(
                "Still running, as job {id}. To type a line, call bash with shell_id and command; \\u0003 is Ctrl+C. \
                 Wait with job_output and stop it with job_kill."
            ),
            None => format!(
                "Still running, as job {id}. You will be told when it ends. Read or wait for it with job_output, and \
                 stop it with job_kill."
            ),
        }
    }
}

fn unix_milliseconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
