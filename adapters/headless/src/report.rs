//! The result of a run, which the JSON formats print last. Scripts rely on its keys.

use crush_domain::failure::{Failure, Kind, Stop};
use crush_domain::session::SessionId;
use crush_domain::turn::Outcome;
use crush_domain::turn::limits::Spent;
use serde_json::{Value, json};

use crate::answer::AnswerWriter;
use crate::options::OutputFormat;
use crate::status::Status;
use crate::{console, schema};

pub(crate) fn needs_approval(message: &str) -> Failure {
    Failure::new(message).of(Kind::Stop(Stop::NeedsApproval))
}

/// What is known of a run so far. It can be printed at any point, since a signal may end the run early.
#[derive(Default)]
pub struct Report {
    pub(crate) session: Option<SessionId>,
    /// The text of the latest complete reply.
    pub(crate) answer: String,
    /// The answer as JSON, once it has passed the check of `--output-schema`.
    pub(crate) structured_output: Option<Value>,
    pub(crate) spent: Spent,
    /// The entries of a race.
    pub(crate) candidates: Option<Value>,
    failure: Option<Failure>,
}

impl Report {
    /// The result line for a run whose command line could not be parsed.
    pub fn usage_error_line(failure: Failure) -> String {
        let report = Self { failure: Some(failure), ..Self::default() };
        console::json_line(&report.to_json(Status::Usage))
    }

    /// Records why the run has failed, prints that on stderr, and returns `status`.
    pub fn fail(&mut self, status: Status, failure: Failure) -> Status {
        status.explain(&failure);
        self.failure = Some(failure);
        status
    }

    /// Turns the way in which a turn has ended into a status, and reports the reason unless the turn went well.
    pub(crate) fn record_outcome(&mut self, outcome: Outcome) -> Status {
        match outcome {
            Outcome::Done => Status::Done,
            Outcome::Denied => self.fail(Status::Stopped, needs_approval("you refused a call")),
            Outcome::Cancelled => self.fail(Status::Error, Failure::new("the turn was cancelled")),
            Outcome::Stopped(failure) => self.fail(Status::Stopped, failure),
            Outcome::Failed(failure) => self.fail(Status::Error, failure),
        }
    }

    /// Takes the answer for JSON. The engine has checked it against the schema.
    pub(crate) fn parse_structured_output(&mut self) {
        self.structured_output = schema::extract_json(&self.answer).ok();
    }

    /// Prints the last line of the output. In the text format, only structured output is left to print.
    pub async fn print(&self, format: OutputFormat, status: Status) -> Result<(), Failure> {
        let line = match (format, &self.structured_output) {
            (OutputFormat::Text, None) => return Ok(()),
            (OutputFormat::Text, Some(value)) => console::json_line(value),
            (OutputFormat::Json | OutputFormat::StreamJson, _) => console::json_line(&self.to_json(status)),
        };
        AnswerWriter::new().write_raw(&line).await
    }

    fn to_json(&self, status: Status) -> Value {
        let answer = match &self.structured_output {
            Some(value) => value.to_string(),
            None => self.answer.clone(),
        };
        let Spent { steps, usage, cost, .. } = self.spent;
        let mut result = json!({
            "type": "result",
            "session_id": self.session,
            "result": answer,
            "stop_reason": self.stop_reason(status),
            "is_error": status != Status::Done,
            "steps": steps,
            "cost": cost,
            "usage": {
                "input": usage.input,
                "output": usage.output,
                "cache_read": usage.cache_read,
                "cache_write": usage.cache_write,
            },
        });
        if let Some(value) = &self.structured_output {
            result["structured_output"] = value.clone();
        }
        if let Some(candidates) = &self.candidates {
            result["candidates"] = candidates.clone();
        }
        if let Some(failure) = &self.failure {
            result["error"] = json!({"message": failure.message, "hint": failure.hint});
        }
        result
    }

    fn stop_reason(&self, status: Status) -> Value {
        let failure_kind = self.failure.as_ref().map(|failure| failure.kind);
        match (status, failure_kind) {
            (Status::Done, _) => json!("end_turn"),
            (Status::Signalled(_), _) => json!("interrupted"),
            (_, Some(Kind::Stop(stop))) => json!(stop),
            (Status::Stopped, _) => json!("stopped"),
            _ => json!("error"),
        }
    }
}
