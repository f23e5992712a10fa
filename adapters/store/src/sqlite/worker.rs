//! The thread that owns the connection, so that the async runtime never waits for the disk.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use crush_domain::failure::Failure;
use tokio::sync::oneshot;

use super::database::Database;
use super::error::Error;
use super::location::Location;

/// After this long without a call, the commits in the write-ahead log are written to the database file.
const IDLE_AFTER: Duration = Duration::from_secs(1);

/// One call, as the thread receives it. It is given the database, or the reason why there is none, and the workspace.
type Job = Box<dyn FnOnce(Result<&mut Database, Failure>, &Path) + Send>;

/// The handle of the database's thread. Dropping it waits for the remaining calls and closes the database.
pub(super) struct Worker {
    /// This is `None` if the thread could not start, and while the worker is dropped.
    thread: Option<WorkerThread>,
}

struct WorkerThread {
    jobs: mpsc::Sender<Job>,
    handle: JoinHandle<()>,
}

impl Worker {
    pub(super) fn start(location: Location) -> Self {
        let (jobs, inbox) = mpsc::channel();
        let spawned = std::thread::Builder::new().name("database".into()).spawn(move || serve(&location, &inbox));
        Self { thread: spawned.ok().map(|handle| WorkerThread { jobs, handle }) }
    }

    /// Runs `work` on the thread, after all earlier calls, with the database and the workspace's path.
    ///
    /// If it fails, `verb` says what could not be done, as in "cannot *read* crush.db".
    pub(super) async fn call<T: Send + 'static>(
        &self,
        verb: &'static str,
        work: impl FnOnce(&mut Database, &Path) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, receiver) = oneshot::channel();
        self.send(Box::new(move |database, workspace| {
            let outcome = match database {
                Ok(database) => work(database, workspace).map_err(|error| database.explain(error, verb)),
                Err(failure) => Err(failure),
            };
            // Sending fails only if the caller has stopped waiting.
            let _ = sender.send(outcome);
        }));
        receiver.await.unwrap_or_else(|_| {
            Err(Failure::new("the database's thread is not running").hint("start Crush again; the log may say why"))
        })
    }

    /// Queues a job. If the thread is not running, the job is dropped, which its caller notices.
    fn send(&self, job: Job) {
        if let Some(thread) = &self.thread {
            let _ = thread.jobs.send(job);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(WorkerThread { jobs, handle }) = self.thread.take() {
            // Closing the channel ends the thread's loop.
            drop(jobs);
            let _ = handle.join();
        }
    }
}

/// Opens the database, and runs jobs until the worker is dropped.
fn serve(location: &Location, inbox: &mpsc::Receiver<Job>) {
    let mut database = match Database::open(location) {
        Ok(database) => database,
        Err(failure) => {
            for job in inbox {
                job(Err(failure.clone()), location.workspace());
            }
            return;
        }
    };
    while let Some(job) = next_job(inbox, &mut database) {
        match database.repair_if_needed(location) {
            Ok(()) => job(Ok(&mut database), location.workspace()),
            Err(failure) => job(Err(failure), location.workspace()),
        }
    }
    database.close(location);
}

/// Waits for the next job, and makes one checkpoint if it is slow to come. Returns `None` once the worker is dropped.
fn next_job(inbox: &mpsc::Receiver<Job>, database: &mut Database) -> Option<Job> {
    match inbox.recv_timeout(IDLE_AFTER) {
        Ok(job) => Some(job),
        Err(RecvTimeoutError::Disconnected) => None,
        Err(RecvTimeoutError::Timeout) => {
            database.checkpoint();
            inbox.recv().ok()
        }
    }
}
