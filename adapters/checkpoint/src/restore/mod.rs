//! Executes the plan of an undo or a redo, after keeping copies of all that it replaces.

mod checks;
mod merge;
mod writer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::project::checkpoint::{ContentId, DiskState, Node, PathChange, Plan};
use crush_ports::checkpoints::RestoreBackups;

use self::checks::{concurrent_change_error, exists_without_links, lock_folder_of, pruned_error, with_path};
pub(crate) use self::merge::merge_all;
use self::writer::Writer;
use crate::backups::{Batch, Overwritten, Replaced};
use crate::database::SharedDatabase;
use crate::disk::{self, LOCK_TIMEOUT};
use crate::error::Error;
use crate::git::head;
use crate::project::Project;
use crate::recorder::FileToolRecorder;

/// Reports what is on disk for the domain to plan with, and executes the resulting plan.
pub(crate) struct Restorer {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    file_tools: Arc<FileToolRecorder>,
}

impl Restorer {
    pub(crate) fn new(project: Arc<Project>, database: Arc<SharedDatabase>, file_tools: Arc<FileToolRecorder>) -> Self {
        Self { project, database, file_tools }
    }

    /// Reports what is now at the paths of `wanted`, where the repositories stand, and which contents have no copy.
    pub(crate) fn survey(&self, wanted: &[PathChange], repositories: Vec<PathBuf>) -> Result<DiskState, Error> {
        let mut survey = DiskState { nodes: disk::survey(wanted), ..DiskState::default() };
        for repository in repositories {
            if let Some(head) = head::read(&repository, &self.project.settings) {
                survey.heads.insert(repository, head);
            }
        }
        // A file that is about to be replaced is copied first, so a file that was moved needs no copy of its own.
        let is_replaced = |change: &&PathChange| survey.nodes.get(&change.path) == Some(&change.before);
        let on_disk: HashSet<_> =
            wanted.iter().filter(is_replaced).filter_map(|change| change.before.content()).collect();
        let replaced = Replaced::new(&self.project.folder);
        for id in wanted.iter().filter_map(|change| change.after.content()) {
            if !on_disk.contains(&id)
                && !self.database.with(|database| database.blobs().contains(id))?
                && replaced.content(id).is_none()
            {
                survey.missing.insert(id);
            }
        }
        Ok(survey)
    }

    /// Writes the plan to disk, and returns where the replaced files are kept.
    pub(crate) fn execute(&self, plan: &Plan) -> Result<RestoreBackups, Error> {
        // One undo's clearing up must not remove the copies that another is making.
        crush_files::create_private_dir(&self.project.folder)?;
        let _lock = crush_files::lock_within(&self.project.folder.join("undo"), LOCK_TIMEOUT)?;
        let replaced = Replaced::new(&self.project.folder);
        let mut files = Vec::new();
        for write in plan.writes.iter().filter(|write| !plan.conflicts.contains(&write.path)) {
            if let Node::File { content, .. } = write.before {
                files.push((write.path.as_path(), content));
            }
        }
        let batch = replaced.batch(&files);
        let mut restore = Restore {
            project: &self.project,
            database: &self.database,
            plan,
            replaced: &replaced,
            set_aside: Vec::new(),
            has_only_copies: false,
        };
        if let Err(error) = restore.run(&files, &batch, &self.file_tools) {
            if !restore.has_only_copies {
                batch.discard();
            }
            return Err(restore.mention_set_aside(error));
        }
        replaced.trim(&batch.folder, self.project.retention());
        Ok(RestoreBackups { set_aside: restore.set_aside, replaced: batch.folder.exists().then_some(batch.folder) })
    }
}

/// The state of one plan's execution.
struct Restore<'a> {
    project: &'a Project,
    database: &'a SharedDatabase,
    plan: &'a Plan,
    replaced: &'a Replaced,
    /// Where conflicting versions have been put so far.
    set_aside: Vec<PathBuf>,
    /// Whether a file has been replaced whose content is now only among the plain copies.
    has_only_copies: bool,
}

