//! HTML as text that is worth a model's tokens.

use std::collections::HashMap;

use htmd::element_handler::Handlers;
use htmd::node::Node;
use htmd::{Element, HtmlToMarkdown};

/// Conversion recurses, and parsing slows with each level.
const MAX_DEPTH: usize = 1000;
const STACK_BYTES: usize = 64 << 20;
const SKIPPED_TAGS: [&str; 10] =
    ["head", "script", "style", "noscript", "template", "svg", "iframe", "nav", "footer", "img"];
const BLOCKS: &str = "article blockquote br dd div dt h1 h2 h3 h4 h5 h6 li p pre section table tr";
/// Their end may be left out.
const UNCLOSED: &str = "area base br col dd dt embed hr img input li link meta option p param path source td th tr wbr";

pub(crate) fn markdown(html: &str) -> Result<String, String> {
    // What a link's title adds is rarely worth its room.
    let link = |handlers: &dyn Handlers, link: &Element| {
        let (label, target) =
            (handlers.walk_children_content(link.node, link.context), link.node.attr("href").map(|it| it.to_string()));
        let target =
            target.filter(|it| !it.starts_with(['#']) && !it.starts_with("javascript:") && !label.trim().is_empty());
        Some(target.map_or_else(|| label.clone(), |target| format!("[{}]({target})", label.trim())).into())
    };
    let converter = HtmlToMarkdown::builder().skip_tags(SKIPPED_TAGS.into()).add_handler(vec!["a"], link).build();
    with_document(html, |root| converter.convert(root).unwrap_or_default())
}

pub(crate) fn text(html: &str) -> Result<String, String> {
    fn gather(node: Node<'_>, is_verbatim: bool, text: &mut String) {
        let tag = node.tag_name().unwrap_or_default();
        match node.text().filter(|_| node.first_child().is_none() && tag.is_empty()) {
            Some(words) if is_verbatim => text.push_str(&words),
            Some(words) => {
                for c in words.chars().map(|c| if c.is_whitespace() { ' ' } else { c }) {
                    text.extend((c != ' ' || !text.ends_with([' ', '\n'])).then_some(c));
                }
            }
            None if SKIPPED_TAGS.contains(&tag) => {}
            None => {
                let gap = if BLOCKS.split(' ').any(|it| it == tag) {
                    "\n"
                } else if matches!(tag, "td" | "th") {
                    " "
                } else {
                    ""
                };
                let part = |text: &mut String| text.push_str(if text.ends_with('\n') { "" } else { gap });
                part(text);
                node.children().iter().for_each(|child| gather(child, is_verbatim || tag == "pre", text));
                part(text);
            }
        }
    }
    with_document(html, |root| {
        let mut text = String::new();
        gather(root, false, &mut text);
        text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    })
}

/// Gives `read` the document, on a stack that is deep enough.
pub(crate) fn with_document<T: Send>(html: &str, read: impl FnOnce(Node<'_>) -> T + Send) -> Result<T, String> {
    let too_deep = || format!("The page nests over {MAX_DEPTH} elements. Fetch it as html.");
    let work = || {
        let tree = (!looks_too_deep(html)).then(|| HtmlToMarkdown::new().html_to_tree(html).ok()).flatten()?;
        let mut level = vec![tree.root()];
        for _ in 0..MAX_DEPTH {
            level =
                level.iter().flat_map(|node| std::iter::successors(node.first_child(), Node::next_sibling)).collect();
        }
        level.is_empty().then(|| read(tree.root()))
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()?.join().ok()?
    })
    .ok_or_else(too_deep)
}

fn looks_too_deep(html: &str) -> bool {
    let mut open: HashMap<&str, usize> = HashMap::new();
    html.split('<').skip(1).any(|tag| {
        let (is_end, rest) = tag.strip_prefix('/').map_or((false, tag), |rest| (true, rest));
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let count = open.entry(name).or_default();
        *count = if is_end { count.saturating_sub(1) } else { *count + usize::from(!tag.contains("/>")) };
        *count > 4 * MAX_DEPTH && name.len() > 1 && !UNCLOSED.split(' ').any(|it| it.eq_ignore_ascii_case(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "<html><head><style>p{}</style></head><body><nav>Home</nav><h1>Caf&eacute;</h1>\
        <p>One <b>two</b>\n  <a href='/x' title='t'>three</a><script>go()</script><pre>a\n  b</pre>";

    #[test]
    fn only_the_content_is_kept() {
        assert!(markdown(PAGE).unwrap().starts_with("# Café\n\nOne **two** [three](/x)\n\n"));
        assert_eq!(text(PAGE).unwrap(), "Café\nOne two three\na\n  b");
    }

    #[test]
    fn nesting_past_the_limit_is_refused() {
        assert_eq!(markdown(&("<div>".repeat(900) + "x")).unwrap(), "x");
        for nested in ["<div>".repeat(300_000), "<span><div></span></div>".repeat(2000)] {
            assert!(markdown(&nested).unwrap_err().contains("nests"));
        }
    }
}
