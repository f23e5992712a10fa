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
    /// Dropped first, while the child's id is still ours.
    processes: ProcessSet,
    pub child: Child,
    counter: Option<WriteCounter>,
    bytes_written: Option<u64>,
}

impl Tree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (processes, child) = ProcessSet::start(command)?;
        Ok(Self { processes, child, counter: None, bytes_written: None })
    }

    /// Has [`Self::wait`] find out how much the child has written.
    pub fn count_writes(&mut self) {
        self.counter = self.child.id().and_then(WriteCounter::of);
    }

    /// Waits for the child itself. It may be cancelled and called again.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        if let Some(counter) = &self.counter {
            self.bytes_written = counter.total_at_exit().await;
            self.counter = None;
        }
        self.child.wait().await
    }

    /// All that the child and the processes that it waited for have written, to pipes too. `None` if it is unknown.
    pub fn bytes_written(&self) -> Option<u64> {
        self.bytes_written
    }

    /// Whether the child or anything that it started still runs.
    pub fn is_alive(&mut self) -> bool {
        // Collects the child, which would otherwise count for ever.
        let _ = self.child.try_wait();
        self.processes.is_alive()
    }

    /// Asks everything to end, and kills what has not after a short grace.
    pub async fn stop(&mut self) {
        for by_force in [false, true] {
            self.processes.end(by_force);
            let deadline = Instant::now() + GRACE_PERIOD;
            while self.is_alive() && Instant::now() < deadline {
                sleep(POLL_INTERVAL).await;
            }
        }
    }
}
