//! Documents made from stored sessions: the usage statistics, exported conversations, their JSON and their patches.
//!
//! The caller reads the sessions and prints the result. This crate knows no store and writes nothing to the terminal.

pub mod bill_json;
pub mod export;
mod html;
pub mod patch;
pub mod session_json;
pub mod stats;
pub mod time;

use crush_domain::session::SessionId;

/// The start of a session's hash, by which headers and confirmations name the session.
pub fn display_id(session: &SessionId) -> String {
    session.hash()[..12].to_owned()
}
