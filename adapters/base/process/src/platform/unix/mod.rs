//! A command's processes are a session. That has no controlling terminal, so nothing in it can draw on ours or
//! suspend us.

mod process_table;
mod record;
mod writes;

use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use rustix::process::{Pid, Signal};
use tokio::process::{Child, ChildStdout, Command};

use self::process_table::{groups, with_descendants};
pub use self::record::ProcessRecord;
pub(crate) use self::writes::WriteCounter;

/// A session is dropped as soon as it is known to be empty, since its id may then be given to a stranger.
#[derive(Debug)]
pub(crate) struct ProcessSet(Vec<Pid>);

impl ProcessSet {
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        #[expect(unsafe_code, reason = "std has no stable way to start a session")]
        // SAFETY: `setsid` is one system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        let child = command.spawn()?;
        let session = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((Self(session.into_iter().collect()), child))
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        self.0.retain(|&session| !groups(session).is_empty());
        !self.0.is_empty()
    }

    pub(crate) fn end(&mut self, by_force: bool) {
        // Each time, since one that ignores a request may start a session before the force comes.
        self.0 = with_descendants(&self.0);
        self.signal(if by_force { Signal::KILL } else { Signal::TERM });
    }

    fn signal(&self, signal: Signal) {
        for group in self.0.iter().copied().flat_map(groups) {
            // A group that has ended in the meantime is no error.
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

impl Drop for ProcessSet {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}

/// Lets this process outlive the terminal that it was started on.
pub fn leave_terminal() {
    // It fails only for the leader of a group, which a shell has started on purpose.
    let _ = rustix::process::setsid();
}

pub(crate) fn as_stream(reader: PipeReader) -> io::Result<ChildStdout> {
    ChildStdout::from_std(OwnedFd::from(reader).into())
}

pub(crate) async fn read_waiting(stream: &mut ChildStdout, buffer: &mut [u8]) -> usize {
    rustix::io::read(stream, buffer).unwrap_or(0)
}

pub(crate) fn program_at(path: PathBuf) -> Option<PathBuf> {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0).then_some(path)
}

pub(crate) fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    crate::find_program("bash", path, dir)
}
