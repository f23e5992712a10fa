//! What every query is given, and how it can fail.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use diesel_async::AsyncPgConnection;

/// An open connection, with the project on whose behalf it works.
pub(super) struct Database {
    pub connection: AsyncPgConnection,
    /// This is the id of the workspace's row in `crush_projects`.
    pub project: i64,
    pub workspace: PathBuf,
    /// This random number identifies the store in its claims.
    pub token: i64,
    /// These are the sessions that the store had claimed when the transaction began.
    pub claimed: Arc<HashSet<SessionId>>,
}

/// Why a query failed.
#[derive(Debug)]
pub(super) enum Error {
    Database(diesel::result::Error),
    /// The failure is already in words for the user.
    Explained(Failure),
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self::Database(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Explained(failure)
    }
}
