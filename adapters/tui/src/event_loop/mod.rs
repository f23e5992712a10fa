//! The loop that owns the terminal and the connection. It feeds input, events and results to the [`App`], runs the
//! effects that the app asks for, and decides when to draw.

mod runner;
mod startup;

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::{Session, SessionId};
use crush_domain::settings::preferences::ExitBanner;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Command, Connection, Event, SessionEvent};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until, timeout};

use self::runner::EffectRunner;
pub(crate) use self::startup::run_during_startup;
use crate::app::App;
use crate::effect::{Effect, EffectResult};
use crate::options::Options;
use crate::terminal::Screen;

/// The least time between frames that only show more of a stream, or that time has passed.
pub(crate) const FRAME: Duration = Duration::from_millis(50);
/// How long quitting waits for the engine to hear that our turn is abandoned.
const ABANDON_TIMEOUT: Duration = Duration::from_secs(1);

/// How things stood when the user quit.
#[derive(Debug, Clone, PartialEq)]
pub struct Exit {
    /// The session that was open.
    pub session: Option<Session>,
    pub banner: ExitBanner,
}

/// An effect as a future. It does nothing until it is first polled.
type Task<'a> = BoxFuture<'a, EffectResult>;

/// Runs the interface until the user quits, or until the terminal or the workspace is lost.
pub(crate) async fn run(
    screen: &mut impl Screen,
    connection: &dyn Connection,
    desktop: Desktop,
    options: &Options,
) -> Result<Exit, Failure> {
    let now = Instant::now();
    let event_loop = EventLoop {
        app: App::new(options, &desktop),
        screen,
        connection,
        runner: EffectRunner::new(connection, &desktop),
        requests: VecDeque::new(),
        tasks: FuturesUnordered::new(),
        highlighting: None,
        drawn_at: now,
        draw_at: Some(now),
    };
    event_loop.run().await
}

struct EventLoop<'a, S> {
    app: App,
    screen: &'a mut S,
    connection: &'a dyn Connection,
    runner: EffectRunner<'a>,
    /// The requests that must keep their order. Only the first is polled, so only it is in flight.
    requests: VecDeque<Task<'a>>,
    /// The effects that run side by side.
    tasks: FuturesUnordered<Task<'a>>,
    highlighting: Option<Task<'a>>,
    drawn_at: Instant,
    /// When the next frame is due. An idle screen has none.
    draw_at: Option<Instant>,
}

