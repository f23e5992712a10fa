//! The verify command, which the user sets with `verify-command`. It runs before a turn that changed files ends. If it
//! fails, the model is told so and tries to repair the cause. Messages to users call it the project's check.

use crate::failure::{Failure, Kind, Stop};
use crate::session::message::{Attachment, AttachmentContent, Message, Part, ShellCommand};
use crate::text;

/// The name that stands in for a tool's in the checkpoint of a check.
pub const NAME: &str = "verify-command";
/// How many times in one turn the model may try to make a failing check pass.
pub(crate) const MAX_REPAIRS: u32 = 3;

/// The notice that tells the model of a failed check. It is stored as an attachment, because Go Crush can read that.
pub fn failure_notice(check: &ShellCommand) -> Attachment {
    let ShellCommand { command, output, exit_code } = check;
    let text = format!(
        "`{command}` failed with exit code {exit_code}:\n{output}\n\n\
         This is the project's check. Fix the cause, without weakening it; it runs again when you finish."
    );
    Attachment {
        path: Attachment::VERIFY_FAILED.into(),
        content: AttachmentContent::Text { mime_type: "text/plain".into(), text },
    }
}

/// Whether [`failure_notice`] made this attachment.
pub fn is_failure_notice(attachment: &Attachment) -> bool {
    attachment.path == Attachment::VERIFY_FAILED
}

/// The text of the notice, if `message` consists of one that [`failure_notice`] made.
pub fn failure_notice_in(message: &Message) -> Option<&str> {
    let [Part::Attachment(attachment)] = &message.parts[..] else { return None };
    match &attachment.content {
        AttachmentContent::Text { text, .. } if is_failure_notice(attachment) => Some(text),
        _ => None,
    }
}

/// The failure that ends a turn whose check still fails after the last repair.
pub(crate) fn repairs_exhausted(check: &ShellCommand) -> Failure {
    let command = text::one_line(&check.command, 80);
    let end = text::tail(&check.output, 600);
    Failure::new(format!("`{command}` still fails after {MAX_REPAIRS} repairs:\n{end}").trim_end())
        .hint("say what to try, or undo the turn")
        .of(Kind::Stop(Stop::CheckFailed))
}
