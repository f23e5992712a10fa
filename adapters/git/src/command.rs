//! Runs the `git` program.

use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crush_domain::failure::Failure;

/// Git sets these inside a hook. If they were passed on, the command would act on another checkout.
pub(crate) const HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Runs git in `folder` and returns its output without trailing white space. This function blocks.
pub(crate) fn git(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    Git::new(folder, arguments).text()
}

/// One run of git. Its methods block.
pub(crate) struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub(crate) fn new(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new("git");
        // A repository's config can name any program as its file monitor.
        command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder).stdin(Stdio::null());
        for name in HOOK_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: Vec::new() }
    }

    /// Does what [`Self::new`] does, for a command that must run none of the repository's hooks.
    pub(crate) fn without_hooks(folder: &Path, arguments: &[&str]) -> Self {
        Self::new(folder, &[&["-c", "core.hooksPath=/dev/null"], arguments].concat())
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Has git use this file as its index, so that the user's stays as it is.
    pub(crate) fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    /// Gives git these paths on stdin, each ended with NUL.
    pub(crate) fn reading<'a>(mut self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        for path in paths {
            self.input.extend(path.as_os_str().as_encoded_bytes());
            self.input.push(0);
        }
        self
    }

    /// Returns the output without trailing white space.
    pub(crate) fn text(self) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.stdout(&[0])?).trim_end().to_owned())
    }

    /// Returns the entries of an output in which each ends with NUL.
    pub(crate) fn entries(self) -> Result<Vec<PathBuf>, Failure> {
        Ok(split_entries(&self.stdout(&[0])?))
    }

    /// Does what [`Self::entries`] does, for a command that exits with 1 if it finds nothing.
    pub(crate) fn found_entries(self) -> Result<Vec<PathBuf>, Failure> {
        Ok(split_entries(&self.stdout(&[0, 1])?))
    }

    fn stdout(self, good_codes: &[i32]) -> Result<Vec<u8>, Failure> {
        let output = self.output().map_err(|error| Failure::new(format!("cannot run git: {error}")))?;
        if !output.status.code().is_some_and(|code| good_codes.contains(&code)) {
            return Err(Failure::new(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim_end())));
        }
        Ok(output.stdout)
    }

    fn output(mut self) -> io::Result<Output> {
        if !self.input.is_empty() {
            // With a pipe, git could wait for us to read while we wait for it to.
            let mut file = tempfile::tempfile()?;
            file.write_all(&self.input)?;
            file.rewind()?;
            self.command.stdin(file);
        }
        self.command.output()
    }
}

fn split_entries(output: &[u8]) -> Vec<PathBuf> {
    output.split(|byte| *byte == 0).filter(|entry| !entry.is_empty()).map(path_of).collect()
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> PathBuf {
    <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

/// Git for Windows writes paths in UTF-8.
#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Runs work that calls git on a thread that may block.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Failure::new(error.to_string()))?
}
