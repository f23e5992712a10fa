use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::{Capture, Tree, exit_code};

/// How long to wait for the pipes to close once the child has ended. Something that it left behind may hold them.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: Capture,
    pub stderr: Capture,
    /// Whatever the command left running. Dropping it ends that.
    pub tree: Tree,
}

/// Runs a command to its end, keeping `max_bytes` of each stream. Past `limit` it is killed, and
/// the error is `TimedOut`.
pub async fn output(mut command: Command, input: &[u8], limit: Duration, max_bytes: usize) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = Tree::spawn(command)?;
    let (mut stdout, mut stderr) = (Capture::new(max_bytes), Capture::new(max_bytes));
    let (stdin, out, err) = (tree.child.stdin.take(), tree.child.stdout.take(), tree.child.stderr.take());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A command need not read its input.
            let _ = stdin.write_all(input).await;
        }
    };
    let run = async {
        tokio::select! {
            _ = async { tokio::join!(feed, collect(out, &mut stdout), collect(err, &mut stderr)) } => {}
            _ = async { (tree.child.wait().await, tokio::time::sleep(DRAIN_TIMEOUT).await) } => {}
        }
        tree.child.wait().await
    };
    let timed_out = |_| io::Error::new(io::ErrorKind::TimedOut, format!("still running after {} s", limit.as_secs()));
    let status = tokio::time::timeout(limit, run).await.map_err(timed_out)??;
    Ok(Output { code: exit_code(status), stdout, stderr, tree })
}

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
        assert_eq!((output.code, output.stdout.text().as_str(), output.stderr.text().as_str()), (3, "fed", "oops\n"));
    }

    #[tokio::test]
    async fn a_command_past_its_limit_is_ended() {
        let error = sh("sleep 600", Duration::from_millis(20)).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
    }
}
