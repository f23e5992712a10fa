//! Runs a command to its end and collects its output, within limits of time and size.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};

use crate::{Capture, Tree, exit_code};

/// How long to wait for the pipes to close once the child has ended. A process that it left behind may hold them open.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

/// The result of a command that has ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: Capture,
    pub stderr: Capture,
    /// The processes that the command left running. Dropping this kills them.
    pub tree: Tree,
}

/// Runs a command to its end, keeping `max_bytes` of each stream. Past `limit` it is killed, and
/// the error is `TimedOut`.
pub async fn output(mut command: Command, input: &[u8], limit: Duration, max_bytes: usize) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = Tree::spawn(command)?;
    let mut stdout = Capture::new(max_bytes);
    let mut stderr = Capture::new(max_bytes);
    let run = communicate(&mut tree.child, input, &mut stdout, &mut stderr);
    let Ok(status) = tokio::time::timeout(limit, run).await else {
        return Err(io::Error::new(io::ErrorKind::TimedOut, format!("still running after {} s", limit.as_secs())));
    };
    Ok(Output { code: exit_code(status?), stdout, stderr, tree })
}

/// Writes the child's input and reads both of its outputs at the same time, and waits for it to exit.
async fn communicate(
    child: &mut Child,
    input: &[u8],
    stdout: &mut Capture,
    stderr: &mut Capture,
) -> io::Result<ExitStatus> {
    let write_input = feed(child.stdin.take(), input);
    let read_stdout = collect(child.stdout.take(), stdout);
    let read_stderr = collect(child.stderr.take(), stderr);
    let pipes_closed = async {
        tokio::join!(write_input, read_stdout, read_stderr);
    };
    let drain_timed_out = async {
        let _ = child.wait().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::select! {
        () = pipes_closed => {}
        () = drain_timed_out => {}
    }
    child.wait().await
}

/// Writes `input` to the child, and then closes the pipe.
async fn feed(stdin: Option<ChildStdin>, input: &[u8]) {
    if let Some(mut stdin) = stdin {
        // A command need not read its input, so a broken pipe is no error.
        let _ = stdin.write_all(input).await;
    }
}

/// Reads a pipe into `capture` until it closes.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, capture: &mut Capture) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 8192];
    while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
        capture.push(&buffer[..read]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn sh(script: &str, limit: Duration) -> io::Result<Output> {
        let mut command = Command::new("/bin/sh");
        command.env_clear().env("PATH", "/usr/bin:/bin").args(["-c", script]);
        output(command, b"fed", limit, 100).await
    }

    #[tokio::test]
    async fn a_child_that_holds_the_pipes_does_not_hold_the_result() {
        let output = sh("cat; echo oops >&2; sleep 600 & exit 3", Duration::from_secs(300)).await.unwrap();
        assert_eq!(output.code, 3);
        assert_eq!(output.stdout.text(), "fed");
        assert_eq!(output.stderr.text(), "oops\n");
    }

    #[tokio::test]
    async fn a_command_past_its_limit_is_ended() {
        let error = sh("sleep 600", Duration::from_millis(20)).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
