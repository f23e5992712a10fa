//! Runs a long-lived child, such as an MCP server or a language server, and explains its failure.

use std::io;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::{Tree, exit_code};

/// How much of the end of stderr is kept.
const KEPT_BYTES: usize = 2048;
/// How many lines of stderr an exit report quotes.
const KEPT_LINES: usize = 5;
/// How long a server gets to exit by itself, and then how long the rest of its stderr gets to arrive.
const EXIT_TIMEOUT: Duration = Duration::from_millis(200);

/// A child that is talked to over its standard streams. Dropping it kills all that it started.
pub struct Server {
    tree: Tree,
    /// The end of what the server has written to stderr.
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

impl Server {
    /// Starts the server, and returns it with its stdout and its stdin.
    pub fn start(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = Tree::spawn(command)?;
        let output = tree.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let input = tree.child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let errors = tree.child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = Arc::default();
        let stderr_reader = tokio::spawn(keep_tail(errors, Arc::clone(&stderr)));
        Ok((Self { tree, stderr, stderr_reader }, output, input))
    }

    /// Ends the server, and returns its exit code and last lines of stderr as text to append to an error message. A
    /// part that is not known is left out.
    pub async fn exit_report(mut self) -> String {
        let status = tokio::time::timeout(EXIT_TIMEOUT, self.tree.child.wait()).await;
        self.tree.stop().await;
        let _ = tokio::time::timeout(EXIT_TIMEOUT, &mut self.stderr_reader).await;

        let mut report = String::new();
        if let Ok(Ok(status)) = status {
            report = format!("; it exited with {}", exit_code(status));
        }
        let last_lines = self.last_stderr_lines();
        if !last_lines.is_empty() {
            report.push_str("; stderr: ");
            report.push_str(&last_lines);
        }
        report
    }

    /// The last lines of stderr that are not blank, joined into one line.
    fn last_stderr_lines(&self) -> String {
        let bytes = self.stderr.lock();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(KEPT_LINES)..].join(" | ")
    }

    /// Gives the server a moment to exit by itself, and then ends it. The caller closes its input first.
    pub async fn stop(mut self) {
        let _ = tokio::time::timeout(EXIT_TIMEOUT, self.tree.child.wait()).await;
        self.tree.stop().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stderr_reader.abort();
    }
}

/// Reads stderr until it closes, and keeps only its last bytes.
async fn keep_tail(mut stream: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(read @ 1..) = stream.read(&mut buffer).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&buffer[..read]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }
}
