//! One command, from its start until the last thing that it started has ended.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crush_domain::environment::Environment;
use crush_ports::tool::CancellationToken;
use crush_process::{Capture, Pipe, Shell, Tree, UNATTENDED, exit_code};
use tokio::sync::watch;

use crate::sandbox::Sandbox;

const READ_BYTES: usize = 64 * 1024;
/// A pipe holds at most 1 MiB, so anything beyond this many reads was written after the command ended.
const FINAL_READS: usize = 16;
const SHOW_EVERY: Duration = Duration::from_millis(100);
const SHOWN_BYTES: usize = 4000;
const STRAGGLER_POLL: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub(crate) struct JobSpec {
    pub command: String,
    pub description: String,
    pub dir: PathBuf,
    /// `None` to run it unconfined.
    pub cell: Option<Arc<Sandbox>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub spec: JobSpec,
    pub started_at: Instant,
    /// The id of its first process.
    pub process: Option<u32>,
    progress: watch::Receiver<Progress>,
    stop: CancellationToken,
}

#[derive(Debug)]
struct Progress {
    output: Capture,
    /// Set when the command itself ends, even if something that it started goes on.
    exit_code: Option<i32>,
    bytes_written: Option<u64>,
}

impl Job {
    /// Starts the command. The future watches over it, and must be polled until it ends.
    pub(crate) fn start(
        spec: JobSpec,
        shell: &Shell,
        env: &Environment,
        max_bytes: usize,
        stop: CancellationToken,
    ) -> io::Result<(Self, impl Future<Output = ()> + use<>)> {
        // One pipe for both streams keeps errors next to the output that led to them.
        let (reader, writer) = Pipe::new()?;
        let mut command = shell.command(&spec.command, &spec.dir, env.iter());
        command.envs(UNATTENDED);
        // Our stand-in for jq differs from it in corners, and a model would take its answers for jq's.
        command.env_remove("BASH_FUNC_jq%%").env("CRUSH_BUILTIN_JQ", "0");
        if let Some(cell) = &spec.cell {
            command = cell.confine(&command);
        }
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut tree = Tree::spawn(command)?;
        tree.count_writes();

        let (report, progress) =
            watch::channel(Progress { output: Capture::new(max_bytes), exit_code: None, bytes_written: None });
        Ok((
            Self { spec, started_at: Instant::now(), process: tree.child.id(), progress, stop: stop.clone() },
            watch_over(tree, reader, report, stop),
        ))
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.progress.borrow().exit_code
    }

    /// Whether the command has ended, and is known to have written no bytes besides its output.
    pub(crate) fn has_only_printed(&self) -> bool {
        // The count leaves out a process that the command's first one has not waited for.
        let may_detach =
            self.spec.cell.is_some() || self.spec.command.replace("&&", "").replace(">&", "").contains('&');
        let progress = self.progress.borrow();
        !may_detach && progress.bytes_written == Some(progress.output.total())
    }

    pub(crate) fn output(&self) -> String {
        let output = &self.progress.borrow().output;
        let advice = "\n(To see the rest, send the output to a file or filter it.)";
        output.text().trim_end().to_owned() + if output.dropped() > 0 { advice } else { "" }
    }

    /// A note for the model, if the sandbox seems to have been in the way.
    pub(crate) fn sandbox_hint(&self) -> Option<String> {
        let has_network = self.spec.cell.as_ref()?.has_network();
        crush_domain::permission::sandbox::explain(
            &self.output(),
            self.exit_code().is_some_and(|code| code != 0),
            has_network,
        )
    }

    pub(crate) async fn ended(&self) {
        // An error means that the watcher has gone, and the command with it.
        let _ = self.progress.clone().wait_for(|progress| progress.exit_code.is_some()).await;
    }

    /// As `ended`, while showing the user the end of the output.
    pub(crate) async fn follow(&self, progress: &crush_ports::tool::Progress) {
        let mut shown = 0;
        while tokio::time::timeout(SHOW_EVERY, self.ended()).await.is_err() {
            let output = &self.progress.borrow().output;
            if std::mem::replace(&mut shown, output.total()) != output.total() {
                progress.report(crush_domain::text::tail(&output.text(), SHOWN_BYTES).to_owned());
            }
        }
    }

    /// Ends the command and everything that it started.
    pub(crate) async fn kill(&self) {
        self.stop.cancel();
        let _ = self.progress.clone().wait_for(|_| false).await;
    }
}

async fn watch_over(mut tree: Tree, mut pipe: Pipe, report: watch::Sender<Progress>, stop: CancellationToken) {
    let mut buffer = vec![0; READ_BYTES];
    let record = |bytes: &[u8]| {
        report.send_if_modified(|progress| {
            progress.output.push(bytes);
            false
        });
    };

    let mut is_open = true;
    let status = loop {
        tokio::select! {
            status = tree.wait() => break status.ok(),
            () = stop.cancelled() => {
                tree.stop().await;
                break tree.child.try_wait().ok().flatten();
            }
            read = pipe.read(&mut buffer), if is_open => match read {
                Ok(read @ 1..) => record(&buffer[..read]),
                _ => is_open = false,
            },
        }
    };
    // The end of the pipe is not awaited, since a background child may hold it for hours.
    for _ in 0..FINAL_READS {
        let read @ 1.. = pipe.read_waiting(&mut buffer).await else { break };
        record(&buffer[..read]);
    }
    report.send_modify(|progress| {
        progress.exit_code = Some(status.map_or(-1, exit_code));
        progress.bytes_written = tree.bytes_written();
    });
    tokio::task::yield_now().await;

    // Such a child would block or die if nobody read what it writes.
    let drain = async {
        while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
            record(&buffer[..read]);
        }
        std::future::pending().await
    };
    let outlive = async {
        while tree.is_alive() {
            if stop.run_until_cancelled(tokio::time::sleep(STRAGGLER_POLL)).await.is_none() {
                return tree.stop().await;
            }
        }
    };
    tokio::select! {
        () = drain => {}
        () = outlive => {}
    }
}
