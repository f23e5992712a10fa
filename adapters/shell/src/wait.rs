//! Waiting for a job, while showing the user its output.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crush_domain::session::SessionId;
use crush_ports::tool::{Progress, ToolContext};
use parking_lot::Mutex;
use regex_lite::Regex;
use tokio::sync::Notify;

use crate::job::Job;

/// How often the output of a running command is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_BYTES: usize = 4000;
/// A program that has stopped inside a line is probably at a prompt, so a short silence is enough.
const SHORT_SILENCE: Duration = Duration::from_millis(300);
const LONG_SILENCE: Duration = Duration::from_secs(2);

/// What ends a wait, besides the end of the command.
pub(crate) enum Until {
    Exit,
    /// A line that the model has not read matches.
    Match(Regex),
    /// The program seems to wait for input. A prompt counts only if it came after this many bytes of output.
    Quiet {
        after_bytes: u64,
        /// The call said how long to wait, so silence ends the wait only at what looks like a prompt.
        expects_slow_program: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitEnd {
    Exited,
    Matched,
    Quiet,
    TimedOut,
    /// The user has cancelled the turn.
    Cancelled,
    /// The user wants the turn to go on while the command runs.
    MovedToBackground,
}

/// The model's calls that are waiting for a job, so that the user can end their wait.
#[derive(Default)]
pub(crate) struct Waits {
    /// Each call has the session in which the user sees it, and a signal that is gone once its wait is over.
    calls: Mutex<Vec<(SessionId, Weak<Notify>)>>,
}

impl Waits {
    /// Does what [`wait`] does, in a way that [`Self::end_all`] can end.
    pub(crate) async fn wait(&self, job: &Job, until: Until, timeout: Duration, context: &ToolContext) -> WaitEnd {
        let signal = self.register(&context.visible_session);
        tokio::select! {
            end = wait(job, until, timeout, context) => end,
            () = signal.notified() => WaitEnd::MovedToBackground,
        }
    }

    fn register(&self, session: &SessionId) -> Arc<Notify> {
        let signal = Arc::new(Notify::new());
        let mut calls = self.calls.lock();
        calls.retain(|(_, signal)| signal.strong_count() > 0);
        calls.push((session.clone(), Arc::downgrade(&signal)));
        signal
    }

    /// Ends the waits of the session's calls, and returns how many there were.
    pub(crate) fn end_all(&self, session: &SessionId) -> usize {
        let mut count = 0;
        for (owner, signal) in self.calls.lock().iter() {
            if owner == session
                && let Some(signal) = signal.upgrade()
            {
                signal.notify_one();
                count += 1;
            }
        }
        count
    }
}

/// Waits until the command ends, `until` is met, the time is up or the turn is cancelled.
pub(crate) async fn wait(job: &Job, until: Until, timeout: Duration, context: &ToolContext) -> WaitEnd {
    let watching = tokio::time::timeout(timeout, watch(job, until, &context.progress));
    match context.cancel.run_until_cancelled(watching).await {
        Some(Ok(end)) => end,
        Some(Err(_)) => WaitEnd::TimedOut,
        None => WaitEnd::Cancelled,
    }
}

/// Stops a job's search for a pattern when it is dropped, which it is however the wait ends.
struct SearchGuard<'a>(&'a Job);

impl Drop for SearchGuard<'_> {
    fn drop(&mut self) {
        self.0.output().end_search();
    }
}

async fn watch(job: &Job, until: Until, progress: &Progress) -> WaitEnd {
    let _guard = SearchGuard(job);
    if let Until::Match(pattern) = &until {
        let has_matched = start_search(job, pattern.clone()).await;
        if has_matched {
            return WaitEnd::Matched;
        }
    }
    let mut seen_bytes = 0;
    let mut silence = Duration::ZERO;
    while tokio::time::timeout(POLL_INTERVAL, job.wait()).await.is_err() {
        let output = job.output();
        if output.raw_bytes() == seen_bytes {
            silence += POLL_INTERVAL;
        } else {
            seen_bytes = output.raw_bytes();
            silence = Duration::ZERO;
            progress.report(output.tail(PROGRESS_BYTES));
            if output.has_match() {
                return WaitEnd::Matched;
            }
        }
        if let Until::Quiet { after_bytes, expects_slow_program } = until {
            let is_at_prompt = seen_bytes > after_bytes && output.ends_inside_line();
            let enough_silence = match (is_at_prompt, expects_slow_program) {
                (true, false) => SHORT_SILENCE,
                (true, true) | (false, false) => LONG_SILENCE,
                (false, true) => Duration::MAX,
            };
            if silence >= enough_silence {
                return WaitEnd::Quiet;
            }
        }
    }
    WaitEnd::Exited
}

/// Has the job's output searched from now on. Returns whether `pattern` is in unread output that only its file holds.
async fn start_search(job: &Job, pattern: Regex) -> bool {
    let Some(lines) = job.output().start_search(pattern.clone()) else { return false };
    tokio::task::spawn_blocking(move || lines.search(&pattern)).await.unwrap_or(false)
}
