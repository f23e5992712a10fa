//! One command, from its start until the last process that it started has ended. A [`Watcher`] task owns the
//! processes, and any number of [`Job`] handles see what it reports.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{future, io};

use crush_domain::environment::Environment;
use crush_domain::permission::sandbox;
use crush_domain::text;
use crush_ports::tool::{CancellationToken, Progress};
use crush_process::{Capture, Pipe, Shell, Tree, UNATTENDED, exit_code};
use tokio::sync::watch;

use crate::sandbox::Sandbox;

const READ_BYTES: usize = 64 * 1024;
/// A pipe holds at most 1 MiB, so anything beyond this many reads was written after the command ended.
const FINAL_READS: usize = 16;
/// How often the user is shown the output of a running command.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_BYTES: usize = 4000;
/// How often the processes that a command has left behind are checked for having ended.
const LEFTOVER_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What to run, and where.
#[derive(Debug, Clone)]
pub(crate) struct JobSpec {
    pub command: String,
    pub description: String,
    pub dir: PathBuf,
    /// The command runs unconfined if this is `None`.
    pub sandbox: Option<Sandbox>,
}

/// A handle on a command that has been started. Dropping it does not stop the command.
#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub spec: JobSpec,
    pub started_at: Instant,
    /// The id of the command's first process.
    pub pid: Option<u32>,
    state: watch::Receiver<JobState>,
    stop: CancellationToken,
}

#[derive(Debug)]
struct JobState {
    output: Capture,
    /// This is set when the command itself ends, even if something that it started goes on.
    exit_code: Option<i32>,
    /// How many bytes the command wrote to anywhere, where the system counts them.
    bytes_written: Option<u64>,
}

impl Job {
    /// Starts the command. The caller must run the watcher to its end.
    pub(crate) fn start(
        spec: JobSpec,
        shell: &Shell,
        env: &Environment,
        max_output_bytes: usize,
        stop: CancellationToken,
    ) -> io::Result<(Self, Watcher)> {
        // One pipe for both streams keeps errors next to the output that led to them.
        let (pipe, writer) = Pipe::new()?;
        let mut command = shell.command(&spec.command, &spec.dir, env.iter());
        command.envs(UNATTENDED);
        // Our built-in jq differs from the real one in corners, and a model would take its answers for jq's.
        command.env_remove("BASH_FUNC_jq%%").env("CRUSH_BUILTIN_JQ", "0");
        if let Some(sandbox) = &spec.sandbox {
            command = sandbox.confine(&command);
        }
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut tree = Tree::spawn(command)?;
        tree.count_writes();

        let initial = JobState { output: Capture::new(max_output_bytes), exit_code: None, bytes_written: None };
        let (sender, receiver) = watch::channel(initial);
        let job = Self { spec, started_at: Instant::now(), pid: tree.child.id(), state: receiver, stop: stop.clone() };
        Ok((job, Watcher { stop, state: sender, pipe, tree }))
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.state.borrow().exit_code
    }

    /// Whether the command has ended, and is known to have written no bytes besides its output.
    pub(crate) fn has_only_printed(&self) -> bool {
        // The count of bytes leaves out any process that the command's first one has not waited for.
        let may_detach =
            self.spec.sandbox.is_some() || self.spec.command.replace("&&", "").replace(">&", "").contains('&');
        let state = self.state.borrow();
        !may_detach && state.bytes_written == Some(state.output.total())
    }

    /// Returns the output so far, with advice for the model if its middle has been dropped.
    pub(crate) fn output(&self) -> String {
        let state = self.state.borrow();
        let mut output = state.output.text().trim_end().to_owned();
        if state.output.dropped() > 0 {
            output.push_str("\n(To see the rest, send the output to a file or filter it.)");
        }
        output
    }

    /// Returns a note for the model if the output suggests that the sandbox blocked something.
    pub(crate) fn sandbox_hint(&self) -> Option<String> {
        let has_network = self.spec.sandbox.as_ref()?.has_network();
        let has_failed = self.exit_code().is_some_and(|code| code != 0);
        sandbox::explain(&self.output(), has_failed, has_network)
    }

