//! Stores steps. A step is open while its tool call runs, and closed once its changes are recorded.

use std::path::{Path, PathBuf};

use crush_domain::project::checkpoint::{self, Observation, Retention, Step, StepId, StepKind};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use diesel::prelude::*;

use super::changes::ChangeTable;
use super::heads::HeadTable;
use super::rows::{CALL, DAY, JOB, PRUNED, alterations, bytes_of, heads, path_of, select_number, steps};
use crate::error::Error;
use crate::file_stat::{self, FileStat, Time};

/// The values with which a step's row is created.
pub(crate) struct StepStart<'a> {
    pub id: &'a StepId,
    pub summary: &'a str,
    pub workspace: &'a Path,
    /// The folder whose scans find the step's changes. A step without one names its files.
    pub root: Option<&'a Path>,
    /// Whether the step stands for processes that have outlived their tool call.
    pub is_job: bool,
    /// Steps from this id on may have written since `root` was last scanned.
    pub first_unscanned: i64,
}

impl<'a> StepStart<'a> {
    /// Describes a step that names its files, and so needs no scan.
    pub(crate) fn by_name(id: &'a StepId, summary: &'a str, workspace: &'a Path) -> Self {
        Self { id, summary, workspace, root: None, is_job: false, first_unscanned: 0 }
    }
}

/// Returns the id by which a folder is recognised after a rename.
fn id_of_folder(path: &Path) -> Option<i64> {
    Some(FileStat::at(path)?.lasting_id().cast_signed())
}

/// The folder that was scanned for a command, and when the command began and ended.
pub(crate) struct CommandRun {
    pub root: PathBuf,
    pub began_at: Time,
    pub ended_at: Time,
}

/// A step that has not been closed.
#[derive(Clone)]
pub(crate) struct OpenStepRow {
    pub row: i64,
    pub id: StepId,
    pub summary: String,
    pub root: Option<PathBuf>,
    pub is_job: bool,
    pub began_at: Time,
    pub first_unscanned: i64,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = steps)]
struct StepRow {
    id: i64,
    session: String,
    reply: String,
    call: String,
    root: Option<Vec<u8>>,
    is_open: bool,
    summary: String,
    kind: i32,
    began_at: i64,
    first_unscanned: i64,
    workspace: Option<Vec<u8>>,
    workspace_id: Option<i64>,
}

impl StepRow {
    fn step_id(&self) -> StepId {
        StepId {
            session: SessionId(self.session.clone()),
            reply: MessageId(self.reply.clone()),
            call: self.call.clone(),
        }
    }
}

/// Reads and writes the `steps` table, and assembles whole steps from the rows that belong to them.
pub(crate) struct StepTable<'a> {
    connection: &'a mut SqliteConnection,
    retention: Retention,
}

impl<'a> StepTable<'a> {
    pub(super) fn new(connection: &'a mut SqliteConnection, retention: Retention) -> Self {
        Self { connection, retention }
    }

    /// Adds an open step, and returns the id of its row.
    pub(crate) fn open_step(&mut self, start: &StepStart<'_>) -> Result<i64, Error> {
        let StepStart { id, summary, workspace, root, is_job, first_unscanned } = *start;
        let now = jiff::Timestamp::now().as_second();
        let row = (
            (steps::session.eq(&id.session.0), steps::reply.eq(&id.reply.0), steps::call.eq(&id.call)),
            (steps::root.eq(root.map(bytes_of)), steps::is_open.eq(true), steps::summary.eq(summary)),
            (steps::made_at.eq(now), steps::expires_at.eq(now + i64::from(self.retention.days) * DAY)),
            (steps::kind.eq(if is_job { JOB } else { CALL }), steps::began_at.eq(file_stat::now())),
            steps::first_unscanned.eq(first_unscanned),
            (steps::workspace.eq(bytes_of(workspace)), steps::workspace_id.eq(id_of_folder(workspace))),
        );
        diesel::insert_into(steps::table).values(row).execute(self.connection)?;
        select_number(self.connection, "last_insert_rowid()")
    }

    /// Closes a step. Returns false if it had been closed already.
    pub(crate) fn close_step(&mut self, row: i64) -> Result<bool, Error> {
        let open = steps::table.find(row).filter(steps::is_open.eq(true));
        let closed = (steps::is_open.eq(false), steps::ended_at.eq(file_stat::now()));
        Ok(diesel::update(open).set(closed).execute(self.connection)? > 0)
    }

