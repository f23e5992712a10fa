use std::io;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::platform::Family;

/// How long a process has to clean up after being asked to end.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);

/// A child and all that it starts, away from our terminal. Dropping it kills them.
#[derive(Debug)]
pub struct Tree {
    /// Dropped first, while the child's id is still ours.
    family: Family,
    pub child: Child,
}

impl Tree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Family::start(command).map(|(family, child)| Self { family, child })
    }

    /// Whether the child or anything that it started still runs.
    pub fn is_alive(&mut self) -> bool {
        // Collects the child, which would otherwise count for ever.
        let _ = self.child.try_wait();
        self.family.is_alive()
    }

    /// Asks everything to end, and kills what has not after a short grace.
    pub async fn stop(&mut self) {
        for by_force in [false, true] {
            self.family.end(by_force);
            let deadline = Instant::now() + GRACE;
            while self.is_alive() && Instant::now() < deadline {
                sleep(POLL).await;
            }
        }
    }
}