    /// Waits until the command itself has ended.
    pub(crate) async fn wait(&self) {
        // An error means that the watcher has gone, and the command with it.
        let _ = self.state.clone().wait_for(|state| state.exit_code.is_some()).await;
    }

    /// Waits like [`Self::wait`], and meanwhile shows the user the end of the output whenever it grows.
    pub(crate) async fn wait_showing_output(&self, progress: &Progress) {
        let mut shown_total = 0;
        while tokio::time::timeout(PROGRESS_INTERVAL, self.wait()).await.is_err() {
            let state = self.state.borrow();
            if state.output.total() != shown_total {
                shown_total = state.output.total();
                progress.report(text::tail(&state.output.text(), PROGRESS_BYTES).to_owned());
            }
        }
    }

    /// Ends the command and everything that it started, and waits until they are gone.
    pub(crate) async fn kill(&self) {
        self.stop.cancel();
        // No state satisfies this condition, so the wait ends only when the watcher does.
        let _ = self.state.clone().wait_for(|_| false).await;
    }
}

/// Owns a command's processes, collects their output, and stops them on request.
pub(crate) struct Watcher {
    stop: CancellationToken,
    state: watch::Sender<JobState>,
    pipe: Pipe,
    tree: Tree,
}

impl Watcher {
    /// Runs until the last of the processes has ended.
    pub(crate) async fn run(mut self) {
        let mut buffer = vec![0; READ_BYTES];
        let status = self.read_until_exit(&mut buffer).await;
        self.read_waiting_output(&mut buffer).await;
        self.state.send_modify(|state| {
            state.exit_code = Some(status.map_or(-1, exit_code));
            state.bytes_written = self.tree.bytes_written();
        });
        // The waiting call gets its result before the search for leftover processes begins.
        tokio::task::yield_now().await;
        self.watch_leftovers(&mut buffer).await;
    }

    /// Collects output until the command exits or is stopped. Returns its status, if that can be had.
    async fn read_until_exit(&mut self, buffer: &mut [u8]) -> Option<ExitStatus> {
        let mut is_pipe_open = true;
        loop {
            tokio::select! {
                status = self.tree.wait() => return status.ok(),
                () = self.stop.cancelled() => {
                    self.tree.stop().await;
                    return self.tree.child.try_wait().ok().flatten();
                }
                read = self.pipe.read(buffer), if is_pipe_open => match read {
                    Ok(count @ 1..) => append_output(&self.state, &buffer[..count]),
                    _ => is_pipe_open = false,
                },
            }
        }
    }

    /// Collects what is already in the pipe. Its end is not awaited, since a background child may hold it for hours.
    async fn read_waiting_output(&mut self, buffer: &mut [u8]) {
        for _ in 0..FINAL_READS {
            let count = self.pipe.read_available(buffer).await;
            if count == 0 {
                return;
            }
            append_output(&self.state, &buffer[..count]);
        }
    }

    /// Waits for the processes that the command has left running, or stops them on request.
    async fn watch_leftovers(&mut self, buffer: &mut [u8]) {
        // Such a process would block or die if nobody read what it writes.
        let keep_reading = async {
            while let Ok(count @ 1..) = self.pipe.read(buffer).await {
                append_output(&self.state, &buffer[..count]);
            }
            future::pending().await
        };
        let wait_for_all = async {
            while self.tree.is_alive() {
                if self.stop.run_until_cancelled(tokio::time::sleep(LEFTOVER_POLL_INTERVAL)).await.is_none() {
                    self.tree.stop().await;
                    return;
                }
            }
        };
        tokio::select! {
            () = keep_reading => {}
            () = wait_for_all => {}
        }
    }
}

/// Adds to a job's output without waking its handles, which wait only for the exit code.
fn append_output(state: &watch::Sender<JobState>, bytes: &[u8]) {
    state.send_if_modified(|state| {
        state.output.push(bytes);
        false
    });
}
