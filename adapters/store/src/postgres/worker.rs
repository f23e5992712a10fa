//! The task that owns the connection, and runs one call at a time in the order in which they were made.

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_ports::store::Claim;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};

use super::connection::{Access, Connection, Query};

/// Claims lapse with the connection. So while there are any, an idle connection is tested this often.
const PING_INTERVAL: Duration = Duration::from_secs(1);

/// One call, as the task receives it.
type Job = Box<dyn for<'a> FnOnce(&'a mut Connection) -> BoxFuture<'a, ()> + Send>;

/// Sends calls to the task, which ends when the last handle is dropped.
#[derive(Clone)]
pub(super) struct WorkerHandle {
    jobs: mpsc::UnboundedSender<Job>,
}

impl WorkerHandle {
    pub(super) fn start(connection: Connection) -> Self {
        let (jobs, inbox) = mpsc::unbounded_channel();
        tokio::spawn(serve(connection, inbox));
        Self { jobs }
    }

    /// Runs `query` with `arguments` in a transaction of its own, after all earlier calls.
    pub(super) async fn call<A: Send + Sync + 'static, T: Send + 'static>(
        &self,
        access: Access,
        arguments: A,
        query: Query<A, T>,
    ) -> Result<T, Failure> {
        self.request(move |connection| async move { connection.run(access, &arguments, query).await }.boxed()).await
    }

    pub(super) async fn claim(&self, session: SessionId) -> Result<Claim, Failure> {
        let worker = self.clone();
        // The guard is made on the task, so that the claim is released even if the caller has stopped waiting.
        self.request(|connection| {
            async move {
                let last_message = connection.claim(&session).await?;
                Ok(Claim { last_message, hold: Box::new(ClaimGuard { worker, session }) })
            }
            .boxed()
        })
        .await
    }

    /// Queues a job and waits for its result.
    async fn request<T: Send + 'static>(
        &self,
        job: impl for<'a> FnOnce(&'a mut Connection) -> BoxFuture<'a, Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, receiver) = oneshot::channel();
        self.send(|connection| {
            async move {
                let outcome = job(connection).await;
                // Sending fails only if the caller has stopped waiting.
                let _ = sender.send(outcome);
            }
            .boxed()
        });
        receiver.await.unwrap_or_else(|_| Err(Failure::new("the connection to PostgreSQL has been shut down")))
    }

    /// Queues a job without waiting for it.
    fn send(&self, job: impl for<'a> FnOnce(&'a mut Connection) -> BoxFuture<'a, ()> + Send + 'static) {
        // Sending fails only while the runtime shuts down.
        let _ = self.jobs.send(Box::new(job));
    }
}

async fn serve(mut connection: Connection, mut inbox: mpsc::UnboundedReceiver<Job>) {
    loop {
        tokio::select! {
            job = inbox.recv() => match job {
                Some(job) => job(&mut connection).await,
                None => return,
            },
            () = tokio::time::sleep(PING_INTERVAL), if connection.has_claims() => connection.ping().await,
        }
    }
}

/// Releases the claim on a session when it is dropped.
struct ClaimGuard {
    worker: WorkerHandle,
    session: SessionId,
}

impl Drop for ClaimGuard {
    fn drop(&mut self) {
        let session = self.session.clone();
        self.worker.send(|connection| async move { connection.release(&session).await }.boxed());
    }
}
