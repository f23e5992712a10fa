//! Turns a session into a list of blocks, which the Markdown and HTML exports then render.

use crush_domain::extension::subagent;
use crush_domain::session::message::{AttachmentContent, FinishReason, Media, Message, Part, Role};
use crush_ports::store::StoredSession;

use crate::{display_id, time};

/// The content of an export, in no particular format.
pub(super) struct Document<'a> {
    pub title: &'a str,
    /// A line with the session's id, start and cost.
    pub subtitle: String,
    pub blocks: Vec<Block<'a>>,
}

/// A piece of a conversation.
pub(super) enum Block<'a> {
    /// The name of whoever speaks next.
    Heading(String),
    /// Text as the user typed it.
    Prompt(&'a str),
    /// Text that a model wrote.
    Markdown(&'a str),
    /// Preformatted text under a label. It starts collapsed where the format allows that.
    Detail {
        label: String,
        text: &'a str,
    },
    Media {
        name: &'a str,
        media: &'a Media,
    },
    /// A remark of our own, such as that a reply was cancelled.
    Note(String),
}

impl<'a> Document<'a> {
    pub(super) fn of(stored: &'a StoredSession) -> Self {
        let session = &stored.session;
        let started = time::local(session.created_at, "%Y-%m-%d %H:%M %Z");
        let subtitle = format!("Session {}, started {started}, cost ${:.2}", display_id(&session.id), session.cost);
        let mut document = Self { title: &session.title, subtitle, blocks: Vec::new() };
        let mut current_speaker = String::new();
        for message in stored.messages.iter().filter(|message| message.role != Role::System) {
            if let Some(speaker) = speaker_of(message)
                && speaker != current_speaker
            {
                document.blocks.push(Block::Heading(speaker.clone()));
                current_speaker = speaker;
            }
            for part in &message.parts {
                document.add_part(part, message.role);
            }
            if let Some(note) = ending_note(message) {
                document.blocks.push(Block::Note(note));
            }
        }
        document
    }

    fn add_part(&mut self, part: &'a Part, role: Role) {
        let block = match part {
            Part::Text(text) if text.trim().is_empty() => return,
            Part::Text(text) if role == Role::User => Block::Prompt(text),
            Part::Text(text) => Block::Markdown(text),
            Part::Reasoning(reasoning) if reasoning.text.is_empty() => return,
            Part::Reasoning(reasoning) => Block::Detail { label: "Reasoning".into(), text: &reasoning.text },
            Part::Attachment(attachment) => match &attachment.content {
                AttachmentContent::Text { text, .. } => {
                    Block::Detail { label: format!("Attached {}", attachment.path), text }
                }
                AttachmentContent::Media(media) => Block::Media { name: &attachment.path, media },
            },
            Part::ToolCall(call) => {
                Block::Detail { label: format!("{} {}", call.name, subagent::subject(call)), text: &call.input }
            }
            Part::ToolResult(result) => {
                let kind = if result.is_error { "Error" } else { "Result" };
                Block::Detail { label: format!("{kind} of {}", result.name), text: &result.content }
            }
            Part::ShellCommand(run) => {
                Block::Detail { label: format!("! {} (exit code {})", run.command, run.exit_code), text: &run.output }
            }
        };
        self.blocks.push(block);
        if let Part::ToolResult(result) = part
            && let Some(media) = &result.media
        {
            self.blocks.push(Block::Media { name: &result.name, media });
        }
    }
}

/// The heading for a message. Tool results have none, and stay under the heading before them.
fn speaker_of(message: &Message) -> Option<String> {
    if message.is_summary {
        return Some("Summary".to_owned());
    }
    match (message.role, &message.model) {
        (Role::User, _) => Some("You".to_owned()),
        (Role::Assistant, Some(model)) => Some(format!("Assistant ({})", model.model)),
        (Role::Assistant, None) => Some("Assistant".to_owned()),
        _ => None,
    }
}

/// Says why a reply was cut short, if it was.
fn ending_note(message: &Message) -> Option<String> {
    let finish = message.finish.as_ref()?;
    match finish.reason {
        FinishReason::Canceled => Some("Cancelled".to_owned()),
        FinishReason::Error => Some(format!("Error: {}", finish.message)),
        _ => None,
    }
}

/// Whether a link leads to the web. Other schemes, such as `javascript:`, could act on the reader's machine.
pub(super) fn is_web_link(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}