impl Restore<'_> {
    fn run(
        &mut self,
        files: &[(&Path, ContentId)],
        batch: &Batch<'_>,
        file_tools: &FileToolRecorder,
    ) -> Result<(), Error> {
        self.keep_copies(files, batch)?;
        file_tools.record_undo(self.plan, || self.write())
    }

    /// Copies the files, and so checks before the first write that they are still as the plan found them.
    fn keep_copies(&self, files: &[(&Path, ContentId)], batch: &Batch<'_>) -> Result<(), Error> {
        let mut free_bytes = self.project.retention().replaced_bytes();
        for (path, id) in files {
            let snapshot = disk::snapshot(path);
            if snapshot.node.content() != Some(*id) {
                return Err(concurrent_change_error(path));
            }
            let bytes = snapshot.content.len() as u64;
            if bytes > free_bytes && self.is_in_database(*id)? {
                continue;
            }
            free_bytes = free_bytes.saturating_sub(bytes);
            with_path(path, batch.add(path, &self.project.settings.cwd, *id, &snapshot.content))?;
        }
        Ok(())
    }

    fn is_in_database(&self, id: ContentId) -> Result<bool, Error> {
        self.database.with(|database| database.blobs().contains(id))
    }

    fn content(&self, id: ContentId) -> Result<Vec<u8>, Error> {
        let stored = self.database.with(|database| database.blobs().content(id, usize::MAX))?;
        stored.or_else(|| self.replaced.content(id)).ok_or_else(pruned_error)
    }

    /// Checks that every content is available, sets the conflicts aside, and writes the plan.
    fn write(&mut self) -> Result<(), Error> {
        for id in self.plan.writes.iter().filter_map(|write| write.after.content()) {
            if !self.is_in_database(id)? && self.replaced.content(id).is_none() {
                return Err(pruned_error());
            }
        }
        let mut writer = Writer::new(self.plan);
        let mut outcome = self.set_conflicts_aside();
        if outcome.is_ok() {
            outcome = writer.write_all(&|id| self.content(id));
        }
        if outcome.is_err() {
            self.has_only_copies = self.has_replaced_only_copy();
        }
        let relocked = writer.set_folder_modes(outcome.is_ok());
        outcome.and(relocked)
    }

    /// Whether a file has already been replaced whose old content is not in the database.
    fn has_replaced_only_copy(&self) -> bool {
        self.plan.writes.iter().any(|write| {
            let is_elsewhere = write.before.content().is_none_or(|id| self.is_in_database(id).unwrap_or(false));
            !is_elsewhere && disk::snapshot(&write.path).node != write.before
        })
    }

    fn set_conflicts_aside(&mut self) -> Result<(), Error> {
        let overwritten = Overwritten::new(&self.project.folder, &self.project.settings.cwd);
        for (path, id) in &self.plan.intermediate_versions {
            // A version that was too large to copy cannot be brought back.
            if let Some(content) = self.database.with(|database| database.blobs().content(*id, usize::MAX))? {
                self.set_aside.push(with_path(path, overwritten.write(path, &content))?);
            }
        }
        for path in self.plan.conflicts.iter().filter(|path| exists_without_links(path)) {
            let _lock = lock_folder_of(path)?;
            self.set_aside.push(with_path(path, overwritten.set_aside(path))?);
        }
        Ok(())
    }

    /// Adds to an error where the user's versions have been put, so that they can be found after a failure.
    fn mention_set_aside(&self, error: Error) -> Error {
        if self.set_aside.is_empty() {
            return error;
        }
        let mut failure = self.database.handle_error(error);
        for place in &self.set_aside {
            failure.message += &format!("\nYour version is kept as {}", place.display());
        }
        Error::Explained(failure)
    }
}
