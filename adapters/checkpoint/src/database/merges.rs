//! Stores the fingerprints of finished three-way merges, by which a repeated undo recognises a file that it has already
//! merged.

use crush_domain::project::checkpoint::{ContentId, Retention};
use diesel::prelude::*;

use super::rows::{DAY, merges};
use crate::error::Error;

/// Reads and writes the `merges` table.
pub(crate) struct MergeTable<'a> {
    connection: &'a mut SqliteConnection,
    retention: Retention,
}

impl<'a> MergeTable<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection, retention: Retention) -> Self {
        Self { connection, retention }
    }

    pub(crate) fn has_merge(&mut self, fingerprint: ContentId) -> Result<bool, Error> {
        Ok(diesel::select(diesel::dsl::exists(merges::table.find(&fingerprint[..]))).get_result(self.connection)?)
    }

    /// Adds a fingerprint, and removes those that have expired.
    pub(crate) fn add_merge(&mut self, fingerprint: ContentId) -> Result<(), Error> {
        let now = jiff::Timestamp::now().as_second();
        diesel::delete(merges::table.filter(merges::expires_at.lt(now))).execute(self.connection)?;
        let expires_at = now + i64::from(self.retention.days) * DAY;
        let row = (merges::fingerprint.eq(&fingerprint[..]), merges::expires_at.eq(expires_at));
        diesel::replace_into(merges::table).values(row).execute(self.connection)?;
        Ok(())
    }
}
