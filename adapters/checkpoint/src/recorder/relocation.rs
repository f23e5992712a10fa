//! Finds a session's checkpoints after its project has been renamed, moved or copied.
//!
//! Nothing in the project identifies its database, because `git clean` would remove it. A session's id is unique, so
//! its steps are looked for in the other databases and brought over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_domain::project::checkpoint::Step;
use crush_domain::session::SessionId;
use crush_domain::settings::Storage;
use parking_lot::Mutex;

use crate::database::{self, Database, SharedDatabase};
use crate::error::Error;
use crate::project::{Project, database_name};

/// Imports a session's steps from the database that its project had under a former path.
pub(super) struct Relocator {
    project: Arc<Project>,
    database: Arc<SharedDatabase>,
    /// The sessions that have been looked for in the databases of other projects.
    searched: Mutex<Vec<SessionId>>,
}

impl Relocator {
    pub(super) fn new(project: Arc<Project>, database: Arc<SharedDatabase>) -> Self {
        Self { project, database, searched: Mutex::default() }
    }

    /// Imports the session's steps from other databases. Each session is looked for once in a process.
    pub(super) fn import_relocated(&self, session: &SessionId) -> Result<(), Error> {
        let Some(own_file) = self.database.file() else { return Ok(()) };
        if self.searched.lock().contains(session) {
            return Ok(());
        }
        for file in database::other_database_files(own_file) {
            // A database that cannot be read is its own project's concern.
            if database::has_session(&file, session).unwrap_or(false) {
                self.import_from(&file, session)?;
            }
        }
        self.searched.lock().push(session.clone());
        Ok(())
    }

    /// Copies the session's steps from the database in `file`, and deletes them there unless the project was copied.
    fn import_from(&self, file: &Path, session: &SessionId) -> Result<(), Error> {
        let cwd = &self.project.settings.cwd;
        let mut other = Database::open(Some(file), self.project.retention())?;
        let Some(former) = self.project_of(file, &other.changes().paths_of(session)?) else { return Ok(()) };
        let Some(project) = self.present_name_of(&former) else { return Ok(()) };
        let is_copy = project != former && former.exists();
        // Two checkouts can share a server's sessions, but a session in a project's own database came with its files.
        if is_copy && self.project.settings.storage != Storage::Sqlite {
            return Ok(());
        }
        let mut steps = other.steps().of_session(session, cwd)?;
        self.database.transaction(|database| {
            let key = |step: &Step| (step.id.reply.clone(), step.id.call.clone(), step.is_job());
            let present: HashSet<_> = database.steps().of_session(session, cwd)?.iter().map(key).collect();
            for step in steps.iter_mut().filter(|step| !present.contains(&key(step))) {
                step.relocate(&former, project);
                copy_contents(step, &mut other, database)?;
                database.steps().adopt(step, cwd)?;
            }
            Ok(())
        })?;
        if !is_copy {
            other.transaction(|other| {
                other.pruner().disown(session)?;
                other.pruner().forget_unowned()
            })?;
        }
        Ok(())
    }

    /// Returns the folder above one of `paths` whose data directory gave the database in `file` its name.
    fn project_of(&self, file: &Path, paths: &[PathBuf]) -> Option<PathBuf> {
        let name = file.file_stem()?.to_str()?;
        let data_dir_names = [self.project.data_dir.file_name()?, self.project.database_key.file_name()?];
        let has_named_it =
            |folder: &&Path| data_dir_names.iter().any(|data_dir| database_name(&folder.join(data_dir)) == name);
        paths.iter().flat_map(|path| path.ancestors()).find(has_named_it).map(Path::to_owned)
    }

    /// Returns the folder of this project that `former` has become: the one with the data directory, or the checkout's
    /// top.
    fn present_name_of<'a>(&'a self, former: &'a Path) -> Option<&'a Path> {
        let folder = self.project.data_dir.parent()?;
        let top = self.project.database_key.parent()?;
        if folder.starts_with(former) {
            // Nothing has moved, but a repository has been made or removed around the folder.
            Some(former)
        } else if former.ends_with(folder.strip_prefix(top).ok()?) {
            Some(folder)
        } else {
            Some(top)
        }
    }
}

fn copy_contents(step: &Step, from: &mut Database, to: &mut Database) -> Result<(), Error> {
    for id in step.changes.iter().flat_map(|change| [change.before.content(), change.after.content()]).flatten() {
        if let Some(content) = from.blobs().content(id, usize::MAX)? {
            to.blobs().add_content(id, &content)?;
        }
    }
    Ok(())
}
