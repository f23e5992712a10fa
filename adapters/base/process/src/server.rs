use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use crate::{Tree, exit_code};

const KEPT_BYTES: usize = 2048;
const KEPT_LINES: usize = 5;
/// How long one that has closed its output has to exit, and its last words have to arrive.
const EXIT_TIMEOUT: Duration = Duration::from_millis(200);

/// A child that is talked to over its standard streams. Dropping it kills all that it started.
pub struct Server {
    tree: Tree,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

impl Server {
    pub fn start(mut command: Command) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut tree = Tree::spawn(command)?;
        let streams = (tree.child.stdout.take(), tree.child.stdin.take(), tree.child.stderr.take());
        let (Some(output), Some(input), Some(errors)) = streams else { return Err(io::ErrorKind::BrokenPipe.into()) };
        let stderr = Arc::default();
        Ok((Self { tree, stderr_reader: tokio::spawn(keep_tail(errors, Arc::clone(&stderr))), stderr }, output, input))
    }

    /// Ends it, and says how it had ended and what it last wrote to stderr. Either may be unknown.
    pub async fn exit_report(mut self) -> String {
        let status = tokio::time::timeout(EXIT_TIMEOUT, self.tree.child.wait()).await.ok().and_then(Result::ok);
        self.tree.stop().await;
        let _ = tokio::time::timeout(EXIT_TIMEOUT, &mut self.stderr_reader).await;
        let stderr = String::from_utf8_lossy(&self.stderr.lock().unwrap_or_else(PoisonError::into_inner)).into_owned();
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let ending = status.map(|status| format!("; it exited with {}", exit_code(status))).unwrap_or_default();
        match lines[lines.len().saturating_sub(KEPT_LINES)..].join(" | ") {
            none if none.is_empty() => ending,
            last_words => format!("{ending}; stderr: {last_words}"),
        }
    }

    /// Gives it a moment to end by itself, once its input is closed.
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

async fn keep_tail(mut stream: ChildStderr, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(read @ 1..) = stream.read(&mut buffer).await {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(&buffer[..read]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }
}
