//! The terminal interface.
//!
//! It knows the protocol and the domain's plain data. It must never know the engine, a provider, a
//! store or the file system, so that it cannot tell a local workspace from a remote one.

mod app;
mod composer;
mod dialog;
mod event_loop;
mod input;
mod keys;
mod markdown;
mod options;
mod pane;
mod question;
mod syntax;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod transcript;
mod trust_screen;
mod widgets;

#[cfg(any(test, fuzzing))]
pub use self::markdown::fuzz::markdown as fuzz;

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::Session;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Connection, TrustRequest};
use futures_util::FutureExt;

use crate::app::App;
use crate::input::Input;
pub use crate::options::{Colors, Options};
pub use crate::syntax::grammar_licences;
use crate::terminal::Tty;
pub use crate::transcript::transcript_text;

#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    /// The session that was open.
    pub session: Option<Session>,
}

/// The interface, from before it has a workspace. Dropping it restores the terminal.
#[derive(Default)]
pub struct Interface {
    tty: Option<Tty>,
    typed_ahead: Vec<Input>,
}

impl Interface {
    /// Takes keys while `work`, such as a crushrc, makes the user wait. `None` if they give up on it.
    pub async fn run_during_startup<T>(
        &mut self,
        work: impl Future<Output = Result<T, Failure>>,
        desktop: impl FnOnce() -> Desktop,
        options: &Options,
    ) -> Result<Option<T>, Failure> {
        let mut work = std::pin::pin!(work);
        if let Some(done) = work.as_mut().now_or_never() {
            return done.map(Some);
        }
        let screen = self.tty.insert(Tty::open(options)?);
        event_loop::run_during_startup(screen, work, App::new(options, desktop()), &mut self.typed_ahead).await
    }

    /// Asks, on a screen of its own, whether to trust a project's files. Ctrl+C gives an error.
    pub async fn ask_trust(&mut self, request: &TrustRequest, options: &Options) -> Result<bool, Failure> {
        // The terminal must be released before it is opened again.
        self.tty = None;
        trust_screen::ask(&mut Tty::open(options)?, request, options, &mut self.typed_ahead).await
    }

    /// Runs until the user quits.
    pub async fn run(
        self,
        connection: Arc<dyn Connection>,
        desktop: Desktop,
        options: Options,
    ) -> Result<Exit, Failure> {
        let mut tty = self.tty.filter(|tty| tty.matches_options(&options)).map_or_else(|| Tty::open(&options), Ok)?;
        tty.typed_ahead = self.typed_ahead;
        event_loop::run(&mut tty, connection.as_ref(), desktop, &options).await
    }
}
