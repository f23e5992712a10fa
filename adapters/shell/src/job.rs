//! One command, from its start until the last process that it started has ended. A [`Watcher`] task owns the
//! processes, and any number of [`Job`] handles see what it reports.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{future, io};

use crush_domain::environment::Environment;
use crush_domain::permission::sandbox;
use crush_ports::tool::CancellationToken;
use crush_process::{Keyboard, Pipe, Shell, Tree, UNATTENDED, exit_code, spawn_in_terminal};
use parking_lot::{Mutex, MutexGuard};
use tokio::process::Command;
use tokio::sync::watch;

use crate::output::OutputLog;
use crate::sandbox::Sandbox;
use crate::terminal::Terminal;

const READ_BYTES: usize = 64 * 1024;
/// A read of this size suggests that the command prints as fast as we read.
const FLOOD_BYTES: usize = 2048;
/// A pipe holds at most this much, so anything beyond it was written after the command ended.
const MAX_WAITING_BYTES: usize = 1 << 20;
/// The exit code of a command whose status cannot be had.
const UNKNOWN_EXIT_CODE: i32 = -1;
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
    /// Whether the command gets a pseudo-terminal, and so can be typed into.
    pub has_terminal: bool,
}

/// A handle on a command that has been started. Dropping it does not stop the command.
#[derive(Clone)]
pub(crate) struct Job {
    pub spec: JobSpec,
    pub started_at: Instant,
    /// The id of the command's first process.
    pub pid: Option<u32>,
    pub terminal: Option<Arc<Terminal>>,
    output: Arc<Mutex<OutputLog>>,
    /// This is set when the command itself ends, even if something that it started goes on.
    exit: watch::Receiver<Option<Exit>>,
    stop: CancellationToken,
}

#[derive(Debug, Clone, Copy)]
struct Exit {
    code: i32,
    /// How many bytes the command wrote to anywhere, where the system counts them.
    bytes_written: Option<u64>,
}

impl Job {
    /// Starts the command. The caller must run the watcher to its end.
    pub(crate) fn start(
        spec: JobSpec,
        shell: &Shell,
        env: &Environment,
        output: OutputLog,
        stop: CancellationToken,
    ) -> io::Result<(Self, Watcher)> {
        let mut command = shell.command(&spec.command, &spec.dir, env.iter());
        command.envs(UNATTENDED);
        // Our built-in jq differs from the real one in corners, and a model would take its answers for jq's.
        command.env_remove("BASH_FUNC_jq%%").env("CRUSH_BUILTIN_JQ", "0");
        if let Some(sandbox) = &spec.sandbox {
            command = sandbox.confine(&command);
        }
        let (tree, pipe, keyboard) = spawn(command, spec.has_terminal)?;

        let output = Arc::new(Mutex::new(output));
        let (sender, receiver) = watch::channel(None);
        let job = Self {
            spec,
            started_at: Instant::now(),
            pid: tree.child.id(),
            terminal: keyboard.map(Terminal::new).map(Arc::new),
            output: output.clone(),
            exit: receiver,
            stop: stop.clone(),
        };
        Ok((job, Watcher { stop, exit: sender, output, pipe, tree }))
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        let is_watcher_gone = self.exit.has_changed().is_err();
        match *self.exit.borrow() {
            Some(exit) => Some(exit.code),
            None if is_watcher_gone => Some(UNKNOWN_EXIT_CODE),
            None => None,
        }
    }

    /// Whether the command has ended, and is known to have written no bytes besides its output.
    pub(crate) fn has_only_printed(&self) -> bool {
        // The count of bytes leaves out any process that the command's first one has not waited for.
        let may_detach =
            self.spec.sandbox.is_some() || self.spec.command.replace("&&", "").replace(">&", "").contains('&');
        let bytes_written = self.exit.borrow().and_then(|exit| exit.bytes_written);
        !may_detach && bytes_written == Some(self.output().raw_bytes())
    }

    pub(crate) fn output(&self) -> MutexGuard<'_, OutputLog> {
        self.output.lock()
    }

    /// Returns a note for the model if `output`, which is this job's, suggests that the sandbox blocked something.
    pub(crate) fn sandbox_hint(&self, output: &str) -> Option<String> {
        let has_network = self.spec.sandbox.as_ref()?.has_network();
        let has_failed = self.exit_code().is_some_and(|code| code != 0);
        // Only a command that has never printed anything has failed in silence.
        if output.is_empty() && !self.output().tail(1024).trim().is_empty() {
            return None;
        }
        sandbox::explain(output, has_failed, has_network)
    }

    /// Waits until the command itself has ended.
    pub(crate) async fn wait(&self) {
        // An error means that the watcher has gone, and the command with it.
        let _ = self.exit.clone().wait_for(Option::is_some).await;
    }

    /// Ends the command and everything that it started, and waits until they are gone.
    pub(crate) async fn kill(&self) {
        self.stop.cancel();
        // No state satisfies this condition, so the wait ends only when the watcher does.
        let _ = self.exit.clone().wait_for(|_| false).await;
    }
}

fn spawn(mut command: Command, has_terminal: bool) -> io::Result<(Tree, Pipe, Option<Keyboard>)> {
    if has_terminal {
        let (tree, pipe, keyboard) = spawn_in_terminal(command)?;
        return Ok((tree, pipe, Some(keyboard)));
    }
    // One pipe for both streams keeps errors next to the output that led to them.
    let (pipe, writer) = Pipe::new()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut tree = Tree::spawn(command)?;
    tree.count_writes();
    Ok((tree, pipe, None))
}

/// Owns a command's processes, collects their output, and stops them on request.
pub(crate) struct Watcher {
    stop: CancellationToken,
    exit: watch::Sender<Option<Exit>>,
    output: Arc<Mutex<OutputLog>>,
    pipe: Pipe,
    tree: Tree,
}

impl Watcher {
    /// Runs until the last of the processes has ended.
    pub(crate) async fn run(mut self) {
        let mut buffer = vec![0; READ_BYTES];
        let status = self.read_until_exit(&mut buffer).await;
        self.read_waiting_output(&mut buffer).await;
        self.output.lock().finish();
        let code = status.map_or(UNKNOWN_EXIT_CODE, exit_code);
        self.exit.send_replace(Some(Exit { code, bytes_written: self.tree.bytes_written() }));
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
                    Ok(count @ 1..) => self.take_output(&buffer[..count]).await,
                    _ => is_pipe_open = false,
                },
            }
        }
    }

    async fn take_output(&mut self, bytes: &[u8]) {
        self.output.lock().push(bytes);
        // A command that prints without a pause must not keep other tasks from running.
        if bytes.len() >= FLOOD_BYTES {
            tokio::task::yield_now().await;
        }
    }

    /// Collects what is already in the pipe. Its end is not awaited, since a background child may hold it for hours.
    async fn read_waiting_output(&mut self, buffer: &mut [u8]) {
        let mut total = 0;
        while total < MAX_WAITING_BYTES {
            let count = self.pipe.read_available(buffer).await;
            if count == 0 {
                return;
            }
            total += count;
            self.output.lock().push(&buffer[..count]);
        }
    }

    /// Waits for the processes that the command has left running, or stops them on request.
    async fn watch_leftovers(&mut self, buffer: &mut [u8]) {
        // Such a process would block or die if nobody read what it writes.
        let keep_reading = async {
            while let Ok(count @ 1..) = self.pipe.read(buffer).await {
                self.output.lock().push(&buffer[..count]);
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
