//! Stores which paths each step changed, and from what to what.

use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::{KnownWrite, KnownWrites, Node, Observation, PathChange};
use crush_domain::session::SessionId;
use diesel::prelude::*;

use super::rows::{alterations, bytes_of, path_of, steps};
use crate::entry::{decode_node, encode_node};
use crate::error::Error;

#[derive(Queryable, Insertable)]
#[diesel(table_name = alterations, treat_none_as_default_value = false)]
struct ChangeRow {
    step: i64,
    path: Vec<u8>,
    before: Vec<u8>,
    after: Vec<u8>,
    is_doubtful: bool,
    is_by_name: bool,
    is_shared: bool,
    is_ignored: bool,
    before_id: Option<i64>,
    after_id: Option<i64>,
    is_older: bool,
    awaited_step: Option<i64>,
}

impl From<ChangeRow> for Observation {
    fn from(row: ChangeRow) -> Self {
        let change = PathChange {
            path: path_of(row.path),
            before: decode_node(&row.before),
            after: decode_node(&row.after),
            is_doubtful: row.is_doubtful,
            is_shared: row.is_shared,
            is_by_name: row.is_by_name,
            is_ignored: row.is_ignored,
        };
        Self {
            change,
            before_id: row.before_id.map(i64::cast_unsigned),
            after_id: row.after_id.map(i64::cast_unsigned),
            is_older: row.is_older,
        }
    }
}

/// Reads and writes the `alterations` table.
pub(crate) struct ChangeTable<'a> {
    connection: &'a mut SqliteConnection,
}

impl<'a> ChangeTable<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection) -> Self {
        Self { connection }
    }

    /// Returns all that a step has changed.
    pub(crate) fn observations(&mut self, step: i64) -> Result<Vec<Observation>, Error> {
        let rows: Vec<ChangeRow> = alterations::table.filter(alterations::step.eq(step)).load(self.connection)?;
        Ok(rows.into_iter().map(Observation::from).collect())
    }

    /// Returns the folders in which a session has worked and the paths that it has changed, as they are stored.
    pub(crate) fn paths_of(&mut self, session: &SessionId) -> Result<Vec<PathBuf>, Error> {
        let own = || steps::table.filter(steps::session.eq(&session.0));
        let folders: Vec<Option<Vec<u8>>> = own().select(steps::workspace).distinct().load(self.connection)?;
        let changed = alterations::table.filter(alterations::step.eq_any(own().select(steps::id)));
        let changed: Vec<Vec<u8>> = changed.select(alterations::path).load(self.connection)?;
        Ok(folders.into_iter().flatten().chain(changed).map(path_of).collect())
    }

    pub(crate) fn has_changes(&mut self, step: i64) -> Result<bool, Error> {
        let own = alterations::table.filter(alterations::step.eq(step));
        Ok(diesel::select(diesel::dsl::exists(own)).get_result(self.connection)?)
    }

    /// Sets what a step did to a path. A path that ended as it began has no row. `awaited` is the step of a file tool
    /// that was writing the path when a scan found the change.
    pub(crate) fn put_observation(&mut self, step: i64, seen: &Observation, awaited: Option<i64>) -> Result<(), Error> {
        let change = &seen.change;
        if seen.is_empty() {
            diesel::delete(alterations::table.find((step, bytes_of(&change.path)))).execute(self.connection)?;
            return Ok(());
        }
        let row = ChangeRow {
            step,
            path: bytes_of(&change.path).to_vec(),
            before: encode_node(change.before),
            after: encode_node(change.after),
            is_doubtful: change.is_doubtful,
            is_by_name: change.is_by_name,
            is_shared: change.is_shared,
            is_ignored: change.is_ignored,
            before_id: seen.before_id.map(u64::cast_signed),
            after_id: seen.after_id.map(u64::cast_signed),
            is_older: seen.is_older,
            awaited_step: awaited,
        };
        diesel::replace_into(alterations::table).values(row).execute(self.connection)?;
        Ok(())
    }

    /// Adds a later change to what a step did to a path.
    pub(crate) fn add_observation(&mut self, step: i64, next: &Observation, awaited: Option<i64>) -> Result<(), Error> {
        let earlier = alterations::table.find((step, bytes_of(&next.change.path)));
        let Some(earlier) = earlier.first::<ChangeRow>(self.connection).optional()? else {
            return self.put_observation(step, next, awaited);
        };
        let mut so_far = Observation::from(earlier);
        so_far.change.append(&next.change);
        so_far.after_id = next.after_id;
        so_far.is_older = next.is_older;
        self.put_observation(step, &so_far, None)
    }

    /// Notes that somebody else may have made the step's change to `path`.
    pub(crate) fn mark_doubtful(&mut self, step: i64, path: &Path) -> Result<(), Error> {
        let row = alterations::table.find((step, bytes_of(path)));
        diesel::update(row).set(alterations::is_doubtful.eq(true)).execute(self.connection)?;
        Ok(())
    }

    /// Takes a file tool's write away from the commands that were running when a scan found it.
    pub(crate) fn reclaim(&mut self, step: i64, write: &PathChange) -> Result<(), Error> {
        let same = alterations::table
            .filter(alterations::awaited_step.eq(step))
            .filter(alterations::path.eq(bytes_of(&write.path)))
            .filter(alterations::before.eq(encode_node(write.before)))
            .filter(alterations::after.eq(encode_node(write.after)));
        diesel::delete(same).execute(self.connection)?;
        Ok(())
    }

    /// Returns the writes of the steps that name their files, from the step `first` on.
    pub(crate) fn known_writes(&mut self, first: i64) -> Result<KnownWrites, Error> {
        let by_name = steps::table.filter(steps::id.ge(first).and(steps::root.is_null()));
        let mut writes = KnownWrites::default();
        for (step, is_open) in by_name.select((steps::id, steps::is_open)).load::<(i64, bool)>(self.connection)? {
            for Observation { change, .. } in self.observations(step)? {
                let is_unknown = is_open && change.after == Node::NoCopy;
                let after = if is_unknown { None } else { Some(change.after) };
                writes.add(change.path, KnownWrite { step, before: change.before, after });
            }
        }
        Ok(writes)
    }

    /// Whether a file tool other than that of `step` may have written `path` while `step` was open.
    pub(crate) fn has_other_writer(&mut self, step: i64, first: i64, path: &Path) -> Result<bool, Error> {
        let others = steps::table.filter(steps::id.ge(first).and(steps::id.ne(step)).and(steps::root.is_null()));
        for other in others.select(steps::id).load::<i64>(self.connection)? {
            let row = alterations::table.find((other, bytes_of(path)));
            if diesel::select(diesel::dsl::exists(row)).get_result(self.connection)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
