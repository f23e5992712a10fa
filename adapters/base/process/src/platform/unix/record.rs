//! A command's session, written down so that another process of ours can find it after the first has died.

use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::ProcessSet;
use super::process_table::{groups, sessions_with, start_time};

const END_TIMEOUT: Duration = Duration::from_secs(5);

/// One line of text that identifies a command that [`crate::Tree`] has started.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessRecord(pub String);

impl ProcessRecord {
    /// `leader` is the id of the command's first process.
    pub fn of(leader: u32) -> Self {
        let started = i32::try_from(leader).ok().and_then(Pid::from_raw).and_then(start_time);
        Self(format!("{leader} {} {}", started.unwrap_or_default(), id_space()))
    }

    /// The commands that have `variable`, given as `NAME=value`, in their environment. Only Linux tells.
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
                processes.end(true);
                std::thread::sleep(Duration::from_millis(2));
            }
        }
        if self.is_running() { Err(session.as_raw_pid()) } else { Ok(()) }
    }

    /// `None` if the id has since been given to another process, or meant something else when it was recorded.
    fn session(&self) -> Option<Pid> {
        let mut fields = self.0.splitn(3, ' ');
        let leader = Pid::from_raw(fields.next()?.parse().ok().filter(|id| *id > 1)?)?;
        let started: u64 = fields.next()?.parse().ok()?;
        if fields.next()? != id_space() || start_time(leader).is_some_and(|time| time != started) {
            return None;
        }
        Some(leader)
    }
}

/// Process ids hold only within one boot and one container.
fn id_space() -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    format!("{}/{}", boot.trim(), namespace.display())
}
