//! The character encoding that a page declares.

use encoding_rs::{Encoding, UTF_8};
use htmd::node::Node;

use crate::html;

/// The standard asks for a declaration in the first KiB, but many pages have scripts or comments before theirs.
const HEAD_BYTES: usize = 32 << 10;

/// The encoding that the `Content-Type` header names, else the one in an HTML page's `<meta>`, else UTF-8.
pub(crate) fn declared(content_type: &str, body: &[u8]) -> &'static Encoding {
    if let Some(encoding) = in_content_type(content_type) {
        return encoding;
    }
    if !content_type.contains("html") {
        return UTF_8;
    }
    let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]);
    // A declaration that could be read as ASCII cannot be right about UTF-16.
    html::with_document(&head, in_meta).ok().flatten().map_or(UTF_8, Encoding::output_encoding)
}

fn in_content_type(content_type: &str) -> Option<&'static Encoding> {
    let content_type = content_type.to_ascii_lowercase();
    let (_, rest) = content_type.split_once("charset=")?;
    let label = rest.split(';').next()?.trim().trim_matches(['"', '\'']);
    Encoding::for_label_no_replacement(label.as_bytes())
}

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