impl<S: Screen> EventLoop<'_, S> {
    async fn run(mut self) -> Result<Exit, Failure> {
        self.handle_ready_events()?;
        if let Some(inputs) = self.screen.input().now_or_never() {
            self.app.handle_typed_ahead(&inputs.map_err(terminal_lost)?);
        }
        loop {
            self.handle_ready_events()?;
            while let Some(effect) = self.app.next_effect() {
                self.start(effect).await.map_err(terminal_lost)?;
            }
            if self.app.has_quit() {
                return Ok(self.quit().await);
            }
            if self.draw_at.is_some_and(|at| at <= Instant::now()) {
                self.draw().map_err(terminal_lost)?;
                // Drawing finds the code that needs colours, and that work should start before the loop sleeps.
                if self.app.has_effects() {
                    continue;
                }
            }
            self.handle_next().await?;
        }
    }

    /// Sleeps until something happens, and hands it to the app. The user's input comes before everything else.
    async fn handle_next(&mut self) -> Result<(), Failure> {
        tokio::select! {
            biased;
            inputs = self.screen.input() => {
                for input in inputs.map_err(terminal_lost)? {
                    self.app.handle_input(&input);
                }
                self.draw_at_once();
            }
            result = or_never(self.requests.front_mut()) => {
                self.requests.pop_front();
                // A command's first events come before its reply, and the state must show them by then.
                self.handle_ready_events()?;
                self.app.handle_result(result);
                self.draw_at_once();
            }
            Some(result) = self.tasks.next() => {
                self.app.handle_result(result);
                self.draw_at_once();
            }
            result = or_never(self.highlighting.as_mut()) => {
                self.highlighting = None;
                self.app.handle_result(result);
                self.draw_by(self.drawn_at + FRAME);
            }
            events = self.connection.events() => self.handle_events(events)?,
            () = or_never(self.draw_at.map(sleep_until)) => self.draw_at_once(),
        }
        Ok(())
    }

    fn handle_ready_events(&mut self) -> Result<(), Failure> {
        match self.connection.events().now_or_never() {
            Some(events) => self.handle_events(events),
            None => Ok(()),
        }
    }

    fn handle_events(&mut self, events: Vec<Event>) -> Result<(), Failure> {
        if events.is_empty() {
            return Err(Failure::new("the workspace has closed").hint("start again with `crush --continue`"));
        }
        if events.iter().all(can_wait_for_next_frame) {
            self.draw_by(self.drawn_at + FRAME);
        } else {
            self.draw_at_once();
        }
        for event in events {
            self.app.handle_event(event);
        }
        Ok(())
    }

    /// Starts an effect. One that needs the terminal is finished before this returns.
    async fn start(&mut self, effect: Effect) -> io::Result<()> {
        let is_queued = effect.is_queued();
        let task = match effect {
            Effect::App(effect) => self.runner.run_for_app(effect).boxed(),
            Effect::Dialog(effect) => self.runner.run_for_dialog(effect).boxed(),
            Effect::Chat { session, effect } => self.runner.run_for_chat(session, effect).boxed(),
            Effect::After(delay, result) => sleep_until(Instant::now() + delay).map(|()| *result).boxed(),
            Effect::Highlight(code) => {
                self.highlighting = Some(runner::highlight(code).boxed());
                return Ok(());
            }
            Effect::WriteToTerminal(sequences) => return self.screen.write(&sequences),
            Effect::Suspend => return self.suspend(),
            Effect::EditExternally { session, text } => return self.edit_externally(session, text).await,
        };
        if is_queued {
            self.requests.push_back(task);
        } else {
            self.tasks.push(task);
        }
        Ok(())
    }

    fn suspend(&mut self) -> io::Result<()> {
        self.screen.release();
        self.screen.suspend()?;
        self.resume()
    }

    async fn edit_externally(&mut self, session: Option<SessionId>, text: String) -> io::Result<()> {
        let Some(editor) = self.runner.text_editor() else { return Ok(()) };
        self.screen.release();
        let result = runner::edit(editor, session, text).await;
        self.resume()?;
        self.app.handle_result(result);
        Ok(())
    }

    /// Takes the terminal back from another program.
    fn resume(&mut self) -> io::Result<()> {
        self.screen.resume()?;
        self.app.handle_terminal_resumed();
        self.draw_at_once();
        Ok(())
    }

    async fn quit(&mut self) -> Exit {
        if let Some(session) = self.app.session_to_abandon() {
            // A shared workspace outlives this process, so it must be told. If it cannot be, it has gone anyway.
            let _ = timeout(ABANDON_TIMEOUT, self.connection.command(Command::Abandon { session })).await;
        }
        Exit { session: self.app.session().cloned(), banner: self.app.exit_banner() }
    }

    fn draw(&mut self) -> io::Result<()> {
        self.drawn_at = Instant::now();
        self.screen.draw(|frame| self.app.draw(frame))?;
        self.draw_at = self.app.next_redraw_at().map(|at| at.max(self.drawn_at + FRAME));
        Ok(())
    }

    fn draw_at_once(&mut self) {
        self.draw_by(self.drawn_at);
    }

    /// Plans a frame for `deadline`, unless an earlier one is planned already.
    fn draw_by(&mut self, deadline: Instant) {
        self.draw_at = Some(self.draw_at.map_or(deadline, |planned| planned.min(deadline)));
    }
}

/// The events of a running turn come many times a second, so they are drawn at a capped rate.
fn can_wait_for_next_frame(event: &Event) -> bool {
    match event {
        Event::Session { event, .. } => !matches!(event, SessionEvent::TurnEnded { .. }),
        _ => false,
    }
}

/// Waits for `future`, or forever if there is none, which turns off its branch of a `select!`.
async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

pub(crate) fn terminal_lost(error: io::Error) -> Failure {
    Failure::new(format!("lost the terminal: {error}"))
}
