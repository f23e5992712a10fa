//! Linux's sandbox: namespaces that a keeper process holds, and that each command enters.
//!
//! Both are copies of our own binary, since only a process with one thread can change its user namespace.

mod entry;
mod keeper;
mod mounts;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Mutex, PoisonError};

use crush_domain::permission::sandbox::SandboxPolicy;
use crush_process::Shell;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The argument with which our binary runs [`sandbox_main`].
pub const SANDBOX_ROLE: &str = "--internal-sandbox";
/// As a shell reports a program that it cannot run.
const CANNOT_RUN: u8 = 126;

/// What the keeper has set up.
#[derive(Debug, Serialize, Deserialize)]
struct SandboxSetup {
    /// Of the first process inside.
    pid: i32,
    /// Mounts that commands may write, and that end with the sandbox.
    private: Vec<PathBuf>,
    /// The caches among them.
    shadowed: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) struct SandboxBackend {
    /// It ends, with all that is inside, when its input closes, even if we are killed.
    keeper: Mutex<Child>,
    program: PathBuf,
    shadowed: Vec<PathBuf>,
    /// What the keeper has set up, as JSON for [`entry`].
    setup: String,
}

impl SandboxBackend {
    pub(super) fn build(policy: &SandboxPolicy, shell: &Shell) -> Result<Self, String> {
        let program = shell.program.clone().ok_or("crush cannot find its own binary")?;
        let start = || -> io::Result<_> {
            let needed = [&policy.needed[..], std::slice::from_ref(&program)].concat();
            let policy = serde_json::to_string(&SandboxPolicy { needed, ..policy.clone() })?;
            let mut command = std::process::Command::new(&program);
            command.args([SANDBOX_ROLE, "keep", &policy]).env_clear().current_dir("/");
            let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let report = keeper.stdout.take().and_then(|output| BufReader::new(output).lines().next()?.ok());
            let backend = Self { keeper: keeper.into(), program, shadowed: Vec::new(), setup: String::new() };
            Ok((backend, report.ok_or_else(|| io::Error::other("its keeper ended at once"))?))
        };
        let (mut backend, report) = start().map_err(|error| error.to_string())?;
        let Ok(SandboxSetup { shadowed, .. }) = serde_json::from_str(&report) else {
            return Err(format!("{report}; it needs Linux 5.12 and unprivileged user namespaces"));
        };
        backend.shadowed = shadowed;
        backend.setup = report;
        Ok(backend)
    }

    pub(super) fn is_alive(&self) -> bool {
        matches!(self.keeper.lock().unwrap_or_else(PoisonError::into_inner).try_wait(), Ok(None))
    }

    pub(super) fn wrapper_command(&self, policy: &SandboxPolicy) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.program);
        // Bounds that cannot be written leave an empty argument, with which the command is not run.
        let policy = serde_json::to_string(policy).unwrap_or_default();
        command.args([SANDBOX_ROLE, "enter", &policy, &self.setup]);
        command
    }

    pub(super) fn scratch(&self) -> &'static Path {
        Path::new("/tmp")
    }

    pub(super) fn shadows(&self, path: &Path) -> bool {
        self.shadowed.iter().any(|cache| path.starts_with(cache))
    }
}

impl Drop for SandboxBackend {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.keeper.get_mut().unwrap_or_else(PoisonError::into_inner).wait();
    }
}

/// Takes the arguments after [`SANDBOX_ROLE`], and returns the exit status.
pub fn sandbox_main(arguments: &[OsString]) -> u8 {
    fn read<T: DeserializeOwned>(json: &OsString) -> io::Result<T> {
        Ok(serde_json::from_slice(json.as_encoded_bytes())?)
    }
    let (ran, mut output): (_, Box<dyn Write>) = match arguments {
        [verb, policy] if verb == "keep" => (read(policy).and_then(|it| keeper::main(&it)), Box::new(io::stdout())),
        [verb, policy, setup, program, arguments @ ..] if verb == "enter" => {
            let enter = || entry::main(&read(policy)?, &read(setup)?, program, arguments);
            let ran = enter().map_err(|error| io::Error::other(format!("Not run, since the sandbox failed: {error}")));
            (ran, Box::new(io::stderr()))
        }
        _ => return CANNOT_RUN,
    };
    ran.unwrap_or_else(|error| writeln!(output, "{error}").map_or(CANNOT_RUN, |()| CANNOT_RUN))
}

/// Says what was being done when a system call failed.
trait IoContext<T> {
    fn context(self, what: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn context(self, what: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {what}: {}", error.into())))
    }
}
