//! The terminal interface.
//!
//! It knows the protocol and the domain's plain data. It must never know the engine, a provider, a
//! store or the file system, so that it cannot tell a local workspace from a remote one.
//!
//! The modules form layers, and none imports from a later layer:
//!
//! 1. `options`, `input`, `terminal`, `theme`, `widgets`, `keys` and `markdown` know nothing of sessions.
//! 2. `state` holds what the engine's events say of the workspace and of each session.
//! 3. `transcript`, `composer`, `pane` and `question` are views, each with its own view state.
//! 4. `effect` lists the work that the layers above can ask for, and its results, as plain data.
//! 5. `dialog` has the dialogs, each of which returns a value.
//! 6. `screen` joins one session's state, draft, outbox and panes into a `ChatScreen`.
//! 7. `tab` joins a screen with its dialogs, and routes input, events and results to them.
//! 8. `app` keeps the tabs, one for each open session, and what they share.
//! 9. `event_loop` owns the terminal and the connections, and runs the effects.

mod app;
mod composer;
mod dialog;
mod effect;
mod event_loop;
mod input;
mod keys;
mod markdown;
mod options;
mod pane;
mod question;
mod screen;
mod state;
mod tab;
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
use crush_ports::agents::{Agents, Link};
use crush_ports::desktop::Desktop;
use crush_ports::protocol::TrustRequest;
use futures_util::FutureExt;

use crate::app::App;
pub use crate::app::{Exit, LeftSession};
use crate::input::Input;
pub use crate::options::{Colors, Options};
use crate::tab::LinkState;
use crate::terminal::Tty;
pub use crate::transcript::transcript_text;
pub use crate::widgets::syntax::grammar_licences;

/// The entry point. It exists before there is a workspace, so that nothing typed during the startup is lost. Dropping
/// it restores the terminal.
#[derive(Default)]
pub struct Interface {
    tty: Option<Tty>,
    typed_ahead: Vec<Input>,
}

impl Interface {
    /// Takes keys while `work`, such as running a crushrc, makes the user wait. Returns `None` if they quit first.
    pub async fn run_during_startup<T>(
        &mut self,
        work: impl Future<Output = Result<T, Failure>>,
        desktop: impl FnOnce() -> Desktop,
        options: &Options,
    ) -> Result<Option<T>, Failure> {
        let mut work = std::pin::pin!(work);
        if let Some(result) = work.as_mut().now_or_never() {
            return result.map(Some);
        }
        let screen = self.tty.insert(Tty::open(options)?);
        let app = App::new(options, &desktop(), LinkState::Connecting);
        event_loop::run_during_startup(screen, work, app, &mut self.typed_ahead).await
    }

    /// Asks, on a screen of its own, whether to trust a project's files. Ctrl+C gives an error.
    pub async fn ask_trust(&mut self, request: &TrustRequest, options: &Options) -> Result<bool, Failure> {
        // The terminal must be released before it is opened again.
        self.tty = None;
        trust_screen::ask(&mut Tty::open(options)?, request, options, &mut self.typed_ahead).await
    }

    /// Runs the interface until the user quits. Its first session uses `link`, and `agents` connects the others.
    pub async fn run(
        self,
        link: Link,
        agents: Arc<dyn Agents>,
        desktop: Desktop,
        options: Options,
    ) -> Result<Exit, Failure> {
        // A terminal that was opened for other options is dropped here, which releases it before it is opened again.
        let reusable_tty = self.tty.filter(|tty| tty.matches_options(&options));
        let mut tty = match reusable_tty {
            Some(tty) => tty,
            None => Tty::open(&options)?,
        };
        tty.typed_ahead = self.typed_ahead;
        event_loop::run(&mut tty, link, agents, desktop, &options).await
    }
}
