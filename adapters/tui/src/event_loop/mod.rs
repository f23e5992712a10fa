//! The loop that owns the terminal and the connections. It feeds input, events and results to the [`App`], runs the
//! effects that the app asks for, and decides when to draw.

mod links;
mod root_runner;
mod runner;
mod startup;

use std::future::pending;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::agents::{Agents, Link};
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Command, Connection, Event, SessionEvent};
use futures_util::future::{BoxFuture, join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until, timeout};

use self::links::{Events, Links, PendingLink, Task};
use self::root_runner::RootRunner;
use self::runner::EffectRunner;
pub(crate) use self::startup::run_during_startup;
use crate::app::{App, Exit};
use crate::effect::{Effect, EffectResult, RootResult, TabId};
use crate::options::Options;
use crate::tab::LinkState;
use crate::terminal::Screen;

/// The least time between frames that only show more of a stream, or that time has passed.
pub(crate) const FRAME: Duration = Duration::from_millis(50);
/// How long quitting waits for the engine to hear that our turns are abandoned.
const ABANDON_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs the interface until the user quits, or until the terminal or the last workspace is lost.
pub(crate) async fn run(
    screen: &mut impl Screen,
    link: Link,
    agents: Arc<dyn Agents>,
    desktop: Desktop,
    options: &Options,
) -> Result<Exit, Failure> {
    let now = Instant::now();
    let mut event_loop = EventLoop {
        app: App::new(options, &desktop, if link.is_local { LinkState::Local } else { LinkState::Remote }),
        screen,
        desktop: &desktop,
        root_runner: RootRunner::new(agents, &desktop),
        links: Links::default(),
        events: Events::new(),
        tasks: FuturesUnordered::new(),
        highlighting: None,
        drawn_at: now,
        draw_at: Some(now),
    };
    event_loop.links.add(TabId::FIRST, PendingLink::ready(link), &mut event_loop.events);
    event_loop.run().await
}

struct EventLoop<'a, S> {
    app: App,
    screen: &'a mut S,
    desktop: &'a Desktop,
    root_runner: RootRunner<'a>,
    links: Links<'a>,
    events: Events,
    /// The effects that run side by side, each with the tab that gets its result.
    tasks: FuturesUnordered<BoxFuture<'a, (TabId, EffectResult)>>,
    highlighting: Option<Task<'a>>,
    drawn_at: Instant,
    /// When the next frame is due. An idle screen has none.
    draw_at: Option<Instant>,
}

