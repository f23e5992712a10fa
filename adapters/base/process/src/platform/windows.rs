//! Process handling on Windows. A command's processes form a job object, and have a console of their own that has no
//! window.

use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use win32job::{ExtendedLimitInfo, Job};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;
/// How long to wait for bytes that are already in a pipe. The pipe is read on another thread, which takes a moment to
/// hand them over.
const READ_TIMEOUT: Duration = Duration::from_millis(50);

/// The processes of one command. Closing their job kills them, and Windows closes it even if we are killed.
#[derive(Debug)]
pub(crate) struct ProcessSet(Option<Job>);

impl ProcessSet {
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, Child)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.creation_flags(CREATE_NO_WINDOW).kill_on_drop(true).spawn()?;
        // A child that has already exited cannot be added to the job, and need not be.
        if let Some(handle) = child.raw_handle()
            && let Err(error) = job.assign_process(handle as isize)
            && child.try_wait()?.is_none()
        {
            return Err(error.into());
        }
        Ok((Self(Some(job)), child))
    }

    /// Whether any of the processes may still run.
    pub(crate) fn is_alive(&mut self) -> bool {
        let Some(job) = &self.0 else { return false };
        match job.query_process_id_list() {
            Ok(ids) => !ids.is_empty(),
            Err(_) => true,
        }
    }

    /// Kills the processes, because there is no way to ask a process on another console to end.
    pub(crate) fn terminate(&mut self) {
        self.kill();
    }

    /// Kills the processes by closing their job.
    pub(crate) fn kill(&mut self) {
        self.0 = None;
    }
}

/// Identifies a command to another Crush process. On Windows a command never outlives the process that started it, so
/// there is never anything to find or to end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessRecord(pub String);

impl ProcessRecord {
    pub fn of(leader: u32) -> Self {
        Self(leader.to_string())
    }

    pub fn with_variable(_variable: &str) -> Vec<Self> {
        Vec::new()
    }

    /// Returns false, because only the process that holds the job could tell.
    pub fn is_running(&self) -> bool {
        false
    }

    pub fn end(&self) -> Result<(), i32> {
        Ok(())
    }
}

/// A counter that never exists, because Windows does not add a child's writes to its parent's.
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

/// The status as a shell reports it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(-1)
}

/// Lets this process outlive the console that it was started on.
#[expect(unsafe_code, reason = "std cannot leave a console")]
pub fn leave_terminal() {
    // SAFETY: it takes no argument, and a process without a console is left as it is.
    unsafe { windows_sys::Win32::System::Console::FreeConsole() };
}

pub(crate) fn attach_terminal(_: &mut Command, _rows: u16, _columns: u16) -> io::Result<(ChildStdout, ChildStdin)> {
    let message = "a command cannot have a terminal on Windows; leave tty out, and pipe its input to it";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

pub(crate) fn as_stream(reader: PipeReader) -> io::Result<ChildStdout> {
    ChildStdout::from_std(OwnedHandle::from(reader).into())
}

pub(crate) async fn read_available(stream: &mut ChildStdout, buffer: &mut [u8]) -> usize {
    match tokio::time::timeout(READ_TIMEOUT, stream.read(buffer)).await {
        Ok(Ok(length)) => length,
        Ok(Err(_)) | Err(_) => 0,
    }
}

/// Finds the program that `path` names, adding an extension if need be. `npx` means `npx.cmd`, and not the script
/// without an extension beside it, which is for other systems.
pub(crate) fn program_at(path: PathBuf) -> Option<PathBuf> {
    for extension in ["com", "exe", "bat", "cmd"] {
        let program = path.with_added_extension(extension);
        if program.is_file() {
            return Some(program);
        }
    }
    if path.extension().is_some() && path.is_file() { Some(path) } else { None }
}

/// Finds the bash that comes with Git. A `bash` on the `PATH` usually starts WSL, where our paths and variables mean
/// nothing.
pub(crate) fn find_bash(path: &Path, dir: &Path) -> Option<PathBuf> {
    let git = crate::find_program("git", path, dir)?;
    // `git.exe` is one or two folders below the top of its installation.
    git.ancestors().skip(2).take(2).find_map(|top| program_at(top.join(r"bin\bash")))
}
