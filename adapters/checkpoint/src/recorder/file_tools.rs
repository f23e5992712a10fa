//! Records steps that name the files that they write. They need no scan, and never wait for one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::project::checkpoint::{Move, Node, Observation, PathChange, Plan, StepId};
use crush_domain::session::SessionId;
use crush_domain::session::message::MessageId;
use crush_ports::checkpoints::{CallReport, NewStep};

use super::leases::Leases;
use crate::database::{Database, SharedDatabase, StepStart};
use crate::disk::{self, id_of};
use crate::error::Error;
use crate::file_stat::FileStat;
use crate::project::Project;

/// A file tool's step between its beginning and its end.
pub(super) struct StartedFileTool {
    pub row: i64,
    /// Steps from this id on may be writing at the same time.
    first_concurrent: i64,
}

/// Records the steps of file tools and of undo.
pub(crate) struct FileToolRecorder {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    leases: Arc<Leases>,
}

impl FileToolRecorder {
    pub(crate) fn new(project: Arc<Project>, database: Arc<SharedDatabase>, leases: Arc<Leases>) -> Self {
        Self { project, database, leases }
    }

    /// Opens a step, with copies of its files and a note of the missing folders above them.
    pub(super) fn begin(&self, step: &NewStep, files: &[PathBuf]) -> Result<StartedFileTool, Error> {
        let mut paths = BTreeSet::new();
        for file in files {
            paths.insert(file.as_path());
            paths.extend(file.ancestors().skip(1).take_while(|above| FileStat::at(above).is_none()));
        }
        self.database.transaction(|database| {
            let first_concurrent = database.steps().first_unfinished()?;
            let row =
                database.steps().open_step(&StepStart::by_name(&step.id, &step.summary, &self.project.settings.cwd))?;
            for path in paths {
                // What the file becomes is not known yet.
                let before = database.blobs().add_snapshot(&disk::snapshot(path))?;
                put(database, row, PathChange::new(path, before, Node::NoCopy))?;
            }
            self.leases.take(row)?;
            for content in &step.planned_contents {
                self.leases.add_planned_content(row, id_of(content.as_bytes()))?;
            }
            Ok(StartedFileTool { row, first_concurrent })
        })
    }

    /// Copies the files as they are now and closes the step. A change that the tool did not report is marked as
    /// doubtful.
    pub(super) fn finish(&self, tool: &StartedFileTool, report: &CallReport) -> Result<(), Error> {
        let StartedFileTool { row, first_concurrent } = *tool;
        self.database.transaction(|database| {
            for Observation { mut change, .. } in database.changes().observations(row)? {
                change.after = database.blobs().add_snapshot(&disk::snapshot(&change.path))?;
                let hook_may_explain =
                    report.has_hooks && !database.changes().has_other_writer(row, first_concurrent, &change.path)?;
                if !report.has_hooks {
                    narrow_to_report(database, &mut change, report)?;
                }
                change.is_doubtful = !matches_report(&change, report, hook_may_explain);
                if !change.is_doubtful {
                    database.changes().reclaim(row, &change)?;
                }
                put(database, row, change)?;
            }
            database.steps().close_step(row)
        })?;
        self.leases.remove(row);
        Ok(())
    }

    /// Closes the steps whose processes have died. Content that a step did not plan may be anybody's work.
    pub(super) fn close_abandoned(&self) -> Result<(), Error> {
        for step in self.database.with(|database| database.steps().open_steps())? {
            if step.root.is_some() || self.leases.is_held(step.row) {
                continue;
            }
            self.database.transaction(|database| {
                // The step's own process may have closed it a moment ago. An undo's writes are listed in advance.
                if !database.steps().close_step(step.row)? || step.id.session.0.is_empty() {
                    return Ok(());
                }
                for Observation { change, .. } in database.changes().observations(step.row)? {
                    let after = database.blobs().add_snapshot(&disk::snapshot(&change.path))?;
                    let is_planned = after.content().is_some_and(|content| self.leases.was_planned(step.row, content));
                    let is_new_folder = after.is_folder() && change.before == Node::Absent;
                    let is_doubtful = !is_planned && !is_new_folder;
                    put(database, step.row, PathChange { after, is_doubtful, ..change })?;
                }
                Ok(())
            })?;
            self.leases.remove(step.row);
        }
        Ok(())
    }

    /// Runs `write` as a step of no session, so that no running command takes the plan's changes for its own.
    pub(crate) fn record_undo<T>(&self, plan: &Plan, write: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let id = StepId { session: SessionId(String::new()), reply: MessageId(String::new()), call: String::new() };
        let row = self.database.transaction(|database| {
            let row = database.steps().open_step(&StepStart::by_name(&id, "undo", &self.project.settings.cwd))?;
            for write in &plan.writes {
                put(database, row, write.clone())?;
            }
            let set_aside = plan.conflicts.iter().filter(|path| !path.is_file());
            for path in plan.moves.iter().flat_map(|Move { from, to }| [from, to]).chain(set_aside) {
                put(database, row, PathChange::new(path, Node::Moved(0), Node::Absent))?;
            }
            self.leases.take(row)?;
            Ok(row)
        })?;
        let outcome = write();
        // If the step cannot be closed now, the next scan closes it.
        let _ = self.database.with(|database| database.steps().close_step(row));
        self.leases.remove(row);
        outcome
    }
}

/// Stores a change to a path that the step has named.
fn put(database: &mut Database, row: i64, change: PathChange) -> Result<(), Error> {
    let change = PathChange { is_by_name: true, ..change };
    database.changes().put_observation(row, &Observation { change, ..Observation::default() }, None)
}

/// Limits a change to what the tool reports. Another program may have saved the file just before or after the tool did,
/// and undo must merge with that save as with any other.
fn narrow_to_report(database: &mut Database, change: &mut PathChange, report: &CallReport) -> Result<(), Error> {
    let mut edits = report.edits.iter().filter(|edit| edit.path == change.path);
    let Some(first) = edits.next() else { return Ok(()) };
    let last = edits.next_back().unwrap_or(first);
    for (node, text) in [(&mut change.before, &first.before), (&mut change.after, &last.after)] {
        let reported = id_of(text.as_bytes());
        // An empty text may also stand for a missing file, so it says nothing certain.
        if let Node::File { content, .. } = node
            && *content != reported
            && !text.is_empty()
        {
            database.blobs().add_content(reported, text.as_bytes())?;
            *content = reported;
        }
    }
    Ok(())
}

/// Whether the file went from what the tool read to what the tool wrote, as far as the tool has told.
fn matches_report(change: &PathChange, report: &CallReport, hook_may_explain: bool) -> bool {
    if report.has_failed {
        return change.after.is_folder();
    }
    let edits: Vec<_> = report.edits.iter().filter(|edit| edit.path == change.path).collect();
    let Some((first, last)) = edits.first().zip(edits.last()) else { return true };
    let starts_right = match change.before.content() {
        Some(id) => id == id_of(first.before.as_bytes()),
        None => change.before != Node::Absent || first.before.is_empty(),
    };
    let ends_right = match change.after.content() {
        Some(id) => id == id_of(last.after.as_bytes()),
        None => last.after.is_empty(),
    };
    starts_right && (ends_right || hook_may_explain)
}
