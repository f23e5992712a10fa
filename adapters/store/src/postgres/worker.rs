//! The connection: each call is one transaction, tried again while the server is away.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use diesel::result::{DatabaseErrorKind, Error as DieselError};
use diesel_async::{AsyncPgConnection, SimpleAsyncConnection};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};

use super::address::Address;
use super::project::Checkout;
use super::{claims, migrations};

/// How long a server that has worked may be away.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(250);
/// For work that grows with a session. A step's own gets [`RECONNECT_TIMEOUT`].
const LONG_WORK: Duration = Duration::from_secs(120);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Claims lapse with the connection, so while there are any, its loss is noticed this soon.
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// So that the server notices a machine that has vanished, and its claims lapse.
const KEEPALIVE: &str = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3";

/// What a call works with.
pub(super) struct Database {
    pub connection: AsyncPgConnection,
    pub project: i64,
    pub workspace: PathBuf,
    /// Stands for this store in its claims.
    pub token: i64,
    pub claimed: Arc<HashSet<SessionId>>,
}

#[derive(Debug)]
pub(super) enum Error {
    Database(DieselError),
    Explained(Failure),
}

impl From<DieselError> for Error {
    fn from(error: DieselError) -> Self {
        Self::Database(error)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
    /// Of a whole session.
    BulkWrite,
}

/// It may run more than once.
pub(super) type Work<A, T> = for<'a> fn(&'a mut Database, &'a A) -> BoxFuture<'a, Result<T, Error>>;
type Job = Box<dyn for<'a> FnOnce(&'a mut Worker) -> BoxFuture<'a, ()> + Send>;

/// The way to the task that has the connection.
#[derive(Clone)]
pub(super) struct WorkerHandle(mpsc::UnboundedSender<Job>);

pub(super) struct Worker {
    address: Address,
    checkout: Checkout,
    token: i64,
    pub claimed: Arc<HashSet<SessionId>>,
    /// Known once the server has worked.
    project: Option<i64>,
    database: Option<Database>,
    away_since: Option<Instant>,
}

enum QueryError {
    Unavailable(String),
    Fatal(Failure),
}

fn timed_out(_: Elapsed) -> QueryError {
    QueryError::Unavailable("it does not answer".into())
}

impl WorkerHandle {
    pub(super) fn open(address: Address, checkout: Checkout) -> Self {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let token = uuid::Uuid::new_v4().as_u64_pair().1.cast_signed();
        let worker = Worker {
            address,
            checkout,
            token,
            claimed: Arc::default(),
            project: None,
            database: None,
            away_since: None,
        };
        tokio::spawn(worker.serve(inbox));
        Self(jobs)
    }

    pub(super) fn send(&self, job: impl for<'a> FnOnce(&'a mut Worker) -> BoxFuture<'a, ()> + Send + 'static) {
        // It fails only as the runtime ends.
        let _ = self.0.send(Box::new(job));
    }

    pub(super) async fn ask<T: Send + 'static>(
        &self,
        job: impl for<'a> FnOnce(&'a mut Worker) -> BoxFuture<'a, Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let (answer, answered) = oneshot::channel();
        self.send(|worker| job(worker).map(|outcome| drop(answer.send(outcome))).boxed());
        answered.await.unwrap_or_else(|_| Err(Failure::new("the connection to PostgreSQL has been shut down")))
    }

    pub(super) async fn call<A: Send + Sync + 'static, T: Send + 'static>(
        &self,
        access: Access,
        argument: A,
        work: Work<A, T>,
    ) -> Result<T, Failure> {
        self.ask(move |worker| async move { worker.run(access, &argument, work).await }.boxed()).await
    }
}

