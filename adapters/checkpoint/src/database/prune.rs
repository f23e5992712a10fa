//! Deletes what is too old, over the size limit, or no longer wanted. The caller must hold the scan lock, because a
//! scan stores contents before the rows that refer to them.

use std::collections::HashSet;

use crush_domain::project::checkpoint::Retention;
use crush_domain::session::SessionId;
use diesel::connection::SimpleConnection;
use diesel::prelude::*;

use super::folders::{FolderTable, FolderUpdate};
use super::rows::{DAY, alterations, contents, select_number, steps};
use super::steps::StepTable;
use crate::entry::{self, decode_node};
use crate::error::Error;

/// Deletes steps, and then the contents that nothing refers to any more.
pub(crate) struct Pruner<'a> {
    connection: &'a mut SqliteConnection,
    retention: Retention,
}

impl<'a> Pruner<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection, retention: Retention) -> Self {
        Self { connection, retention }
    }

    fn step_table(&mut self) -> StepTable<'_> {
        StepTable::new(self.connection, self.retention)
    }

    fn used_bytes(&mut self) -> Result<u64, Error> {
        let used =
            "(page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(select_number(self.connection, used)?.cast_unsigned())
    }

    pub(crate) fn is_over_limit(&mut self) -> Result<bool, Error> {
        Ok(self.used_bytes()? > self.retention.database_bytes())
    }

    /// Returns a query for the closed steps that may be deleted, oldest first. A running command needs the writes of
    /// file tools since its last scan, to know that they are not its own.
    fn removable_steps(&mut self) -> Result<steps::BoxedQuery<'static, diesel::sqlite::Sqlite>, Error> {
        let scanned = self.step_table().open_steps()?.into_iter().filter(|step| step.root.is_some());
        let first_needed = scanned.map(|step| step.first_unscanned).min().unwrap_or(i64::MAX);
        let is_unneeded = steps::id.lt(first_needed).or(steps::root.is_not_null());
        Ok(steps::table.filter(steps::is_open.eq(false).and(is_unneeded)).order(steps::id).into_boxed())
    }

    fn delete_steps(&mut self, rows: &[i64]) -> Result<(), Error> {
        for row in rows {
            diesel::delete(steps::table.find(row)).execute(self.connection)?;
        }
        Ok(())
    }

    /// Removes the steps of no session that are no longer needed, and returns how many there were.
    fn delete_unowned(&mut self) -> Result<usize, Error> {
        let unowned = self.removable_steps()?.filter(steps::session.eq("")).select(steps::id).load(self.connection)?;
        self.delete_steps(&unowned)?;
        Ok(unowned.len())
    }

    /// Deletes expired steps. If the database is over its limit, the changes of the oldest steps go too.
    pub(crate) fn prune(&mut self) -> Result<(), Error> {
        let oldest = jiff::Timestamp::now().as_second() - i64::from(self.retention.days) * DAY;
        let expired =
            self.removable_steps()?.filter(steps::made_at.lt(oldest)).select(steps::id).load(self.connection)?;
        self.delete_steps(&expired)?;
        self.delete_unowned()?;
        let is_over = self.is_over_limit()?;
        if expired.is_empty() && !is_over {
            return Ok(());
        }
        self.remove_unused_contents()?;
        if is_over {
            self.shrink()?;
        }
        Ok(self.connection.batch_execute("PRAGMA incremental_vacuum")?)
    }

    /// Drops the changes of the oldest steps, a quarter at a time, until the database is at 80% of its limit.
    fn shrink(&mut self) -> Result<(), Error> {
        while self.used_bytes()? > self.retention.database_bytes() / 5 * 4 {
            let with_changes = steps::id.eq_any(alterations::table.select(alterations::step));
            let mut rows: Vec<i64> =
                self.removable_steps()?.filter(with_changes).select(steps::id).load(self.connection)?;
            // The latest step always stays.
            rows.pop();
            if rows.is_empty() {
                break;
            }
            for row in &rows[..rows.len().div_ceil(4)] {
                self.step_table().mark_pruned(*row)?;
            }
            self.remove_unused_contents()?;
        }
        Ok(())
    }

    /// Takes a session's steps away from it. `forget_unowned` then frees what they hold.
    pub(crate) fn disown(&mut self, session: &SessionId) -> Result<(), Error> {
        let own = steps::table.filter(steps::session.eq(&session.0));
        diesel::update(own).set(steps::session.eq("")).execute(self.connection)?;
        Ok(())
    }

    /// Deletes the steps that belong to no session, and frees their contents.
    pub(crate) fn forget_unowned(&mut self) -> Result<(), Error> {
        if self.delete_unowned()? > 0 {
            self.remove_unused_contents()?;
            self.connection.batch_execute("PRAGMA incremental_vacuum")?;
        }
        Ok(())
    }

    /// Deletes the contents that neither a scanned folder nor a step refers to.
    fn remove_unused_contents(&mut self) -> Result<(), Error> {
        let is_idle = self.step_table().open_steps()?.is_empty();
        let mut used = HashSet::new();
        let mut gone = Vec::new();
        let folders = FolderTable::new(self.connection).folders_since(0)?;
        let paths: HashSet<_> = folders.iter().map(|folder| folder.path.as_path()).collect();
        for folder in &folders {
            // No scan will ever visit a workspace that has gone, such as a worktree.
            let top = folder.path.ancestors().take_while(|above| paths.contains(above)).last();
            if is_idle && top.is_some_and(|top| !top.exists()) {
                gone.push(FolderUpdate { path: folder.path.clone(), entries: None });
            } else {
                used.extend(entry::decode(&folder.entries).values().filter_map(|entry| entry.node.content()));
            }
        }
        FolderTable::new(self.connection).save_folders(&gone)?;
        let nodes = alterations::table.select((alterations::before, alterations::after));
        for (before, after) in nodes.load::<(Vec<u8>, Vec<u8>)>(self.connection)? {
            used.extend(decode_node(&before).content());
            used.extend(decode_node(&after).content());
        }
        for id in contents::table.select(contents::id).load::<Vec<u8>>(self.connection)? {
            if !used.contains(&id[..]) {
                diesel::delete(contents::table.find(id)).execute(self.connection)?;
            }
        }
        Ok(())
    }
}
