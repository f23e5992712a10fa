//! Writes a conversation as a document to share, in Markdown, as one HTML page or as a trajectory.

pub mod atif;
mod document;
mod html;
mod markdown;

use crush_ports::store::StoredSession;

use self::document::Document;

/// The session as Markdown that is safe to print on a terminal.
pub fn to_markdown(stored: &StoredSession) -> String {
    markdown::render(&Document::of(stored))
}

/// The session as one page that runs no script and loads nothing.
pub fn to_html(stored: &StoredSession) -> String {
    html::render(&Document::of(stored))
}
