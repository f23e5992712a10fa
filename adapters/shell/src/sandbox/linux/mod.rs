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
struct Furnished {
    /// Of the first process inside.
    pid: i32,
    /// Mounts that commands may write, and that end with the sandbox.
    private: Vec<PathBuf>,
    /// The caches among them.
    shadowed: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Walls {
    /// It ends, with all that is inside, when its input closes, even if we are killed.
    keeper: Mutex<Child>,
    program: PathBuf,
    shadowed: Vec<PathBuf>,
    /// What the keeper has set up, as JSON for [`entry`].
    furnished: String,
}

impl Walls {
    pub(super) fn build(bounds: &SandboxPolicy, shell: &Shell) -> Result<Self, String> {
        let program = shell.program.clone().ok_or("crush cannot find its own binary")?;
        let start = || -> io::Result<_> {
            let needed = [&bounds.needed[..], std::slice::from_ref(&program)].concat();
            let bounds = serde_json::to_string(&SandboxPolicy { needed, ..bounds.clone() })?;
            let mut command = std::process::Command::new(&program);
            command.args([SANDBOX_ROLE, "keep", &bounds]).env_clear().current_dir("/");
            let mut keeper = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let report = keeper.stdout.take().and_then(|output| BufReader::new(output).lines().next()?.ok());
            let walls = Self { keeper: keeper.into(), program, shadowed: Vec::new(), furnished: String::new() };
            Ok((walls, report.ok_or_else(|| io::Error::other("its keeper ended at once"))?))
        };
        let (mut walls, report) = start().map_err(|error| error.to_string())?;
        let Ok(Furnished { shadowed, .. }) = serde_json::from_str(&report) else {
            return Err(format!("{report}; it needs Linux 5.12 and unprivileged user namespaces"));
        };
        walls.shadowed = shadowed;
        walls.furnished = report;
        Ok(walls)
    }

    pub(super) fn stand(&self) -> bool {
        matches!(self.keeper.lock().unwrap_or_else(PoisonError::into_inner).try_wait(), Ok(None))
    }

    pub(super) fn entrance(&self, bounds: &SandboxPolicy) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.program);
        // Bounds that cannot be written leave an empty argument, with which the command is not run.
        let bounds = serde_json::to_string(bounds).unwrap_or_default();
        command.args([SANDBOX_ROLE, "enter", &bounds, &self.furnished]);
        command
    }

    pub(super) fn scratch(&self) -> &'static Path {
        Path::new("/tmp")
    }

    pub(super) fn shadows(&self, path: &Path) -> bool {
        self.shadowed.iter().any(|cache| path.starts_with(cache))
    }
}

impl Drop for Walls {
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
        [verb, bounds] if verb == "keep" => (read(bounds).and_then(|it| keeper::main(&it)), Box::new(io::stdout())),
        [verb, bounds, furnished, program, arguments @ ..] if verb == "enter" => {
            let enter = || entry::main(&read(bounds)?, &read(furnished)?, program, arguments);
            let ran = enter().map_err(|error| io::Error::other(format!("Not run, since the sandbox failed: {error}")));
            (ran, Box::new(io::stderr()))
        }
        _ => return CANNOT_RUN,
    };
    ran.unwrap_or_else(|error| writeln!(output, "{error}").map_or(CANNOT_RUN, |()| CANNOT_RUN))
}

/// Says what was being done when a system call failed.
trait Doing<T> {
    fn doing(self, what: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, what: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {what}: {}", error.into())))
    }
}
