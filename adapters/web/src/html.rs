//! Converts HTML to Markdown or plain text, and leaves out the parts that are not worth a model's tokens.

use std::collections::HashMap;
use std::{iter, thread};

use htmd::element_handler::Handlers;
use htmd::node::Node;
use htmd::{Element, HtmlToMarkdown};

/// Deeper pages are refused, because conversion recurses and parsing slows with each level.
const MAX_DEPTH: usize = 1000;
const STACK_BYTES: usize = 64 << 20;
const SKIPPED_TAGS: [&str; 10] =
    ["head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "footer", "img"];
/// The elements that get lines of their own in plain text.
const BLOCK_TAGS: &str = "article blockquote br dd div dt h1 h2 h3 h4 h5 h6 li p pre section table tr";
/// The elements whose end tag may be left out, so that many start tags do not mean deep nesting.
const UNCLOSED_TAGS: &str =
    "area base br col dd dt embed hr img input li link meta option p param path source td th tr wbr";

pub(crate) fn to_markdown(html: &str) -> Result<String, String> {
    let handle_link = |handlers: &dyn Handlers, link: &Element| Some(link_to_markdown(handlers, link).into());
    let converter =
        HtmlToMarkdown::builder().skip_tags(SKIPPED_TAGS.into()).add_handler(vec!["a"], handle_link).build();
    with_document(html, |root| converter.convert(root).unwrap_or_default())
}

/// Writes a link without its title, which is rarely worth its room. A link that a model cannot follow is only text.
fn link_to_markdown(handlers: &dyn Handlers, link: &Element) -> String {
    let label = handlers.walk_children_content(link.node, link.context);
    let Some(target) = link.node.attr("href") else { return label };
    if target.starts_with('#') || target.starts_with("javascript:") || label.trim().is_empty() {
        return label;
    }
    format!("[{}]({target})", label.trim())
}

pub(crate) fn to_text(html: &str) -> Result<String, String> {
    with_document(html, |root| {
        let mut text = String::new();
        append_node(&mut text, root, Whitespace::Collapse);
        text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    })
}

/// What happens to runs of whitespace. They are kept only inside `<pre>`.
#[derive(Clone, Copy)]
enum Whitespace {
    Collapse,
    Keep,
}

fn append_node(text: &mut String, node: Node<'_>, whitespace: Whitespace) {
    let tag = node.tag_name().unwrap_or_default();
    let is_leaf = tag.is_empty() && node.first_child().is_none();
    if is_leaf && let Some(words) = node.text() {
        match whitespace {
            Whitespace::Keep => text.push_str(&words),
            Whitespace::Collapse => append_collapsed(text, &words),
        }
        return;
    }
    if SKIPPED_TAGS.contains(&tag) {
        return;
    }
    let whitespace = if tag == "pre" { Whitespace::Keep } else { whitespace };
    let separator = separator_around(tag);
    append_separator(text, separator);
    for child in node.children().iter() {
        append_node(text, child, whitespace);
    }
    append_separator(text, separator);
}

fn append_collapsed(text: &mut String, words: &str) {
    for character in words.chars() {
        if !character.is_whitespace() {
            text.push(character);
        } else if !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}

fn separator_around(tag: &str) -> &'static str {
    if BLOCK_TAGS.split(' ').any(|block| block == tag) {
        "\n"
    } else if matches!(tag, "td" | "th") {
        " "
    } else {
        ""
    }
}

fn append_separator(text: &mut String, separator: &str) {
    if !text.ends_with('\n') {
        text.push_str(separator);
    }
}

/// Parses a page and gives its root to `read`, on a thread whose stack is deep enough for `read` to recurse.
pub(crate) fn with_document<T: Send>(html: &str, read: impl FnOnce(Node<'_>) -> T + Send) -> Result<T, String> {
    let parse_and_read = || {
        if looks_too_deep(html) {
            return None;
        }
        let tree = HtmlToMarkdown::new().html_to_tree(html).ok()?;
        if is_too_deep(tree.root()) {
            return None;
        }
        Some(read(tree.root()))
    };
    let result = thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, parse_and_read).ok()?;
        parser.join().ok()?
    });
    result.ok_or_else(|| format!("The page nests over {MAX_DEPTH} elements. Fetch it as html."))
}

/// Estimates the nesting from the text alone, to refuse a page that would take the parser too long.
/// The estimate is generous, since [`is_too_deep`] checks the parsed tree exactly.
fn looks_too_deep(html: &str) -> bool {
    let mut open_counts: HashMap<&str, usize> = HashMap::new();
    for tag in html.split('<').skip(1) {
        let from_name = tag.strip_prefix('/').unwrap_or(tag);
        let name = from_name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let count = open_counts.entry(name).or_default();
        if tag.starts_with('/') {
            *count = count.saturating_sub(1);
        } else if !tag.contains("/>") {
            *count += 1;
        }
        if *count > 4 * MAX_DEPTH && name.len() > 1 && !may_be_unclosed(name) {
            return true;
        }
    }
    false
}

fn may_be_unclosed(tag: &str) -> bool {
    UNCLOSED_TAGS.split(' ').any(|unclosed| unclosed.eq_ignore_ascii_case(tag))
}

/// Goes down the tree level by level, since recursion is what the limit guards against.
fn is_too_deep(root: Node<'_>) -> bool {
    let mut level = vec![root];
    for _ in 0..MAX_DEPTH {
        level = level.iter().flat_map(|node| iter::successors(node.first_child(), Node::next_sibling)).collect();
    }
    !level.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "<html><head><style>p{}</style></head><body><nav>Home</nav><h1>Caf&eacute;</h1>\
        <p>One <b>two</b>\n  <a href='/x' title='t'>three</a><script>go()</script><pre>a\n  b</pre>";

    #[test]
    fn only_the_content_is_kept() {
        assert!(to_markdown(PAGE).unwrap().starts_with("# Café\n\nOne **two** [three](/x)\n\n"));
        assert_eq!(to_text(PAGE).unwrap(), "Café\nOne two three\na\n  b");
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        assert_eq!(to_markdown(&("<div>".repeat(900) + "x")).unwrap(), "x");
        for nested in ["<div>".repeat(300_000), "<span><div></span></div>".repeat(2000)] {
            assert!(to_markdown(&nested).unwrap_err().contains("nests"));
        }
    }
}
