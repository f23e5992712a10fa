//! Process handling on Unix. Each command runs in a Unix session of its own. That has no controlling terminal, or
//! else one of its own, so nothing in it can draw on our terminal or suspend us.

mod process_table;
mod record;
mod terminal;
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
pub(crate) use self::terminal::attach_terminal;
pub(crate) use self::writes::WriteCounter;

/// The processes of one command, held as the ids of their sessions. Dropping it kills them.
///
/// A session is forgotten as soon as it is known to be empty, since its id may then be given to an unrelated process.
#[derive(Debug)]
pub(crate) struct ProcessSet(Vec<Pid>);

impl ProcessSet {
    /// Starts the command as the leader of a new session.
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        #[expect(unsafe_code, reason = "std has no stable way to start a session")]
        // SAFETY: each of these is one system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                // A command with a terminal has started its session already.
                if libc::getsid(0) != libc::getpid() {
                    rustix::process::setsid()?;
                }
                Ok(())
            });
        }
        let child = command.spawn()?;
        let session = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((Self(session.into_iter().collect()), child))
    }

    /// Whether any of the processes still runs.
    pub(crate) fn is_alive(&mut self) -> bool {
        self.0.retain(|&session| !groups(session).is_empty());
        !self.0.is_empty()
    }

    /// Asks the processes to end.
    pub(crate) fn terminate(&mut self) {
        self.0 = with_descendants(&self.0);
        self.signal(Signal::TERM);
    }

    /// Kills the processes. It looks for descendants again, since a process that ignored the request to end may have
    /// started a new session in the meantime.
    pub(crate) fn kill(&mut self) {
        self.0 = with_descendants(&self.0);
        self.signal(Signal::KILL);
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
    // This fails only for the leader of a group, which a shell has started on purpose.
    let _ = rustix::process::setsid();
}

/// Turns a pipe into one that can be read without blocking.
pub(crate) fn as_stream(reader: PipeReader) -> io::Result<ChildStdout> {
    ChildStdout::from_std(OwnedFd::from(reader).into())
}

/// Reads what is in the pipe now. The pipe does not block, so an empty one gives 0.
pub(crate) async fn read_available(stream: &mut ChildStdout, buffer: &mut [u8]) -> usize {
    rustix::io::read(stream, buffer).unwrap_or(0)
}

/// Returns `path` if it is an executable file.
pub(crate) fn program_at(path: PathBuf) -> Option<PathBuf> {
    let metadata = path.metadata().ok()?;
    let is_executable = metadata.permissions().mode() & 0o111 != 0;
    if metadata.is_file() && is_executable { Some(path) } else { None }
}

pub(crate) fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    crate::find_program("bash", path, dir)
}