impl<'a, S: Screen> EventLoop<'a, S> {
    async fn run(mut self) -> Result<Exit, Failure> {
        self.handle_ready_events()?;
        if let Some(inputs) = self.screen.input().now_or_never() {
            self.app.handle_typed_ahead(&inputs.map_err(terminal_lost)?);
        }
        loop {
            self.handle_ready_events()?;
            while let Some((tab, effect)) = self.app.next_effect() {
                self.start(tab, effect).await?;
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
            (tab, result) = self.links.next_reply() => {
                // A command's first events come before its reply, and the state must show them by then.
                self.handle_ready_events()?;
                self.app.handle_result(tab, result)?;
                self.draw_at_once();
            }
            Some((tab, result)) = self.tasks.next() => {
                // A new connection's first event describes its workspace, which must be known before a prompt is sent.
                self.handle_ready_events()?;
                self.app.handle_result(tab, result)?;
                self.draw_at_once();
            }
            result = or_never(self.highlighting.as_mut()) => {
                self.highlighting = None;
                self.app.handle_result(TabId::FIRST, result)?;
                self.draw_by(self.drawn_at + FRAME);
            }
            Some((tab, events)) = self.events.next() => self.handle_events(tab, events)?,
            view = self.root_runner.next_race_view() => {
                self.app.handle_result(TabId::FIRST, RootResult::RaceChanged(view).into())?;
                self.draw_by(self.drawn_at + FRAME);
            }
            () = or_never(self.draw_at.map(sleep_until)) => self.draw_at_once(),
        }
        Ok(())
    }

    fn handle_ready_events(&mut self) -> Result<(), Failure> {
        while let Some(Some((tab, events))) = self.events.next().now_or_never() {
            self.handle_events(tab, events)?;
        }
        Ok(())
    }

    fn handle_events(&mut self, tab: TabId, events: Vec<Event>) -> Result<(), Failure> {
        if events.is_empty() {
            self.draw_at_once();
            return self.app.handle_closed_workspace(tab);
        }
        let is_on_screen = self.app.is_on_screen(tab);
        if is_on_screen && !events.iter().all(can_wait_for_next_frame) {
            self.draw_at_once();
        } else if is_on_screen || !events.iter().all(only_changes_transcript) {
            self.draw_by(self.drawn_at + FRAME);
        }
        for event in events {
            self.app.handle_event(tab, event);
        }
        Ok(())
    }

    /// Starts an effect of a tab. One that needs the terminal is finished before this returns.
    async fn start(&mut self, tab: TabId, effect: Effect) -> Result<(), Failure> {
        let is_queued = effect.is_queued();
        let task = match effect {
            Effect::Root(effect) => self.root_runner.start(effect, &mut self.links, &mut self.events),
            Effect::After(delay, result) => sleep_until(Instant::now() + delay).map(|()| *result).boxed(),
            Effect::Highlight(code) => {
                self.highlighting = Some(runner::highlight(code).boxed());
                return Ok(());
            }
            Effect::WriteToTerminal(sequences) => return self.screen.write(&sequences).map_err(terminal_lost),
            Effect::Suspend => return self.suspend().map_err(terminal_lost),
            Effect::EditExternally { session, text } => return self.edit_externally(tab, session, text).await,
            Effect::App(_) | Effect::Dialog(_) | Effect::Chat { .. } => self.on_connection(tab, effect),
        };
        if is_queued {
            self.links.enqueue(tab, task);
        } else {
            self.tasks.push(task.map(move |result| (tab, result)).boxed());
        }
        Ok(())
    }

    /// Makes the task for an effect that may use the tab's connection.
    fn on_connection(&self, tab: TabId, effect: Effect) -> Task<'a> {
        let connection = self.links.connection(tab);
        let desktop = self.desktop;
        Box::pin(async move {
            let Some(connection) = connection else { return EffectResult::Done };
            let runner = EffectRunner::new(&*connection, desktop);
            match effect {
                Effect::App(effect) => runner.run_for_app(effect).await,
                Effect::Dialog(effect) => runner.run_for_dialog(effect).await,
                Effect::Chat { session, effect } => runner.run_for_chat(session, effect).await,
                _ => EffectResult::Done,
            }
        })
    }

    fn suspend(&mut self) -> io::Result<()> {
        self.screen.release();
        self.screen.suspend()?;
        self.resume()
    }

    async fn edit_externally(&mut self, tab: TabId, session: Option<SessionId>, text: String) -> Result<(), Failure> {
        let Some(editor) = self.desktop.editor.clone() else { return Ok(()) };
        self.screen.release();
        let result = runner::edit(editor, session, text).await;
        self.resume().map_err(terminal_lost)?;
        self.app.handle_result(tab, result)
    }

    /// Takes the terminal back from another program.
    fn resume(&mut self) -> io::Result<()> {
        self.screen.resume()?;
        self.app.handle_terminal_resumed();
        self.draw_at_once();
        Ok(())
    }

    async fn quit(&mut self) -> Exit {
        let mut commands = Vec::new();
        for (tab, session) in self.app.turns_to_abandon() {
            let Some(connection) = self.links.connection(tab) else { continue };
            commands.push(async move { connection.command(Command::Abandon { session }).await });
        }
        // A shared workspace outlives this process, so it must be told. If it cannot be, it has gone anyway.
        let _ = timeout(ABANDON_TIMEOUT, join_all(commands)).await;
        self.app.exit()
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

/// Such an event needs no frame if its session is not on screen.
fn only_changes_transcript(event: &Event) -> bool {
    matches!(event, Event::Session { event: SessionEvent::Delta { .. } | SessionEvent::Output { .. }, .. })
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
