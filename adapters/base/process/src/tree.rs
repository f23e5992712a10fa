use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

/// How long a process has to clean up after being asked to end.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);

/// A child and all that it starts, in a session of their own. Dropping it kills them.
#[derive(Debug)]
pub struct Tree {
    pub child: Child,
    /// `None` once the session is known to be empty, since its id may then be given to a stranger.
    session: Option<Pid>,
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
        Ok(Self { child, session })
    }

    /// Whether the child or anything that it started still runs.
    pub fn is_alive(&mut self) -> bool {
        // Collects the child, which would otherwise count for ever.
        let _ = self.child.try_wait();
        self.session = self.session.filter(|&session| !groups(session).is_empty());
        self.session.is_some()
    }

    /// Asks everything to end, and kills what has not after a short grace.
    pub async fn stop(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            self.signal(signal);
            let deadline = Instant::now() + GRACE;
            while self.is_alive() && Instant::now() < deadline {
                sleep(POLL).await;
            }
        }
    }

    fn signal(&self, signal: Signal) {
        for group in self.session.into_iter().flat_map(groups) {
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

/// The groups with a live process in `session`. Programs such as `timeout` make groups of their own.
#[cfg(target_os = "linux")]
fn groups(session: Pid) -> Vec<Pid> {
    let Ok(processes) = std::fs::read_dir("/proc") else { return leader_group(session) };
    let group_of = |process: std::fs::DirEntry| {
        let pid: i32 = process.file_name().to_str()?.parse().ok()?;
        #[expect(unsafe_code, reason = "rustix cannot return the session 0 of a kernel thread")]
        // SAFETY: `getsid` takes and returns plain numbers.
        let its_session = unsafe { libc::getsid(pid) };
        if its_session != session.as_raw_pid() {
            return None;
        }
        let stat = std::fs::read(process.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        fields.next().filter(|&state| state != "Z")?;
        Pid::from_raw(fields.nth(1)?.parse().ok()?)
    };
    let mut groups: Vec<_> = processes.flatten().filter_map(group_of).collect();
    groups.sort_unstable_by_key(|group| group.as_raw_pid());
    groups.dedup();
    groups
}

#[cfg(not(target_os = "linux"))]
use leader_group as groups;

fn leader_group(session: Pid) -> Vec<Pid> {
    rustix::process::test_kill_process_group(session).map(|()| vec![session]).unwrap_or_default()
}
