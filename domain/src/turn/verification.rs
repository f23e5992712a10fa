//! The project's own check, which runs before a turn that changed files ends.

use crate::failure::{Failure, Kind, Stop};
use crate::session::message::{Attachment, AttachmentContent, Message, Part, ShellCommand};
use crate::text;

/// The name of the attachment that [`feedback`] makes.
pub const NAME: &str = "verify-command";
pub(crate) const MAX_REPAIRS: u32 = 3;

/// Kept as an attachment, because Go Crush can read that.
pub fn feedback(ShellCommand { command, output, exit_code }: &ShellCommand) -> Attachment {
    let text = format!(
        "`{command}` failed with exit code {exit_code}:\n{output}\n\n\
         This is the project's check. Fix the cause, without weakening it; it runs again when you finish."
    );
    Attachment {
        path: Attachment::FAILED_CHECK.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}

pub fn is_feedback(attachment: &Attachment) -> bool {
    attachment.path == Attachment::FAILED_CHECK
}

pub fn feedback_in(message: &Message) -> Option<&str> {
    match &message.parts[..] {
        [Part::Attachment(it @ Attachment { content: AttachmentContent::Text { text, .. }, .. })]
            if is_feedback(it) =>
        {
            Some(text)
        }
        _ => None,
    }
}

pub(crate) fn gave_up(ShellCommand { command, output, .. }: &ShellCommand) -> Failure {
    let (command, end) = (text::one_line(command, 80), text::tail(output, 600));
    Failure::new(format!("`{command}` still fails after {MAX_REPAIRS} repairs:\n{end}").trim_end())
        .hint("say what to try, or undo the turn")
        .of(Kind::Stop(Stop::CheckFailed))
}
