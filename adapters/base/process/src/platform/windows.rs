//! A command's processes are a job, with a console of their own that has no window.

use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdout, Command};
use win32job::{ExtendedLimitInfo, Job};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;
/// A pipe is read on another thread, which takes a moment to hand over what is there.
const READ_TIMEOUT: Duration = Duration::from_millis(50);

/// Closing the job kills what is in it, also when we are killed.
#[derive(Debug)]
pub(crate) struct ProcessSet(Option<Job>);

impl ProcessSet {
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.creation_flags(CREATE_NO_WINDOW).kill_on_drop(true).spawn()?;
        let assigned = child.raw_handle().map_or(Ok(()), |handle| job.assign_process(handle as isize));
        match assigned {
            Err(error) if child.try_wait()?.is_none() => Err(error.into()),
            _ => Ok((Self(Some(job)), child)),
        }
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        self.0.as_ref().is_some_and(|job| !job.query_process_id_list().is_ok_and(|ids| ids.is_empty()))
    }

    /// There is no way to ask a process on another console.
    pub(crate) fn end(&mut self, _by_force: bool) {
        self.0 = None;
    }
}

/// Identifies a command for another process of ours. Here a command never outlives the process that started it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessRecord(pub String);

impl ProcessRecord {
    pub fn of(leader: u32) -> Self {
        Self(leader.to_string())
    }

    pub fn with_variable(_variable: &str) -> Vec<Self> {
        Vec::new()
    }

    /// Only the process that holds the job could tell.
    pub fn is_running(&self) -> bool {
        false
    }

    pub fn end(&self) -> Result<(), i32> {
        Ok(())
    }
}

/// Windows does not add a child's writes to its parent's.
#[derive(Debug)]
pub(crate) enum WriteCounter {}

impl WriteCounter {
    pub(crate) fn of(_id: u32) -> Option<Self> {
        None
    }

    pub(crate) async fn total_at_exit(&self) -> Option<u64> {
        match *self {}
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-1)
}

/// Lets this process outlive the console that it was started on.
#[expect(unsafe_code, reason = "std cannot leave a console")]
pub fn leave_terminal() {
    // SAFETY: it takes no argument, and a process without a console is left as it is.
    unsafe { windows_sys::Win32::System::Console::FreeConsole() };
}

pub(crate) fn as_stream(reader: PipeReader) -> io::Result<ChildStdout> {
    ChildStdout::from_std(OwnedHandle::from(reader).into())
}

pub(crate) async fn read_waiting(stream: &mut ChildStdout, buffer: &mut [u8]) -> usize {
    tokio::time::timeout(READ_TIMEOUT, stream.read(buffer)).await.map_or(0, |read| read.unwrap_or(0))
}

/// `npx` is `npx.cmd`, beside a script without an ending that is meant for other systems.
pub(crate) fn program_at(path: PathBuf) -> Option<PathBuf> {
    let completed = ["com", "exe", "bat", "cmd"].map(|ending| path.with_added_extension(ending));
    completed.into_iter().chain(path.extension().is_some().then_some(path)).find(|program| program.is_file())
}

/// Git's. A `bash` on the `PATH` is usually the way into WSL, where our paths and variables mean nothing.
pub(crate) fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    let git = crate::find_program("git", path, dir)?;
    git.ancestors().skip(2).take(2).find_map(|top| program_at(top.join(r"bin\bash")))
}
