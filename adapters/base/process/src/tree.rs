use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::census::{groups, with_offspring};

/// How long a process has to clean up after being asked to end.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);

/// A child and all that it starts, in a session of their own. Dropping it kills them.
#[derive(Debug)]
pub struct Tree {
    pub child: Child,
    /// One is dropped as soon as it is known to be empty, since its id may then be given to a stranger.
    sessions: Vec<Pid>,
}

impl Tree {
    /// A new session has no controlling terminal, so nothing in it can draw on ours or suspend us.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        #[expect(unsafe_code, reason = "std has no stable way to start a session")]
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        let child = command.spawn()?;
        let session = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { child, sessions: session.into_iter().collect() })
    }

    /// Whether the child or anything that it started still runs.
    pub fn is_alive(&mut self) -> bool {
        // Collects the child, which would otherwise count for ever.
        let _ = self.child.try_wait();
        self.sessions.retain(|&session| !groups(session).is_empty());
        !self.sessions.is_empty()
    }

    /// Asks everything to end, and kills what has not after a short grace.
    pub async fn stop(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            // Each time, since one that ignores the first may start a session during the grace.
            self.sessions = with_offspring(&self.sessions);
            self.signal(signal);
            let deadline = Instant::now() + GRACE;
            while self.is_alive() && Instant::now() < deadline {
                sleep(POLL).await;
            }
        }
    }

    fn signal(&self, signal: Signal) {
        for group in self.sessions.iter().copied().flat_map(groups) {
            // A group that has ended in the meantime is no error.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}
