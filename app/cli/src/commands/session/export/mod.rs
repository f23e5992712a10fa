//! `crush session export`.

mod html;
mod markdown;

use std::path::PathBuf;

use crush_domain::extension::subagent;
use crush_domain::failure::Failure;
use crush_domain::session::message::{AttachmentContent, FinishReason, Media, Message, Part, Role};
use crush_domain::text::printable;
use crush_files::Visibility;
use crush_ports::store::{SessionStore, StoredSession};

use super::json;
use crate::commands::output;
use crate::status::Status;

#[derive(Debug, clap::Args)]
pub(crate) struct ExportArgs {
    /// A session's id, or the start of its hash; the latest if left out
    id: Option<String>,
    /// By default, what the name of --output ends in, or else md
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Form>,
    /// Write to this file, not to stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Form {
    #[value(alias = "markdown")]
    Md,
    Json,
    Html,
}

/// A piece of a conversation, as both kinds of document show it.
enum Block<'a> {
    Heading(String),
    /// As the user typed it.
    Prompt(&'a str),
    Markdown(&'a str),
    /// Under a label, and folded where that is possible.
    Detail(String, &'a str),
    Image(&'a str, &'a Media),
    Note(String),
}

pub(super) async fn main(store: &dyn SessionStore, args: ExportArgs) -> Result<Status, Failure> {
    let stored = super::find(store, &super::or_latest(store, args.id.as_deref()).await?).await?;
    let by_name = || clap::ValueEnum::from_str(args.output.as_ref()?.extension()?.to_str()?, true).ok();
    let document = match args.format.or_else(by_name).unwrap_or(Form::Md) {
        Form::Md => {
            printable(&markdown::document(&stored.session.title, &facts(&stored), &blocks(&stored))).into_owned()
        }
        Form::Json => output::json_line(&json::whole(&stored)) + "\n",
        Form::Html => html::page(&stored.session.title, &facts(&stored), &blocks(&stored)),
    };
    let Some(file) = args.output else { return output::verbatim(document.as_bytes()).await };
    let written = crush_files::replace(&file, document.as_bytes(), Visibility::Usual);
    // The error itself may name a temporary file.
    written
        .map(|()| Status::Done)
        .map_err(|error| Failure::new(format!("cannot write {}: {}", file.display(), error.kind())))
}

fn facts(StoredSession { session, .. }: &StoredSession) -> String {
    let started = super::local(session.created_at, "%Y-%m-%d %H:%M %Z");
    format!("Session {}, started {started}, cost ${:.2}", super::text::id(session), session.cost)
}

fn blocks(stored: &StoredSession) -> Vec<Block<'_>> {
    let (mut blocks, mut speaker) = (Vec::new(), String::new());
    for message in stored.messages.iter().filter(|message| message.role != Role::System) {
        let heading = match (message.role, &message.model) {
            _ if message.is_summary => "Summary".to_owned(),
            (Role::User, _) => "You".to_owned(),
            (Role::Assistant, Some(model)) => format!("Assistant ({})", model.model),
            (Role::Assistant, None) => "Assistant".to_owned(),
            _ => speaker.clone(),
        };
        if heading != std::mem::replace(&mut speaker, heading.clone()) {
            blocks.push(Block::Heading(heading));
        }
        message.parts.iter().for_each(|part| add(&mut blocks, message, part));
        blocks.extend(message.finish.as_ref().and_then(|finish| match finish.reason {
            FinishReason::Canceled => Some(Block::Note("Cancelled".into())),
            FinishReason::Error => Some(Block::Note(format!("Error: {}", finish.message))),
            _ => None,
        }));
    }
    blocks
}

fn add<'a>(blocks: &mut Vec<Block<'a>>, message: &Message, part: &'a Part) {
    blocks.push(match part {
        Part::Text(text) if text.trim().is_empty() => return,
        Part::Text(text) if message.role == Role::User => Block::Prompt(text),
        Part::Text(text) => Block::Markdown(text),
        Part::Reasoning(block) if block.text.is_empty() => return,
        Part::Reasoning(block) => Block::Detail("Reasoning".into(), &block.text),
        Part::Attachment(attachment) => match &attachment.content {
            AttachmentContent::Text { text, .. } => Block::Detail(format!("Attached {}", attachment.path), text),
            AttachmentContent::Media(media) => Block::Image(&attachment.path, media),
        },
        Part::ToolCall(call) => Block::Detail(format!("{} {}", call.name, subagent::subject(call)), &call.input),
        Part::ToolResult(result) => Block::Detail(
            format!("{} of {}", if result.is_error { "Error" } else { "Result" }, result.name),
            &result.content,
        ),
        Part::ShellCommand(run) => {
            Block::Detail(format!("! {} (exit code {})", run.command, run.exit_code), &run.output)
        }
    });
    if let Part::ToolResult(result) = part {
        blocks.extend(result.media.as_ref().map(|media| Block::Image(&result.name, media)));
    }
}

fn is_on_the_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}
