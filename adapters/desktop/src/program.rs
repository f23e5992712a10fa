//! Runs the desktop's helper programs, such as `xclip` and `notify-send`. Unlike a client library for each of the
//! desktop's protocols, they cost nothing until they are used.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use crush_domain::environment::Environment;
use wait_timeout::ChildExt;

/// A program that runs for longer than this is killed.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

/// Starts programs in a given environment instead of the process's own.
#[derive(Clone)]
pub(crate) struct ProgramRunner {
    env: Arc<Environment>,
}

impl ProgramRunner {
    pub(crate) fn new(env: Environment) -> Self {
        Self { env: Arc::new(env) }
    }

    pub(crate) fn env(&self) -> &Environment {
        &self.env
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env.iter());
        command
    }

    /// Runs a program with `input` on its stdin, and returns what it printed if it succeeds. `argv` holds the program
    /// and its arguments, and it is an error if that is empty.
    pub(crate) fn run(&self, argv: &[impl AsRef<str>], input: &[u8]) -> io::Result<Vec<u8>> {
        let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        // The streams are files, because a clipboard tool leaves a process behind that would keep a pipe open.
        let mut stdin = tempfile::tempfile()?;
        let mut stdout = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut child = self
            .command(program.as_ref())
            .args(arguments.iter().map(AsRef::as_ref))
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(Stdio::null())
            .spawn()?;
        let Some(status) = child.wait_timeout(TIMEOUT)? else {
            child.kill()?;
            child.wait()?;
            return Err(io::ErrorKind::TimedOut.into());
        };
        if !status.success() {
            return Err(io::Error::other(status.to_string()));
        }
        let mut output = Vec::new();
        stdout.rewind()?;
        stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
        Ok(output)
    }

    /// Makes a runner that finds no programs but `scripts`, each of which is a name and a shell script. The scripts are
    /// stored in `dir` and run there. `variables` are added to their environment.
    #[cfg(test)]
    pub(crate) fn with_fakes(dir: &std::path::Path, scripts: &[(&str, &str)], variables: &[(&str, &str)]) -> Self {
        // A child process writes each script. If this process did, another thread's fork could inherit the open file,
        // and a file that is open for writing cannot be run.
        let write = "printf '#!/bin/sh\\nPATH=/usr/bin:/bin; cd \"$HOME\"\\n%s\\n' \"$1\" > \"$0\"; chmod +x \"$0\"";
        for (name, script) in scripts {
            let status = Command::new("sh").args(["-c", write]).arg(dir.join(name)).arg(script).status().unwrap();
            assert!(status.success());
        }
        let dir = dir.to_str().unwrap();
        Self::new([("PATH", dir), ("HOME", dir)].iter().chain(variables).copied().collect())
    }
}