    /// Returns where and when the step's command ran.
    pub(crate) fn command_times(&mut self, id: &StepId) -> Result<Vec<CommandRun>, Error> {
        let own = steps::table
            .filter(steps::session.eq(&id.session.0))
            .filter(steps::reply.eq(&id.reply.0))
            .filter(steps::call.eq(&id.call))
            .filter(steps::kind.eq(CALL));
        let rows: Vec<(Option<Vec<u8>>, Time, Time)> =
            own.select((steps::root, steps::began_at, steps::ended_at)).load(self.connection)?;
        let mut runs = Vec::new();
        for (root, began_at, ended_at) in rows {
            if let Some(root) = root {
                runs.push(CommandRun { root: path_of(root), began_at, ended_at });
            }
        }
        Ok(runs)
    }

    pub(crate) fn mark_scanned(&mut self, row: i64, first_unscanned: i64) -> Result<(), Error> {
        diesel::update(steps::table.find(row))
            .set(steps::first_unscanned.eq(first_unscanned))
            .execute(self.connection)?;
        Ok(())
    }

    /// Returns the id of the oldest step that names its files and may still write them, or else the next id to be used.
    pub(crate) fn first_unfinished(&mut self) -> Result<i64, Error> {
        select_number(
            self.connection,
            "coalesce((SELECT min(id) FROM steps WHERE is_open = 1 AND root IS NULL),
                (SELECT seq + 1 FROM sqlite_sequence WHERE name = 'steps'), 0)",
        )
    }

    pub(crate) fn open_steps(&mut self) -> Result<Vec<OpenStepRow>, Error> {
        let rows = steps::table.filter(steps::is_open.eq(true)).select(StepRow::as_select()).load(self.connection)?;
        let open = |row: StepRow| OpenStepRow {
            row: row.id,
            id: row.step_id(),
            summary: row.summary,
            root: row.root.map(path_of),
            is_job: row.kind == JOB,
            began_at: row.began_at,
            first_unscanned: row.first_unscanned,
        };
        Ok(rows.into_iter().map(open).collect())
    }

    /// Returns a session's steps, oldest first. If `workspace` has been renamed since a step was made, the step's paths
    /// use the present name.
    pub(crate) fn of_session(&mut self, session: &SessionId, workspace: &Path) -> Result<Vec<Step>, Error> {
        let own = steps::table.filter(steps::session.eq(&session.0)).order(steps::id);
        let workspace_id = id_of_folder(workspace);
        let mut found = Vec::new();
        for row in own.select(StepRow::as_select()).load(self.connection)? {
            let kind = match row.kind {
                JOB => StepKind::Job { is_running: row.is_open },
                PRUNED => StepKind::Pruned,
                _ if row.is_open => StepKind::Pruned,
                _ => StepKind::Call,
            };
            let observations = ChangeTable::new(self.connection).observations(row.id)?;
            let changes = checkpoint::without_git_internals(checkpoint::with_moves(observations));
            let head_moves = HeadTable::new(self.connection).head_moves(row.id)?;
            let mut step = Step { id: row.step_id(), summary: row.summary, kind, changes, head_moves };
            if let Some(former) = row.workspace.map(path_of)
                && row.workspace_id == workspace_id
                && !former.exists()
            {
                step.relocate(&former, workspace);
            }
            found.push(step);
        }
        Ok(found)
    }

    /// Adds a finished step of another session or database.
    pub(crate) fn adopt(&mut self, step: &Step, workspace: &Path) -> Result<(), Error> {
        // A step that counts as scanned is never taken for a recent write of a file tool.
        let start = StepStart::by_name(&step.id, &step.summary, workspace);
        let row = self.open_step(&StepStart { root: Some(workspace), is_job: step.is_job(), ..start })?;
        for change in &step.changes {
            let observation = Observation { change: change.clone(), ..Observation::default() };
            ChangeTable::new(self.connection).put_observation(row, &observation, None)?;
        }
        HeadTable::new(self.connection).set_head_moves(row, &step.head_moves)?;
        self.close_step(row)?;
        if step.kind == StepKind::Pruned {
            self.mark_pruned(row)?;
        }
        Ok(())
    }

    /// Deletes a step's changes. The row itself stays, so that undo knows that the turn can no longer be taken back
    /// whole.
    pub(super) fn mark_pruned(&mut self, row: i64) -> Result<(), Error> {
        diesel::delete(alterations::table.filter(alterations::step.eq(row))).execute(self.connection)?;
        diesel::delete(heads::table.filter(heads::step.eq(row))).execute(self.connection)?;
        let call = steps::table.find(row).filter(steps::kind.eq(CALL));
        diesel::update(call).set(steps::kind.eq(PRUNED)).execute(self.connection)?;
        Ok(())
    }
}
