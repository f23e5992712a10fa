//! The two things that Claude Code does with the Markdown of a context file: it drops comments, and finds imports.

use std::ops::Range;

use crush_domain::extension::mention;
use pulldown_cmark::{Event, Parser, Tag};

const COMMENT_START: &str = "<!--";
const COMMENT_END: &str = "-->";

/// Removes the HTML comments that start a block. Those in code or within a paragraph stay.
pub(super) fn without_comments(text: &str) -> String {
    if !text.contains(COMMENT_START) {
        return text.to_owned();
    }
    let mut comments = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        let block = &text[range.clone()];
        if event == Event::Start(Tag::HtmlBlock)
            && block.trim_start().starts_with(COMMENT_START)
            && let Some(end) = block.find(COMMENT_END)
        {
            comments.push(range.start..range.start + end + COMMENT_END.len());
        }
    }
    replace_ranges(text, &comments, "")
}

/// The paths that the text names with `@`, outside code and comments.
pub(super) fn imports(text: &str) -> Vec<String> {
    if !text.contains('@') {
        return Vec::new();
    }
    let mut skipped = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        if matches!(event, Event::Start(Tag::CodeBlock(_)) | Event::Code(_) | Event::InlineHtml(_)) {
            skipped.push(range);
        }
    }
    mention::paths(&replace_ranges(text, &skipped, " "))
}

/// `ranges` are in order.
fn replace_ranges(text: &str, ranges: &[Range<usize>], replacement: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for range in ranges {
        if range.start >= copied {
            result.extend([&text[copied..range.start], replacement]);
            copied = range.end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_holds_neither_comments_nor_imports() {
        let kept = "See @a.md `@b.md` <!-- @c.md -->\n\n```\n<!-- x -->\n@d.md\n```\n";
        let text = without_comments(&format!("{kept}<!--\n@e.md\n\n--> @f.md"));
        assert_eq!(text, format!("{kept} @f.md"));
        assert_eq!(imports(&text), ["a.md", "f.md"]);
    }
}
