//! The kinds of item, and how a message is split into them.

use crush_domain::session::message::{FinishReason, Message, Part, Role};

use super::note::Note;

/// What an item shows. Most kinds show one part of a message.
#[derive(PartialEq)]
pub(super) enum ItemKind {
    /// The user's text and attachments.
    Prompt,
    /// The rule above a summary of the conversation.
    SummaryHeading,
    Reasoning,
    /// The model's text, shown as Markdown.
    Answer,
    /// A tool call, by its index among the message's calls.
    ToolCall(usize),
    /// A shell command that the user ran, by its index among the message's parts.
    Shell(usize),
    /// The line that says how a turn ended.
    Ending,
    Note(Note),
    /// A shell command that the user is running. It is not stored as a message until it ends.
    RunningShell(String),
}

impl ItemKind {
    /// Returns the kinds of the items that `message` is shown as, in their order.
    pub(super) fn for_message(message: &Message) -> impl Iterator<Item = Self> {
        let has_text = !message.text().trim_start().is_empty();
        let has_attachment = message.parts.iter().any(|part| matches!(part, Part::Attachment(_)));
        let has_prompt = message.role == Role::User && !message.is_summary && (has_text || has_attachment);
        let has_reasoning = message.reasoning().any(|block| !block.text.trim_start().is_empty());
        let has_answer = has_text && (message.role == Role::Assistant || message.is_summary);
        // This runs for every streamed token, so it chains iterators instead of filling a list.
        let leading = [
            has_prompt.then_some(Self::Prompt),
            message.is_summary.then_some(Self::SummaryHeading),
            has_reasoning.then_some(Self::Reasoning),
            has_answer.then_some(Self::Answer),
        ];
        let calls = (0..message.tool_calls().count()).map(Self::ToolCall);
        let shell_parts = message.parts.iter().enumerate().filter(|(_, part)| matches!(part, Part::ShellCommand(_)));
        let shells = shell_parts.map(|(index, _)| Self::Shell(index));
        let ending = has_ending(message).then_some(Self::Ending);
        leading.into_iter().flatten().chain(calls).chain(shells).chain(ending)
    }

    /// Whether the item shows a part of a message. The other items exist only in the interface.
    pub(super) fn is_from_message(&self) -> bool {
        !matches!(self, Self::Note(_) | Self::RunningShell(_))
    }
}

/// Whether `message` ended its turn, so that a line should say how.
fn has_ending(message: &Message) -> bool {
    let Some(finish) = &message.finish else { return false };
    match finish.reason {
        FinishReason::EndTurn => message.tool_calls().next().is_none() && !message.is_summary,
        FinishReason::ToolUse | FinishReason::Unknown => false,
        _ => true,
    }
}
