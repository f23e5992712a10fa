//! Reads the terminal's input on a thread of its own.
//!
//! Events are passed on in bursts, which are runs of events with no pause between them. That is how a paste is told
//! from typing in a terminal that does not mark pastes.

use std::time::Duration;
use std::{io, thread};

use crossterm::event;
use tokio::sync::mpsc;

use super::platform::{InputWaiter, StopHandle};
use crate::input::{Burst, Input};

/// The shortest timeout for a poll. With a timeout of zero, crossterm does not check for input at all.
const MIN_POLL_TIMEOUT: Duration = Duration::from_micros(50);
/// The longest pause between the parts of one paste.
const PASTE_TIMEOUT: Duration = Duration::from_millis(10);
/// The longest pause within the terminal's answer to a query. Whatever comes later is typed into the editor.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(300);
/// The thread stops reading while this many bursts wait to be handled.
const MAX_QUEUED_BURSTS: usize = 64;

/// The receiving end of the input thread. Dropping it stops the thread.
pub(super) struct InputReader {
    bursts: mpsc::Receiver<io::Result<Vec<Input>>>,
    _stop: StopHandle,
}

impl InputReader {
    pub(super) fn start() -> io::Result<Self> {
        let (waiter, stop) = InputWaiter::new()?;
        let (sender, bursts) = mpsc::channel(MAX_QUEUED_BURSTS);
        thread::Builder::new().name("input".into()).spawn(move || {
            if let Err(error) = forward_bursts(&waiter, &sender) {
                // Sending fails only if the reader is gone, and then nobody needs the error.
                let _ = sender.blocking_send(Err(error));
            }
        })?;
        Ok(Self { bursts, _stop: stop })
    }

    /// Waits for the next burst. Dropping the future loses no input.
    pub(super) async fn next(&mut self) -> io::Result<Vec<Input>> {
        self.bursts.recv().await.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
    }
}

/// Sends each burst to the [`InputReader`], until that is dropped or the terminal is lost.
fn forward_bursts(waiter: &InputWaiter, sender: &mpsc::Sender<io::Result<Vec<Input>>>) -> io::Result<()> {
    while waiter.wait()? {
        let burst = read_burst()?;
        if sender.blocking_send(Ok(burst)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Reads events until there is a pause.
fn read_burst() -> io::Result<Vec<Input>> {
    let mut burst = Burst::default();
    while event::poll(MIN_POLL_TIMEOUT)? || event::poll(next_event_timeout(&burst))? {
        burst.push(event::read()?);
    }
    Ok(burst.finish())
}

/// Returns how long to wait for another event before `burst` counts as complete.
fn next_event_timeout(burst: &Burst) -> Duration {
    if burst.is_in_answer() {
        ANSWER_TIMEOUT
    } else if burst.may_go_on() {
        PASTE_TIMEOUT
    } else {
        MIN_POLL_TIMEOUT
    }
}
