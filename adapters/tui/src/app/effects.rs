//! What the interface asks the event loop to do for it, each with what to do afterwards.

use std::sync::Arc;
use std::time::Duration;

use crossterm::Command as _;
use crossterm::clipboard::CopyToClipboard;
use crush_domain::failure::{Failure, Kind};
use crush_ports::protocol::{Answer, Command, Query};
use tokio::time::Instant;

use super::App;

pub(crate) type Then = Box<dyn FnOnce(&mut App) + Send>;
pub(crate) type Work = Box<dyn FnOnce() -> Then + Send>;
type Reply<T> = Box<dyn FnOnce(&mut App, Result<T, Failure>) + Send>;

pub(crate) enum Request {
    Command(Command, Reply<()>),
    Query(Query, Reply<Answer>),
}

pub(crate) enum Task {
    Request(Request),
    Background(Work),
    Away(Work),
    After(Instant, Then),
    Write(String),
    /// As `Background`, but what it leads to can wait for the next frame of a stream.
    Color(Work),
    Suspend,
}

fn chain<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    then: impl FnOnce(&mut App, T) + Send + 'static,
) -> Work {
    Box::new(|| {
        let result = work();
        Box::new(|app| then(app, result))
    })
}

impl App {
    /// The next of the requests that keep their order.
    pub(crate) fn next_request(&mut self) -> Option<Request> {
        self.requests.pop_front()
    }

    pub(crate) fn next_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    pub(crate) fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub(crate) fn carry_on(&mut self, then: Then) {
        then(self);
        self.advance();
    }

    /// Commands go out one at a time, in order.
    pub(crate) fn command_then(
        &mut self,
        command: Command,
        then: impl FnOnce(&mut App, Result<(), Failure>) + Send + 'static,
    ) {
        self.requests.push_back(Request::Command(command, Box::new(then)));
    }

    /// Waits for no other request.
    pub(crate) fn query_then(
        &mut self,
        query: Query,
        then: impl FnOnce(&mut App, Result<Answer, Failure>) + Send + 'static,
    ) {
        self.tasks.push_back(Task::Request(Request::Query(query, Box::new(then))));
    }

    /// Sends `command` without waiting for the requests before it.
    pub(crate) fn send_at_once(&mut self, command: Command) {
        let then = |app: &mut App, result: Result<(), Failure>| result.unwrap_or_else(|failure| app.fail(failure));
        self.tasks.push_back(Task::Request(Request::Command(command, Box::new(then))));
    }

    /// Shows a failure, and does nothing else afterwards.
    pub(crate) fn send(&mut self, command: Command) {
        self.command_then(command, |app, result| match result {
            Err(failure) if failure.kind == Kind::Late => app.info("That has already been answered."),
            result => result.unwrap_or_else(|failure| app.fail(failure)),
        });
    }

    /// Sends `command`, and shows `news` once it has worked.
    pub(crate) fn send_and_tell(&mut self, command: Command, news: String) {
        self.command_then(command, move |app, result| match result {
            Ok(()) => app.succeed(&news),
            Err(failure) => app.fail(failure),
        });
    }

    /// Asks in order with the commands, and offers the answer to the dialogs.
    pub(crate) fn ask(&mut self, query: Query) {
        let asked = query.clone();
        self.requests.push_back(Request::Query(query, Box::new(move |app, result| app.answered(&asked, result))));
    }

    pub(crate) fn background<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.tasks.push_back(Task::Background(chain(work, then)));
    }

    /// Runs `work` with the terminal as the shell left it.
    pub(crate) fn away<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.tasks.push_back(Task::Away(chain(work, then)));
    }

    pub(crate) fn after(&mut self, wait: Duration, then: impl FnOnce(&mut App) + Send + 'static) {
        self.tasks.push_back(Task::After(Instant::now() + wait, Box::new(then)));
    }

    pub(super) fn write(&mut self, sequences: String) {
        self.tasks.push_back(Task::Write(sequences));
    }

    /// Copies through the terminal, which works over SSH, and through the system, which works in any terminal.
    pub(crate) fn copy(&mut self, text: impl Into<String>) {
        let (text, mut sequence) = (text.into(), String::new());
        if CopyToClipboard::to_clipboard_from(&text).write_ansi(&mut sequence).is_ok() {
            self.write(sequence);
        }
        let clipboard = Arc::clone(&self.desktop.clipboard);
        self.background(
            move || clipboard.copy(&text),
            |app, result| match result {
                Ok(()) => app.succeed("Copied"),
                Err(_) => app.info("Copied through the terminal"),
            },
        );
    }
}
