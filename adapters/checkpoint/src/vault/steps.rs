//! Steps and their alterations.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::checkpoint::{Alteration, Node, Step, StepId};
use crush_domain::message::MessageId;
use crush_domain::session::SessionId;
use diesel::prelude::*;

use super::Vault;
use super::prune::DAY;
use super::rows::{self, alterations, bytes_of, steps};
use crate::error::Error;

impl Vault {
    pub(crate) fn begin_step(&mut self, id: &StepId, root: Option<&Path>, named: &[Alteration]) -> Result<i64, Error> {
        self.transaction(|vault| {
            let row = vault.add_step(id, root)?;
            vault.put_alterations(row, named).map(|()| row)
        })
    }

    fn add_step(&mut self, id: &StepId, root: Option<&Path>) -> Result<i64, Error> {
        let now = jiff::Timestamp::now().as_second();
        let row = (
            (steps::session.eq(&id.session.0), steps::reply.eq(&id.reply.0), steps::call.eq(&id.call)),
            (steps::root.eq(root.map(bytes_of)), steps::is_open.eq(true)),
            (steps::made_at.eq(now), steps::expires_at.eq(now + i64::from(self.retention.days) * DAY)),
        );
        diesel::insert_into(steps::table).values(row).execute(&mut self.db)?;
        self.number("last_insert_rowid()")
    }

    fn put_alterations(&mut self, step: i64, all: &[Alteration]) -> Result<(), Error> {
        diesel::delete(alterations::table.filter(alterations::step.eq(step))).execute(&mut self.db)?;
        for it in all {
            let row = (
                (alterations::step.eq(step), alterations::path.eq(bytes_of(&it.path))),
                (alterations::before.eq(rows::encode(it.before)), alterations::after.eq(rows::encode(it.after))),
                (alterations::is_doubtful.eq(it.is_doubtful), alterations::is_by_name.eq(it.is_by_name)),
            );
            diesel::replace_into(alterations::table).values(row).execute(&mut self.db)?;
        }
        Ok(())
    }

    /// Another process may have pruned it meanwhile.
    pub(crate) fn finish_step(&mut self, row: i64, all: &[Alteration]) -> Result<(), Error> {
        let closed = diesel::update(steps::table.find(row)).set(steps::is_open.eq(false)).execute(&mut self.db)?;
        if closed == 0 { Ok(()) } else { self.put_alterations(row, all) }
    }

    /// Unless its own process has finished it meanwhile.
    pub(crate) fn settle_step(&mut self, row: i64, all: &[Alteration]) -> Result<(), Error> {
        if self.unfinished()?.iter().any(|(open, _)| *open == row) { self.finish_step(row, all) } else { Ok(()) }
    }

    pub(crate) fn drop_step(&mut self, row: i64) -> Result<(), Error> {
        Ok(diesel::delete(steps::table.find(row)).execute(&mut self.db).map(drop)?)
    }

    /// Each with the folder that it scans.
    pub(crate) fn unfinished(&mut self) -> Result<Vec<(i64, Option<PathBuf>)>, Error> {
        let open = steps::table.filter(steps::is_open.eq(true)).select((steps::id, steps::root));
        let open: Vec<(i64, Option<Vec<u8>>)> = open.load(&mut self.db)?;
        Ok(open.into_iter().map(|(row, root)| (row, root.map(rows::path_of))).collect())
    }

    pub(crate) fn alterations(&mut self, step: i64) -> Result<Vec<Alteration>, Error> {
        let columns = (
            alterations::path,
            alterations::before,
            alterations::after,
            alterations::is_doubtful,
            alterations::is_by_name,
        );
        let alteration = |(path, before, after, is_doubtful, is_by_name): (_, Vec<u8>, Vec<u8>, _, _)| Alteration {
            path: rows::path_of(path),
            before: rows::decode(&before),
            after: rows::decode(&after),
            is_doubtful,
            is_by_name,
        };
        let all = alterations::table.filter(alterations::step.eq(step)).select(columns);
        Ok(all.load(&mut self.db)?.into_iter().map(alteration).collect())
    }

    /// What file tools have written, in any session and process, since this step began.
    pub(crate) fn written_by_name_since(&mut self, step: i64) -> Result<HashSet<(PathBuf, Node)>, Error> {
        let later = alterations::table.filter(alterations::step.gt(step).and(alterations::is_by_name));
        let rows: Vec<(Vec<u8>, Vec<u8>)> = later.select((alterations::path, alterations::after)).load(&mut self.db)?;
        Ok(rows.into_iter().map(|(path, after)| (rows::path_of(path), rows::decode(&after))).collect())
    }

    pub(crate) fn steps(&mut self, session: &SessionId) -> Result<Vec<Step>, Error> {
        let own = steps::table.filter(steps::session.eq(&session.0).and(steps::is_open.eq(false))).order(steps::id);
        let own: Vec<(i64, String, String)> = own.select((steps::id, steps::reply, steps::call)).load(&mut self.db)?;
        let step = |(row, reply, call)| {
            let id = StepId { session: session.clone(), reply: MessageId(reply), call };
            Ok(Step { id, alterations: self.alterations(row)? })
        };
        own.into_iter().map(step).collect()
    }

    pub(crate) fn adopt(&mut self, shared: &[Step]) -> Result<(), Error> {
        self.transaction(|vault| {
            shared.iter().try_for_each(|step| {
                vault.add_step(&step.id, None).and_then(|row| vault.finish_step(row, &step.alterations))
            })
        })
    }
}
