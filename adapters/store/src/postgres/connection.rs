//! The connection to the server. Each call is one transaction, which is tried again while the server is unavailable.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use diesel::QueryResult;
use diesel::result::{DatabaseErrorKind, Error as DieselError};
use diesel_async::{AsyncPgConnection, SimpleAsyncConnection};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};

use super::address::Address;
use super::database::{Database, Error};
use super::project::Checkout;
use super::{claims, migrations};

/// A server that has worked may be unavailable for this long before calls fail.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// This limits a small write, such as one step of a turn.
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
/// This limits work that grows with a session or with the database.
const LONG_TIMEOUT: Duration = Duration::from_secs(120);
/// This limits what a working server does at once, such as accepting a connection or rolling back.
const SHORT_TIMEOUT: Duration = Duration::from_secs(10);

/// These settings make the server notice a machine that has vanished, so that its claims lapse.
const KEEPALIVE: &str = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3";

/// The body of a transaction. It may run more than once, so it only borrows its arguments.
pub(super) type Query<A, T> = for<'a> fn(&'a mut Database, &'a A) -> BoxFuture<'a, Result<T, Error>>;

/// What a transaction does, which decides its isolation level and how long it may take.
#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
    /// The transaction writes or deletes a whole session.
    BulkWrite,
}

impl Access {
    fn begin_statement(self) -> &'static str {
        match self {
            Self::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            Self::Write | Self::BulkWrite => "BEGIN ISOLATION LEVEL READ COMMITTED",
        }
    }

    fn timeout(self) -> Duration {
        match self {
            Self::Write => WRITE_TIMEOUT,
            Self::Read | Self::BulkWrite => LONG_TIMEOUT,
        }
    }
}

/// Why one attempt at a transaction failed.
enum QueryError {
    /// The server cannot be used for now, so another attempt may succeed. The cause may quote the password.
    Unavailable(String),
    /// Another attempt would fail in the same way.
    Fatal(Failure),
}

impl QueryError {
    fn unavailable(cause: impl ToString) -> Self {
        Self::Unavailable(cause.to_string())
    }
}

impl From<Elapsed> for QueryError {
    fn from(_: Elapsed) -> Self {
        Self::unavailable("it does not answer")
    }
}

/// A connection that is opened at its first use, and again whenever it is lost.
pub(super) struct Connection {
    address: Address,
    checkout: Checkout,
    /// This random number identifies the store in its claims, and stays the same when it reconnects.
    token: i64,
    claimed: Arc<HashSet<SessionId>>,
    /// The project's id is known from the first successful connection on.
    project: Option<i64>,
    /// This is `None` while we are not connected.
    database: Option<Database>,
    unavailable_since: Option<Instant>,
}

impl Connection {
    pub(super) fn new(address: Address, checkout: Checkout) -> Self {
        Self {
            address,
            checkout,
            token: uuid::Uuid::new_v4().as_u64_pair().1.cast_signed(),
            claimed: Arc::default(),
            project: None,
            database: None,
            unavailable_since: None,
        }
    }

    /// Runs `query` in a transaction, and waits for a server that has gone away.
    ///
    /// A server that has never worked fails at once, since its address is then likely to be wrong.
    pub(super) async fn run<A: Sync, T>(
        &mut self,
        access: Access,
        arguments: &A,
        query: Query<A, T>,
    ) -> Result<T, Failure> {
        loop {
            let cause = match self.attempt(access, arguments, query).await {
                Ok(value) => return Ok(value),
                Err(QueryError::Fatal(failure)) => return Err(failure),
                Err(QueryError::Unavailable(cause)) => self.address.redact(&cause),
            };
            let address = &self.address;
            if !self.has_ever_connected() {
                let hint = "check that it runs, and the storage URL; --storage sqlite works without it";
                return Err(Failure::new(format!("cannot connect to {address}: {cause}")).hint(hint));
            }
            let outage = self.unavailable_since.map_or(Duration::ZERO, |since| since.elapsed());
            if outage >= RECONNECT_TIMEOUT {
                let message = format!("lost {address}, and it has not come back in {} s: {cause}", outage.as_secs());
                return Err(Failure::new(message).hint("nothing goes on unsaved; continue the session once it is back"));
            }
            sleep(RETRY_DELAY).await;
        }
    }

    /// Claims a session, and returns the id of its last message.
    pub(super) async fn claim(&mut self, session: &SessionId) -> Result<Option<MessageId>, Failure> {
        let last_message = self.run(Access::Write, session, |db, session| claims::acquire(db, session).boxed()).await?;
        Arc::make_mut(&mut self.claimed).insert(session.clone());
        Ok(last_message)
    }

