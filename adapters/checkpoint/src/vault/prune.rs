//! Letting go of what is old, too much, or no longer wanted.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crush_domain::checkpoint::Retention;
use crush_domain::session::SessionId;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::Vault;
use super::rows::steps;
use crate::error::Error;

pub(super) const DAY: i64 = 86_400;
const SWEEP: &str = "DELETE FROM contents WHERE id NOT IN (
    SELECT substr(node, 4) FROM entries
    UNION SELECT substr(before, 4) FROM alterations
    UNION SELECT substr(after, 4) FROM alterations)";
/// A quarter at a time, and never the latest.
const DROP_OLDEST: &str = "DELETE FROM steps WHERE NOT is_open AND id < (SELECT max(id) FROM steps)
    AND id IN (SELECT id FROM steps ORDER BY id LIMIT (SELECT count(*) / 4 + 1 FROM steps))";

impl Vault {
    fn is_over(&mut self, hundredths: i64) -> Result<bool, Error> {
        let used =
            "(page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.number(used)? > (i64::from(self.retention.megabytes) << 20) / 100 * hundredths)
    }

    pub(crate) fn prune(&mut self, by_age: bool) -> Result<(), Error> {
        let oldest = jiff::Timestamp::now().as_second() - i64::from(self.retention.days) * DAY;
        let has_aged =
            by_age && diesel::delete(steps::table.filter(steps::made_at.lt(oldest))).execute(&mut self.db)? > 0;
        let is_over = self.is_over(100)?;
        if !has_aged && !is_over {
            return Ok(());
        }
        self.db.batch_execute(SWEEP)?;
        while is_over && self.is_over(80)? && diesel::sql_query(DROP_OLDEST).execute(&mut self.db)? > 0 {
            self.db.batch_execute(SWEEP)?;
        }
        Ok(self.db.batch_execute("PRAGMA incremental_vacuum")?)
    }

    pub(crate) fn forget(&mut self, session: &SessionId, may_sweep: bool) -> Result<(), Error> {
        if diesel::delete(steps::table.filter(steps::session.eq(&session.0))).execute(&mut self.db)? > 0 && may_sweep {
            self.db.batch_execute(&format!("{SWEEP}; PRAGMA incremental_vacuum"))?;
        }
        Ok(())
    }
}

pub(crate) fn remove(file: &Path) {
    for ending in ["db", "db-wal", "db-shm"] {
        // What cannot be removed now is tried again by a later process.
        let _ = fs::remove_file(file.with_extension(ending));
    }
}

/// Removes the databases of other projects in which every step has expired.
pub(crate) fn remove_expired_beside(own: &Path, retention: Retention) {
    let age = Duration::from_secs((i64::from(retention.days) * DAY).cast_unsigned());
    let is_idle = |file: &Path| {
        file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|idle| idle > age))
    };
    let has_expired = |file: &Path| {
        let mut vault = Vault { db: super::connect(Some(file))?, retention };
        vault.number("coalesce(max(expires_at), 0) < unixepoch() FROM steps").map(|answer| answer == 1)
    };
    let files = own
        .parent()
        .and_then(|folder| folder.read_dir().ok())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    for file in files.filter(|file| file != own && file.extension().is_some_and(|ending| ending == "db")) {
        if is_idle(&file) && has_expired(&file).unwrap_or_else(|error| error.is_damage()) {
            remove(&file);
        }
    }
}
