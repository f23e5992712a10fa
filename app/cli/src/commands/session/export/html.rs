//! A conversation as one page that runs nothing and fetches nothing.

use crush_domain::text::printable;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Block;
use crate::stats::html::text;

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub(super) fn page(title: &str, facts: &str, blocks: &[Block<'_>]) -> String {
    let block = |block: &Block<'_>| match block {
        Block::Heading(heading) => format!("<h2>{}</h2>\n", text(heading)),
        Block::Prompt(prompt) => format!("<p class=\"prompt\">{}</p>\n", text(prompt)),
        Block::Markdown(source) => rendered(source),
        Block::Detail(label, detail) => {
            format!("<details><summary>{}</summary><pre>\n{}</pre></details>\n", text(label), text(detail))
        }
        Block::Image(name, media) if media.is_image() => {
            format!(
                "<p><img alt=\"{}\" src=\"data:{};base64,{}\"></p>\n",
                text(name),
                media.mime_type,
                text(&media.base64)
            )
        }
        Block::Image(name, _) => format!("<p class=\"note\">{}</p>\n", text(name)),
        Block::Note(note) => format!("<p class=\"note\">{}</p>\n", text(note)),
    };
    let (title, facts, body) = (text(title), text(facts), blocks.iter().map(block).collect::<String>());
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{title}</title>\n\
         <style>\n{STYLE}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n<p class=\"note\">{facts}</p>\n\
         {body}</main>\n</body>\n</html>\n"
    )
}

/// HTML in it is shown as text. An image is its description, and only a web address is a link.
fn rendered(source: &str) -> String {
    let (source, mut html, mut open_links) = (printable(source), String::new(), Vec::new());
    let events =
        Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).filter_map(
            |event| match event {
                Event::Html(raw) | Event::InlineHtml(raw) => Some(Event::Text(raw)),
                Event::Start(Tag::HtmlBlock) => Some(Event::Html("<pre>".into())),
                Event::End(TagEnd::HtmlBlock) => Some(Event::Html("</pre>".into())),
                Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
                Event::Start(Tag::Link { ref dest_url, .. }) => {
                    open_links.push(super::is_on_the_web(dest_url));
                    open_links.last()?.then_some(event)
                }
                Event::End(TagEnd::Link) => open_links.pop()?.then_some(event),
                event => Some(event),
            },
        );
    pulldown_cmark::html::push_html(&mut html, events);
    format!("<div class=\"reply\">{html}</div>\n")
}
