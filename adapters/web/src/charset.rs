//! Finds the character encoding that a page declares.

use encoding_rs::{Encoding, UTF_8};
use htmd::node::Node;

use crate::html;

/// How much of a page is searched for a `<meta>` element. The standard asks for it in the first KiB, but many pages
/// have scripts or comments before theirs.
const HEAD_BYTES: usize = 32 << 10;

/// Returns the encoding that the `Content-Type` header names, or else the one in an HTML page's `<meta>`.
/// The default is UTF-8.
pub(crate) fn declared(content_type: &str, body: &[u8]) -> &'static Encoding {
    if let Some(encoding) = in_content_type(content_type) {
        return encoding;
    }
    if !content_type.contains("html") {
        return UTF_8;
    }
    let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]);
    match html::with_document(&head, in_meta) {
        // A declaration that could be read as ASCII cannot be right about UTF-16, which this maps to UTF-8.
        Ok(Some(encoding)) => encoding.output_encoding(),
        _ => UTF_8,
    }
}

fn in_content_type(content_type: &str) -> Option<&'static Encoding> {
    let content_type = content_type.to_ascii_lowercase();
    let (_, rest) = content_type.split_once("charset=")?;
    let label = rest.split(';').next()?.trim().trim_matches(['"', '\'']);
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// Returns the encoding of the first `<meta>` element at or below `node` that names one.
fn in_meta(node: Node<'_>) -> Option<&'static Encoding> {
    if node.tag_name() != Some("meta") {
        return node.children().iter().find_map(in_meta);
    }
    if let Some(label) = node.attr("charset") {
        return Encoding::for_label_no_replacement(label.as_bytes());
    }
    if !node.attr("http-equiv")?.eq_ignore_ascii_case("content-type") {
        return None;
    }
    in_content_type(&node.attr("content")?)
}
