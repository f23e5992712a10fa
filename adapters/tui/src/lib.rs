//! The terminal interface.
//!
//! It knows the protocol and the domain's plain data. It must never know the engine, a provider, a
//! store or the file system, so that it cannot tell a local workspace from a remote one.

mod app;
mod composer;
mod dialog;
mod diff;
mod event_loop;
mod field;
mod ink;
mod input;
mod keys;
mod listing;
mod markdown;
mod options;
mod pane;
mod question;
mod row;
mod syntax;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod transcript;

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::Session;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Connection, TrustRequest};

pub use crate::options::{Colors, Options};
use crate::terminal::Tty;
pub use crate::transcript::transcript_text;

#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    /// The session that was open.
    pub session: Option<Session>,
}

/// Runs the interface until the user quits. Dropping the future restores the terminal.
pub async fn run(connection: Arc<dyn Connection>, desktop: Desktop, options: Options) -> Result<Exit, Failure> {
    event_loop::run(&mut Tty::open(&options)?, connection.as_ref(), desktop, &options).await
}

/// Asks, on a screen of its own, whether to trust a project's files. Ctrl+C gives an error.
pub async fn ask_trust(request: &TrustRequest, options: &Options) -> Result<bool, Failure> {
    event_loop::ask_trust(&mut Tty::open(options)?, request, options).await
}
