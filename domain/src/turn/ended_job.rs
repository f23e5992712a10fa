//! Commands that were moved to the background only because they were slow.
//!
//! Background jobs end when Crush exits. So before a turn of `crush run` ends, it waits for these commands and tells
//! the model how they ended.

use std::time::Duration;

use crate::session::message::{Attachment, AttachmentContent, ShellCommand};

/// How long a turn waits for all such commands together, before it stops them.
pub const WAIT_LIMIT: Duration = Duration::from_mins(10);

/// The notice that tells the model how a slow command ended. It is stored as an attachment, because Go Crush can read
/// that.
pub fn report(ended: &ShellCommand) -> Attachment {
    let ShellCommand { command, output, exit_code } = ended;
    let text = format!(
        "`{command}` was still running when you answered. It has now ended with exit code {exit_code}:\n{output}\n\n\
         Go on if this leaves work to do, and otherwise give your final answer."
    );
    Attachment {
        path: Attachment::ENDED_JOB.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}

/// Whether [`report`] made this attachment.
pub fn is_report(attachment: &Attachment) -> bool {
    attachment.path == Attachment::ENDED_JOB
}
