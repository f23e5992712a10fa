//! Treats a child and its descendants as one thing, so that none of them is left running.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::platform::{ProcessSet, WriteCounter};

/// How long a process has to clean up after being asked to end.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A child and all that it starts, away from our terminal. Dropping it kills them.
#[derive(Debug)]
pub struct Tree {
    /// This field comes before `child` so that it is dropped first, while the child's id cannot yet be reused.
    processes: ProcessSet,
    pub child: Child,
    counter: Option<WriteCounter>,
    bytes_written: Option<u64>,
}

impl Tree {
    /// Starts the command, detached from our terminal.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (processes, child) = ProcessSet::start(command)?;
        Ok(Self { processes, child, counter: None, bytes_written: None })
    }

    /// Makes [`Self::wait`] find out how much the child has written.
    pub fn count_writes(&mut self) {
        self.counter = self.child.id().and_then(WriteCounter::of);
    }

    /// Waits for the child itself, and not for its descendants. It may be cancelled and called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(counter) = &self.counter {
            self.bytes_written = counter.total_at_exit().await;
            self.counter = None;
        }
        self.child.wait().await
    }

    /// How many bytes the child and the processes that it waited for have written, to files or pipes. It is `None` if
    /// that is not known.
    pub fn bytes_written(&self) -> Option<u64> {
        self.bytes_written
    }

    /// Whether the child or anything that it started still runs.
    pub fn is_alive(&mut self) -> bool {
        // A child that has exited stays in the process table until it is reaped, and would count as running.
        let _ = self.child.try_wait();
        self.processes.is_alive()
    }

    /// Asks every process to end, and kills those that are left after a short grace period.
    pub async fn stop(&mut self) {
        self.processes.terminate();
        self.wait_for_all().await;
        self.processes.kill();
        self.wait_for_all().await;
    }

    /// Waits until every process has ended, or the grace period is over.
    async fn wait_for_all(&mut self) {
        let deadline = Instant::now() + GRACE_PERIOD;
        while self.is_alive() && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
        }
    }
}
