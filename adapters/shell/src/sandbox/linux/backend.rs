//! The side of Linux's sandbox that runs in Crush's own process. It starts the keeper and wraps each command.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crush_domain::permission::sandbox::SandboxPolicy;
use crush_process::Shell;
use parking_lot::Mutex;

use super::setup::SandboxSetup;

/// The argument with which our binary runs [`sandbox_main`](super::sandbox_main).
pub const SANDBOX_ROLE: &str = "--internal-sandbox";

/// A running sandbox. Dropping it ends all of the processes inside.
#[derive(Debug)]
pub(in crate::sandbox) struct SandboxBackend {
    keeper: Mutex<Keeper>,
    /// The path of our own binary.
    program: PathBuf,
    /// The caches that have an overlay.
    shadowed: Vec<PathBuf>,
    /// The keeper's [`SandboxSetup`] as JSON, which each entry process is given.
    setup_json: String,
}

impl SandboxBackend {
    /// Starts the keeper and waits for its report. The error is the reason why there is no sandbox.
    pub(in crate::sandbox) fn build(policy: &SandboxPolicy, shell: &Shell) -> Result<Self, String> {
        let program = shell.program.clone().ok_or("crush cannot find its own binary")?;
        let mut keeper = Keeper::spawn(&program, policy).map_err(|error| error.to_string())?;
        let report = keeper.read_report().ok_or("its keeper ended at once")?;
        // A report that is not JSON is the keeper's error message.
        let Ok(SandboxSetup { shadowed, .. }) = serde_json::from_str(&report) else {
            return Err(format!("{report}; it needs Linux 5.12 and unprivileged user namespaces"));
        };
        Ok(Self { keeper: Mutex::new(keeper), program, shadowed, setup_json: report })
    }

    pub(in crate::sandbox) fn is_alive(&self) -> bool {
        matches!(self.keeper.lock().0.try_wait(), Ok(None))
    }

    /// Returns a command that runs, inside the sandbox, the program and arguments that are appended to it.
    pub(in crate::sandbox) fn wrapper_command(&self, policy: &SandboxPolicy) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.program);
        // A policy that cannot be serialized leaves an empty argument, with which the command is not run.
        let policy = serde_json::to_string(policy).unwrap_or_default();
        command.args([SANDBOX_ROLE, "enter", &policy, &self.setup_json]);
        command
    }

    /// Returns the folder for commands' temporary files. Inside the sandbox, `/tmp` is a private one.
    pub(in crate::sandbox) fn scratch_dir(&self) -> &'static Path {
        Path::new("/tmp")
    }

    /// Whether writes under `path` go to an overlay in memory, and so leave the real files alone.
    pub(in crate::sandbox) fn has_overlay(&self, path: &Path) -> bool {
        self.shadowed.iter().any(|cache| path.starts_with(cache))
    }
}

/// The keeper process. It ends, with all that is inside the sandbox, when its input closes, even if we are killed.
#[derive(Debug)]
struct Keeper(Child);

impl Keeper {
    fn spawn(program: &Path, policy: &SandboxPolicy) -> io::Result<Self> {
        // Our binary must stay visible inside, even if it lies in `/tmp`.
        let mut policy = policy.clone();
        policy.needed.push(program.to_owned());
        let policy = serde_json::to_string(&policy)?;
        let mut command = Command::new(program);
        command.args([SANDBOX_ROLE, "keep", &policy]).env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(Self(command.spawn()?))
    }

    /// Waits for the one line that the keeper prints.
    fn read_report(&mut self) -> Option<String> {
        let output = self.0.stdout.take()?;
        BufReader::new(output).lines().next()?.ok()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // `wait` closes the keeper's input first, which makes it exit.
        let _ = self.0.wait();
    }
}
