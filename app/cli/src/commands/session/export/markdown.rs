//! A conversation as Markdown. Only what people and models said is left as Markdown; the rest is fenced.

use crush_domain::text::one_line;
use pulldown_cmark::{Event, Parser, Tag};

use super::Block;

pub(super) fn document(title: &str, facts: &str, blocks: &[Block<'_>]) -> String {
    let block = |block: &Block<'_>| match block {
        Block::Heading(heading) => format!("## {}", plain(heading)),
        Block::Prompt(text) | Block::Markdown(text) if is_contained(text) => text.trim_end().to_owned(),
        Block::Prompt(text) | Block::Markdown(text) => fenced(text),
        Block::Detail(label, text) => format!("**{}**\n\n{}", plain(label), fenced(text)),
        Block::Image(name, media) => format!("*{}*", plain(&format!("{name} ({})", media.mime_type))),
        Block::Note(note) => format!("*{}*", plain(note)),
    };
    let all: Vec<_> =
        [format!("# {}", plain(title)), facts.to_owned()].into_iter().chain(blocks.iter().map(block)).collect();
    all.join("\n\n") + "\n"
}

/// Whether it holds no HTML or image, links only to the web, and leaves no fence or definition for what follows.
fn is_contained(text: &str) -> bool {
    let followed = format!("{text}\n\n---");
    let is_active = |event: &Event<'_>| match event {
        Event::Start(Tag::Link { dest_url, .. }) => dest_url.contains(':') && !super::is_on_the_web(dest_url),
        event => matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. })),
    };
    let parser = Parser::new(&followed);
    let defines_links = parser.reference_definitions().iter().next().is_some();
    let events: Vec<_> = parser.collect();
    !defines_links && events.last() == Some(&Event::Rule) && !events.iter().any(is_active)
}

fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

fn plain(text: &str) -> String {
    let escaped = |c: char| ["\\`*_[]<>&#~|".contains(c).then_some('\\'), Some(c)];
    one_line(text, 1000).chars().flat_map(escaped).flatten().collect()
}
