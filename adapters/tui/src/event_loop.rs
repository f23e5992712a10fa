//! Joins a screen, a connection and the interface's state, and decides when to draw.

use std::future::pending;
use std::io;
use std::pin::Pin;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::{Command, Connection, Event, SessionEvent};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep_until, timeout};

use crate::app::{App, Request, Task, Then, Work};
use crate::input::Input;
use crate::keys::{self, Scope};
use crate::terminal::Screen;
use crate::{Exit, Options};

/// The least time between frames that only show more of a stream, or that time has passed.
pub(crate) const FRAME: Duration = Duration::from_millis(50);
/// A shorter wait is not worth a frame in colours that may not be the user's.
const NOTICEABLE: Duration = Duration::from_millis(100);
const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) async fn run(
    screen: &mut impl Screen,
    connection: &dyn Connection,
    desktop: Desktop,
    options: &Options,
) -> Result<Exit, Failure> {
    let mut app = App::new(options, desktop);
    // One request at a time keeps their order, and not awaiting it in line keeps the keys alive.
    let mut in_flight: Option<BoxFuture<Then>> = None;
    let mut tasks: FuturesUnordered<BoxFuture<Then>> = FuturesUnordered::new();
    let mut coloring: Option<BoxFuture<Then>> = None;
    let mut drawn_at = Instant::now();
    let mut draw_at = Some(drawn_at);
    if let Some(events) = connection.events().now_or_never() {
        apply(&mut app, events, drawn_at)?;
    }
    if let Some(inputs) = screen.input().now_or_never() {
        app.take_typed_ahead(&inputs.map_err(lost)?);
    }
    loop {
        if let Some(events) = connection.events().now_or_never() {
            draw_at = earliest(draw_at, apply(&mut app, events, drawn_at)?);
        }
        while let Some(task) = app.next_task() {
            match task {
                Task::Request(request) => tasks.push(send(connection, request).boxed()),
                Task::Background(work) => tasks.push(off_thread(work).boxed()),
                Task::After(at, then) => tasks.push(sleep_until(at).map(|()| then).boxed()),
                Task::Write(sequences) => screen.write(&sequences).map_err(lost)?,
                Task::Color(work) => coloring = Some(off_thread(work).boxed()),
                Task::Suspend => {
                    screen.release();
                    screen.suspend().and_then(|()| screen.resume()).map_err(lost)?;
                    app.came_back();
                    draw_at = Some(drawn_at);
                }
                Task::Away(work) => {
                    screen.release();
                    let then = off_thread(work).await;
                    screen.resume().map_err(lost)?;
                    app.came_back();
                    app.carry_on(then);
                    draw_at = Some(drawn_at);
                }
            }
        }
        if app.has_quit() {
            // A shared workspace outlives us. If it cannot be told, it has gone anyway.
            if let Some(session) = app.session().filter(|_| app.would_stop_a_turn()) {
                let _ = timeout(FAREWELL, connection.command(Command::Abandon { session: session.id.clone() })).await;
            }
            return Ok(Exit { session: app.session().cloned() });
        }
        if draw_at.is_some_and(|at| at <= Instant::now()) {
            drawn_at = Instant::now();
            screen.draw(|frame| app.draw(frame)).map_err(lost)?;
            draw_at = app.changes_at().map(|at| at.max(drawn_at + FRAME));
            if app.has_tasks() {
                continue;
            }
        }
        if in_flight.is_none() {
            in_flight = app.next_request().map(|request| send(connection, request).boxed());
        }
        let due = tokio::select! {
            biased;
            inputs = screen.input() => {
                inputs.map_err(lost)?.into_iter().for_each(|input| app.input(&input));
                drawn_at
            }
            then = or_never(in_flight.as_mut()) => {
                in_flight = None;
                // A command's first events come before its reply, and the state must show them by then.
                if let Some(events) = connection.events().now_or_never() {
                    apply(&mut app, events, drawn_at)?;
                }
                app.carry_on(then);
                drawn_at
            }
            Some(then) = tasks.next() => {
                app.carry_on(then);
                drawn_at
            }
            then = or_never(coloring.as_mut()) => {
                coloring = None;
                app.carry_on(then);
                drawn_at + FRAME
            }
            events = connection.events() => apply(&mut app, events, drawn_at)?,
            () = or_never(draw_at.map(sleep_until)) => drawn_at,
        };
        draw_at = earliest(draw_at, due);
    }
}

/// Returns when the events are due on screen.
fn apply(app: &mut App, events: Vec<Event>, drawn_at: Instant) -> Result<Instant, Failure> {
    if events.is_empty() {
        return Err(Failure::new("the workspace has closed").hint("start again with `crush --continue`"));
    }
    let can_wait = |event: &Event| match event {
        Event::Session { event, .. } => !matches!(event, SessionEvent::TurnEnded { .. }),
        _ => false,
    };
    let due = if events.iter().all(can_wait) { drawn_at + FRAME } else { drawn_at };
    events.into_iter().for_each(|event| app.event(event));
    Ok(due)
}

async fn send(connection: &dyn Connection, request: Request) -> Then {
    match request {
        Request::Command(command, then) => {
            let result = connection.command(command).await;
            Box::new(|app| then(app, result))
        }
        Request::Query(query, then) => {
            let result = connection.query(query).await;
            Box::new(|app| then(app, result))
        }
    }
}

async fn off_thread(work: Work) -> Then {
    let result = tokio::task::spawn_blocking(work).await;
    result.unwrap_or_else(|error| Box::new(move |app| app.fail(Failure::new(error.to_string()))))
}

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

fn earliest(planned: Option<Instant>, due: Instant) -> Option<Instant> {
    Some(planned.map_or(due, |planned| planned.min(due)))
}

pub(crate) fn lost(error: io::Error) -> Failure {
    Failure::new(format!("lost the terminal: {error}"))
}

/// `app` only shows what is typed. The one that comes after gets it all again; if none does, it is kept as a draft.
pub(crate) async fn run_during_startup<T>(
    screen: &mut impl Screen,
    mut work: Pin<&mut impl Future<Output = Result<T, Failure>>>,
    mut app: App,
    typed: &mut Vec<Input>,
) -> Result<Option<T>, Failure> {
    let mut draw_at = Some(Instant::now() + NOTICEABLE);
    loop {
        tokio::select! {
                        biased;
                        done = &mut work => return done.inspect(|_| app.hand_over()).map(Some),
                        inputs = screen.input() => {
                            let inputs = inputs.map_err(lost)?;
                            if inputs.iter().any(is_quit) {
                                return Ok(None);
                            }
                            inputs.iter().for_each(|input| app.input(input));
                            if inputs.is_empty() || inputs.iter().any(|input| !matches!(input, Input::Report(_))) {
                                draw_at = Some(Instant::now());
                            }
                            typed.extend(inputs);
                        }
                        () = or_never(draw_at.map(sleep_until)) => {}
        }
        if draw_at.take_if(|at| *at <= Instant::now()).is_some() {
            screen.draw(|frame| app.draw(frame)).map_err(lost)?;
        }
    }
}

pub(crate) fn is_quit(input: &Input) -> bool {
    input.key().is_some_and(|key| keys::action(&[Scope::Always], key).is_some())
}
