//! A command that became a background job only because it was slow.
//!
//! Jobs end when Crush exits. So before a script's turn ends, it waits for these and tells the model how they ended.

use std::time::Duration;

use crate::session::message::{Attachment, AttachmentContent, ShellCommand};

/// How long a turn waits for all such commands together, before it stops them.
pub const WAIT_LIMIT: Duration = Duration::from_mins(10);

/// The report is kept as an attachment, because Go Crush can read that.
pub fn report(ShellCommand { command, output, exit_code }: &ShellCommand) -> Attachment {
    let text = format!(
        "`{command}` was still running when you answered. It has now ended with exit code {exit_code}:\n{output}\n\n\
         Go on if this leaves work to do, and otherwise give your final answer."
    );
    Attachment {
        path: Attachment::ENDED_JOB.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}

pub fn is_report(attachment: &Attachment) -> bool {
    attachment.path == Attachment::ENDED_JOB
}