impl Worker {
    async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Job>) {
        loop {
            tokio::select! {
                job = inbox.recv() => match job {
                    Some(job) => job(&mut self).await,
                    None => return,
                },
                () = sleep(CHECK_EVERY), if !self.claimed.is_empty() => {
                    let _ = self.attempt(Access::Write, &(), |_, ()| async { Ok(()) }.boxed()).await;
                }
            }
        }
    }

    pub(super) async fn run<A: Sync, T>(
        &mut self,
        access: Access,
        argument: &A,
        work: Work<A, T>,
    ) -> Result<T, Failure> {
        loop {
            let cause = match self.attempt(access, argument, work).await {
                Ok(outcome) => return Ok(outcome),
                Err(QueryError::Fatal(failure)) => return Err(failure),
                Err(QueryError::Unavailable(cause)) => self.address.redact(&cause),
            };
            if self.project.is_none() {
                let hint = "check that it runs, and the storage URL; --storage sqlite works without it";
                return Err(Failure::new(format!("cannot connect to {}: {cause}", self.address)).hint(hint));
            }
            let since = self.away_since.unwrap_or_else(Instant::now);
            if since.elapsed() >= RECONNECT_TIMEOUT {
                let what =
                    format!("lost {}, and it has not come back in {} s", self.address, since.elapsed().as_secs());
                let hint = "nothing goes on unsaved; continue the session once it is back";
                return Err(Failure::new(format!("{what}: {cause}")).hint(hint));
            }
            sleep(PAUSE).await;
        }
    }

    /// Makes one try, and only if the server is thought to be there.
    pub(super) async fn run_if_connected<A: Sync>(&mut self, argument: &A, work: Work<A, ()>) {
        if self.database.is_some() {
            let _ = self.attempt(Access::Write, argument, work).await;
        }
    }

    async fn attempt<A: Sync, T>(&mut self, access: Access, argument: &A, work: Work<A, T>) -> Result<T, QueryError> {
        let (started, outcome) = (Instant::now(), self.transact(access, argument, work).await);
        match &outcome {
            Err(QueryError::Unavailable(cause)) if self.away_since.is_none() && self.project.is_some() => {
                tracing::warn!(error = self.address.redact(cause), "lost {}; retrying", self.address);
                self.away_since = Some(started);
            }
            Err(QueryError::Unavailable(_)) => {}
            _ => self.away_since = None,
        }
        outcome
    }

    async fn transact<A: Sync, T>(&mut self, access: Access, argument: &A, work: Work<A, T>) -> Result<T, QueryError> {
        let mut database = match self.database.take() {
            Some(database) => database,
            None => self.connect().await?,
        };
        database.claimed.clone_from(&self.claimed);
        let transaction = async {
            let begin = match access {
                Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
                Access::Write | Access::BulkWrite => "BEGIN ISOLATION LEVEL READ COMMITTED",
            };
            database.connection.batch_execute(begin).await?;
            let outcome = work(&mut database, argument).await?;
            database.connection.batch_execute("COMMIT").await?;
            Ok(outcome)
        };
        let outcome = timeout(if matches!(access, Access::Write) { RECONNECT_TIMEOUT } else { LONG_WORK }, transaction)
            .await
            .map_err(timed_out)?;
        if let Err(error) = &outcome {
            let rollback =
                timeout(CONNECT_WITHIN, database.connection.batch_execute("ROLLBACK")).await.map_err(timed_out)?;
            match error {
                // After a failover, the old primary takes no writes.
                Error::Database(cause @ DieselError::DatabaseError(DatabaseErrorKind::ReadOnlyTransaction, _)) => {
                    return Err(QueryError::Unavailable(cause.to_string()));
                }
                _ => rollback.map_err(|cause| QueryError::Unavailable(cause.to_string()))?,
            }
        }
        self.database = Some(database);
        outcome.map_err(|error| QueryError::Fatal(self.explain(error)))
    }

    async fn connect(&mut self) -> Result<Database, QueryError> {
        let connecting = self.address.config.connect(self.address.tls.connector().map_err(QueryError::Unavailable)?);
        let connected = timeout(CONNECT_WITHIN, connecting).await.map_err(timed_out)?;
        let (client, socket) = connected.map_err(|error| {
            QueryError::Unavailable(
                std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string),
            )
        })?;
        let connection = AsyncPgConnection::try_from_client_and_connection(client, socket).await;
        let mut connection = connection.map_err(|error| QueryError::Unavailable(error.to_string()))?;
        let prepare = async {
            connection.batch_execute(KEEPALIVE).await?;
            migrations::run(&mut connection).await?;
            claims::announce_presence(&mut connection, self.token, &self.claimed).await?;
            match self.project {
                Some(project) => Ok(project),
                None => self.checkout.register(&mut connection).await,
            }
        };
        let prepared = timeout(if self.project.is_some() { CONNECT_WITHIN } else { LONG_WORK }, prepare)
            .await
            .map_err(timed_out)?;
        let project = prepared.map_err(|error| match self.project {
            Some(_) => QueryError::Unavailable(error.to_string()),
            None => QueryError::Fatal(self.explain(error.into())),
        })?;
        self.project = Some(project);
        let workspace = self.checkout.workspace.clone();
        Ok(Database { connection, project, workspace, token: self.token, claimed: Arc::default() })
    }

    fn explain(&self, error: Error) -> Failure {
        match error {
            Error::Explained(failure) => failure,
            Error::Database(cause) => {
                Failure::new(format!("cannot use {}: {}", self.address, self.address.redact(&cause.to_string())))
                    .hint("check that the role may create and change tables there, and the free space")
            }
        }
    }
}
