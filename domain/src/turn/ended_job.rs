//! Telling the model that a background job has ended.
//!
//! A job is *slow* if it was moved to the background only because it took long. Jobs end when Crush exits, so before a
//! turn of `crush run` ends, it waits for the slow ones.

use std::time::Duration;

use crate::session::message::{Attachment, AttachmentContent};
use crate::text;

/// How long a turn waits for all slow jobs together, before it stops them.
pub const WAIT_LIMIT: Duration = Duration::from_mins(10);
const MAX_COMMAND_CHARS: usize = 60;

/// A job whose end the model has not been told of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EndedJob {
    pub id: String,
    pub command: String,
    pub exit_code: i64,
    /// The output that the model has not seen, or its two ends.
    pub output: String,
    pub was_slow: bool,
    pub was_stopped_by_user: bool,
}

impl EndedJob {
    /// The notice for the model. It is stored as an attachment, because Go Crush can read that.
    pub fn report(&self) -> Attachment {
        let command = text::one_line(&self.command, MAX_COMMAND_CHARS);
        let mut text = format!("Job {} (`{command}`) ", self.id);
        if self.was_stopped_by_user {
            text += "was stopped by the user";
        } else {
            text += &format!("ended with exit code {}", self.exit_code);
        }
        if self.output.is_empty() {
            text += ".";
        } else {
            text += &format!(":\n{}", self.output);
        }
        notice(text)
    }
}

/// The notice that follows the reports of the jobs that were still running when the model answered.
pub fn request_to_go_on() -> Attachment {
    notice("Go on if this leaves work to do, and otherwise give your final answer.".to_owned())
}

fn notice(text: String) -> Attachment {
    Attachment {
        path: Attachment::ENDED_JOB.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}
