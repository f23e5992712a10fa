//! Renders a conversation as Markdown. Only what people and models said stays Markdown, and the rest is fenced.

use crush_domain::text::{one_line, printable};
use pulldown_cmark::{Event, Parser, Tag};

use super::document::{Block, Document, is_web_link};

const MAX_LABEL_CHARS: usize = 1000;
const SPECIAL_CHARACTERS: &str = "\\`*_[]<>&#~|";

pub(super) fn render(document: &Document<'_>) -> String {
    let mut paragraphs = vec![format!("# {}", escape(document.title)), document.subtitle.clone()];
    paragraphs.extend(document.blocks.iter().map(render_block));
    let text = paragraphs.join("\n\n") + "\n";
    printable(&text).into_owned()
}

fn render_block(block: &Block<'_>) -> String {
    match block {
        Block::Heading(heading) => format!("## {}", escape(heading)),
        Block::Prompt(text) | Block::Markdown(text) if is_safe_to_embed(text) => text.trim_end().to_owned(),
        Block::Prompt(text) | Block::Markdown(text) => fenced(text),
        Block::Detail { label, text } => format!("**{}**\n\n{}", escape(label), fenced(text)),
        Block::Media { name, media } => format!("*{}*", escape(&format!("{name} ({})", media.mime_type))),
        Block::Note(note) => format!("*{}*", escape(note)),
    }
}

/// Whether `text` has no active content, and leaves no open fence or link definition that would affect later blocks.
fn is_safe_to_embed(text: &str) -> bool {
    // The added rule is parsed as a rule only if the text has closed all of its blocks.
    let with_rule = format!("{text}\n\n---");
    let parser = Parser::new(&with_rule);
    let defines_links = parser.reference_definitions().iter().next().is_some();
    let events: Vec<_> = parser.collect();
    !defines_links && events.last() == Some(&Event::Rule) && !events.iter().any(is_active_content)
}

/// Whether `event` is HTML, an image, or a link with a scheme other than the web's.
fn is_active_content(event: &Event<'_>) -> bool {
    match event {
        Event::Start(Tag::Link { dest_url, .. }) => dest_url.contains(':') && !is_web_link(dest_url),
        Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
        _ => false,
    }
}

/// Puts `text` in a code block, with a fence that is longer than any run of backticks in it.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// Turns `text` into one line in which no character has a meaning for Markdown.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text, MAX_LABEL_CHARS).chars() {
        if SPECIAL_CHARACTERS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
