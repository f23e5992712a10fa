//! Renders a conversation as one page that runs no script and loads nothing.

use crush_domain::text::printable;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::document::{Block, Document, is_web_link};
use crate::html::escape;

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) fn render(document: &Document<'_>) -> String {
    let title = escape(document.title);
    let subtitle = escape(&document.subtitle);
    let body: String = document.blocks.iter().map(render_block).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{title}</title>\n\
         <style>\n{STYLE}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n<p class=\"note\">{subtitle}</p>\n\
         {body}</main>\n</body>\n</html>\n"
    )
}

fn render_block(block: &Block<'_>) -> String {
    match block {
        Block::Heading(heading) => format!("<h2>{}</h2>\n", escape(heading)),
        Block::Prompt(prompt) => format!("<p class=\"prompt\">{}</p>\n", escape(prompt)),
        Block::Markdown(source) => render_markdown(source),
        Block::Detail { label, text } => {
            format!("<details><summary>{}</summary><pre>\n{}</pre></details>\n", escape(label), escape(text))
        }
        Block::Media { name, media } if media.is_image() => {
            let data = escape(&media.base64);
            format!("<p><img alt=\"{}\" src=\"data:{};base64,{data}\"></p>\n", escape(name), media.mime_type)
        }
        Block::Media { name, .. } => format!("<p class=\"note\">{}</p>\n", escape(name)),
        Block::Note(note) => format!("<p class=\"note\">{}</p>\n", escape(note)),
    }
}

/// Renders a model's Markdown so that it can do no harm. HTML is shown as text, an image is replaced with its
/// description, and only a web address becomes a link.
fn render_markdown(source: &str) -> String {
    let source = printable(source);
    let mut events = Vec::new();
    // For each link that is open, this says whether its start was kept, so that its end is treated alike.
    let mut open_links = Vec::new();
    for event in Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Html(raw) | Event::InlineHtml(raw) => events.push(Event::Text(raw)),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Html("<pre>".into())),
            Event::End(TagEnd::HtmlBlock) => events.push(Event::Html("</pre>".into())),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            Event::Start(Tag::Link { ref dest_url, .. }) => {
                let is_kept = is_web_link(dest_url);
                open_links.push(is_kept);
                if is_kept {
                    events.push(event);
                }
            }
            Event::End(TagEnd::Link) => {
                let was_kept = open_links.pop().unwrap_or(false);
                if was_kept {
                    events.push(event);
                }
            }
            event => events.push(event),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events.into_iter());
    format!("<div class=\"reply\">{html}</div>\n")
}
