//! The desktop's own helper programs. They cost nothing until used, unlike a client for each of its protocols.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use crush_domain::environment::Environment;
use wait_timeout::ChildExt;

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(crate) struct Programs(pub Arc<Environment>);

impl Programs {
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.0.iter());
        command
    }

    pub(crate) fn is_set(&self, variable: &str) -> bool {
        self.0.path(variable).is_some()
    }

    /// What the program printed, if it succeeded. Its streams are files, since a clipboard's owner
    /// stays behind and would hold a pipe open.
    pub(crate) fn run(&self, words: &[impl AsRef<str>], input: &[u8]) -> io::Result<Vec<u8>> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut stdin, mut stdout) = (tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(input).and_then(|()| stdin.rewind())?;
        let mut child = self
            .command(program.as_ref())
            .args(arguments.iter().map(AsRef::as_ref))
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(Stdio::null())
            .spawn()?;
        let Some(status) = child.wait_timeout(PATIENCE)? else {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::ErrorKind::TimedOut.into());
        };
        if !status.success() {
            return Err(io::Error::other(status.to_string()));
        }
        let mut output = Vec::new();
        stdout.rewind().and_then(|()| stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut output))?;
        Ok(output)
    }
}

/// Programs that are the given shell scripts and nothing else.
#[cfg(test)]
pub(crate) fn stand_ins(dir: &std::path::Path, scripts: &[(&str, &str)], variables: &[(&str, &str)]) -> Programs {
    for (name, script) in scripts {
        // Written by a child, since a file that another thread's fork holds open for writing cannot be run.
        let write = "printf '#!/bin/sh\\nPATH=/usr/bin:/bin; cd \"$HOME\"\\n%s\\n' \"$1\" > \"$0\"; chmod +x \"$0\"";
        assert!(Command::new("sh").args(["-c", write]).arg(dir.join(name)).arg(script).status().unwrap().success());
    }
    let places = ["PATH", "HOME"].map(|name| (name, dir.to_str().unwrap()));
    Programs(Arc::new(places.iter().chain(variables).copied().collect()))
}