    /// Gives up a claim, without waiting for a server that has gone away. The next connection then deletes its row.
    pub(super) async fn release(&mut self, session: &SessionId) {
        Arc::make_mut(&mut self.claimed).remove(session);
        if self.database.is_some() {
            let _ = self.attempt(Access::Write, session, |db, session| claims::release(db, session).boxed()).await;
        }
    }

    pub(super) fn has_claims(&self) -> bool {
        !self.claimed.is_empty()
    }

    /// Runs an empty transaction, which notices a lost connection or opens a new one.
    pub(super) async fn ping(&mut self) {
        let _ = self.attempt(Access::Write, &(), |_, ()| async { Ok(()) }.boxed()).await;
    }

    fn has_ever_connected(&self) -> bool {
        self.project.is_some()
    }

    /// Tries a transaction once, and notes when an outage begins or ends.
    async fn attempt<A: Sync, T>(
        &mut self,
        access: Access,
        arguments: &A,
        query: Query<A, T>,
    ) -> Result<T, QueryError> {
        let started = Instant::now();
        let outcome = self.transact(access, arguments, query).await;
        if let Err(QueryError::Unavailable(cause)) = &outcome {
            if self.unavailable_since.is_none() && self.has_ever_connected() {
                tracing::warn!(error = self.address.redact(cause), "lost {}; retrying", self.address);
                self.unavailable_since = Some(started);
            }
        } else {
            self.unavailable_since = None;
        }
        outcome
    }

    /// Runs one transaction, after connecting if that is needed.
    ///
    /// The connection is put back only after a commit or a rollback has succeeded. Every early return closes it.
    async fn transact<A: Sync, T>(
        &mut self,
        access: Access,
        arguments: &A,
        query: Query<A, T>,
    ) -> Result<T, QueryError> {
        let mut database = match self.database.take() {
            Some(database) => database,
            None => self.connect().await?,
        };
        database.claimed.clone_from(&self.claimed);
        let outcome = timeout(access.timeout(), run_and_commit(&mut database, access, arguments, query)).await?;
        if let Err(error) = &outcome {
            roll_back(&mut database.connection, error).await?;
        }
        self.database = Some(database);
        outcome.map_err(|error| QueryError::Fatal(self.explain(error)))
    }

    async fn connect(&mut self) -> Result<Database, QueryError> {
        let mut connection = open(&self.address).await?;
        // The first connection may have to migrate the schema and ask git about the project.
        let limit = if self.has_ever_connected() { SHORT_TIMEOUT } else { LONG_TIMEOUT };
        let project = match timeout(limit, self.set_up(&mut connection)).await? {
            Ok(project) => project,
            Err(error) if self.has_ever_connected() => return Err(QueryError::unavailable(error)),
            Err(error) => return Err(QueryError::Fatal(self.explain(error.into()))),
        };
        self.project = Some(project);
        let workspace = self.checkout.workspace().to_owned();
        Ok(Database { connection, project, workspace, token: self.token, claimed: Arc::default() })
    }

    /// Prepares a new connection for use, and returns the project's id.
    async fn set_up(&mut self, connection: &mut AsyncPgConnection) -> QueryResult<i64> {
        connection.batch_execute(KEEPALIVE).await?;
        migrations::run(connection).await?;
        claims::announce_presence(connection, self.token, &self.claimed).await?;
        match self.project {
            Some(project) => Ok(project),
            None => self.checkout.register(connection).await,
        }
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

async fn open(address: &Address) -> Result<AsyncPgConnection, QueryError> {
    let tls = address.tls.connector().map_err(QueryError::Unavailable)?;
    let (client, socket) = match timeout(SHORT_TIMEOUT, address.config.connect(tls)).await? {
        Ok(connected) => connected,
        Err(error) => {
            // The driver's own message names only the kind of error, and its source says what happened.
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            return Err(QueryError::unavailable(cause));
        }
    };
    AsyncPgConnection::try_from_client_and_connection(client, socket).await.map_err(QueryError::unavailable)
}

async fn run_and_commit<A: Sync, T>(
    database: &mut Database,
    access: Access,
    arguments: &A,
    query: Query<A, T>,
) -> Result<T, Error> {
    database.connection.batch_execute(access.begin_statement()).await?;
    let value = query(database, arguments).await?;
    database.connection.batch_execute("COMMIT").await?;
    Ok(value)
}

/// Rolls back the transaction that failed with `error`. This fails if the connection is of no further use.
async fn roll_back(connection: &mut AsyncPgConnection, error: &Error) -> Result<(), QueryError> {
    let rollback = timeout(SHORT_TIMEOUT, connection.batch_execute("ROLLBACK")).await?;
    // After a failover, the old primary still answers but takes no writes.
    if let Error::Database(cause) = error
        && matches!(cause, DieselError::DatabaseError(DatabaseErrorKind::ReadOnlyTransaction, _))
    {
        return Err(QueryError::unavailable(cause));
    }
    rollback.map_err(QueryError::unavailable)
}
