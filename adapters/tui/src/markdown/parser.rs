//! The Markdown parser's settings, which finding blocks and rendering them must share.

use pulldown_cmark::{Options, Parser};

pub(super) fn parse(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Replaces each lone carriage return with a newline. Both end a line in Markdown, but the parser does not treat them
/// alike everywhere. All byte offsets stay the same.
pub(super) fn normalize_line_ends(source: &str) -> String {
    source.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}
