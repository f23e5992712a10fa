//! Writes a command's Unix session down as text, so that another Crush process can find the command after the one that
//! started it has died.

use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::ProcessSet;
use super::process_table::{groups, sessions_with, start_time};

/// How long to keep trying to kill a command's processes.
const END_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// One line of text that identifies a command that [`crate::Tree`] has started.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessRecord(pub String);

impl ProcessRecord {
    /// Makes the record of the command whose first process has the id `leader`.
    pub fn of(leader: u32) -> Self {
        let started = i32::try_from(leader).ok().and_then(Pid::from_raw).and_then(start_time);
        Self(format!("{leader} {} {}", started.unwrap_or_default(), id_space()))
    }

    /// The commands that have `variable`, given as `NAME=value`, in their environment. They can be found only on Linux.
    pub fn with_variable(variable: &str) -> Vec<Self> {
        sessions_with(variable).into_iter().map(|session| Self::of(session.as_raw_pid().cast_unsigned())).collect()
    }

    /// Whether any process of the command may still run.
    pub fn is_running(&self) -> bool {
        self.session().is_some_and(|session| !groups(session).is_empty())
    }

    /// Kills the command's processes, if they are certainly its own. The error holds the id of its session.
    pub fn end(&self) -> Result<(), i32> {
        let Some(session) = self.session() else { return Ok(()) };
        // Once a session's first process has ended, only the environment tells ours from a later one with its id.
        if start_time(session).is_some() || sessions_with("AI_AGENT=crush").contains(&session) {
            let mut processes = ProcessSet(vec![session]);
            let deadline = Instant::now() + END_TIMEOUT;
            while processes.is_alive() && Instant::now() < deadline {
                processes.kill();
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        if self.is_running() { Err(session.as_raw_pid()) } else { Ok(()) }
    }

    /// The recorded session. It is `None` if the id has since been given to another process, or comes from another boot
    /// or container.
    fn session(&self) -> Option<Pid> {
        let mut fields = self.0.splitn(3, ' ');
        let id: i32 = fields.next()?.parse().ok()?;
        // A damaged record must never lead to a signal for `init` or for every process.
        if id <= 1 {
            return None;
        }
        let leader = Pid::from_raw(id)?;
        let started: u64 = fields.next()?.parse().ok()?;
        if fields.next()? != id_space() || start_time(leader).is_some_and(|time| time != started) {
            return None;
        }
        Some(leader)
    }
}

/// Names the boot and the container that we run in, because a process id has a meaning only within those.
fn id_space() -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{}/{}", boot.trim(), namespace.display())
}
