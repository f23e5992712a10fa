//! Which shelves there are.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crush_domain::failure::Failure;
use crush_domain::recall::Source;
use crush_domain::secret::Secret;
use crush_domain::settings::{Settings, Storage};
use crush_ports::recall::SearchScope;

use super::transcripts::{self, Transcripts};
use crate::session_source::SessionSource;
use crate::sqlite::recall_source::{self, Database};
use crate::{PostgresStore, database_file, known_projects};

/// Where the index and its sources are.
pub struct Library {
    pub settings: Arc<Settings>,
    /// The folder of `projects.json`.
    pub global_data_dir: PathBuf,
    pub cache_dir: PathBuf,
    /// Kept out of the index, beside whatever looks like a credential.
    pub secrets: Vec<Secret>,
    /// Those of another project, from its folder and its data directory.
    pub secrets_of: fn(&Path, &Path) -> Vec<Secret>,
}

/// Its presence in a data directory tells other projects, which do not load this one's config, to keep out.
const OPT_OUT: &str = "no-recall";

/// Leaves word of whether the project's sessions may be indexed. This blocks.
pub fn announce_recall(settings: &Settings) -> io::Result<()> {
    for marker in opt_out_markers(&settings.data_dir) {
        let exists = marker.symlink_metadata().is_ok();
        if settings.recall.is_empty() && !exists {
            crush_files::create_private_dir(marker.parent().unwrap_or(&marker))?;
            File::create_new(marker)?;
        } else if !settings.recall.is_empty() && exists {
            fs::remove_file(marker)?;
        }
    }
    Ok(())
}

/// The database outlives `git clean` in the git directory, so there is a marker beside it too.
fn opt_out_markers(data_dir: &Path) -> Vec<PathBuf> {
    let folders = [Some(data_dir.to_owned()), crush_files::folder_in_git(data_dir)];
    folders.into_iter().flatten().map(|folder| folder.join(OPT_OUT)).collect()
}

fn has_opted_out(data_dir: &Path) -> bool {
    opt_out_markers(data_dir).iter().any(|marker| marker.exists())
}

#[derive(Default)]
pub(super) struct SourceList {
    pub shelves: Vec<Box<dyn SessionSource>>,
    /// The places that are this project.
    pub here: Vec<String>,
    /// The projects whose sessions may stay in the index when their store is out of reach. `None` unless
    /// every shelf was looked for.
    pub known: Option<Vec<String>>,
    pub warnings: Vec<String>,
    /// Each with its data directory.
    pub projects: Vec<(PathBuf, PathBuf)>,
}

impl Library {
    /// `postgres` is a connection apart from the workspace's, so that no turn waits behind the index.
    pub(super) fn survey(&self, scope: SearchScope, postgres: &OnceLock<Result<PostgresStore, Failure>>) -> SourceList {
        let (mut survey, settings) = (SourceList::default(), &self.settings);
        let mut projects = vec![(settings.cwd.clone(), settings.data_dir.clone())];
        if scope == SearchScope::Everywhere {
            match known_projects(&self.global_data_dir) {
                Ok(known) => {
                    let willing = known.into_iter().filter(|project| !has_opted_out(&project.data_dir));
                    projects.extend(willing.map(|project| (project.path, project.data_dir)));
                    survey.known = Some(projects.iter().map(|(path, _)| path.to_string_lossy().into_owned()).collect());
                }
                Err(failure) => survey.warnings.push(failure.message),
            }
        }
        // A project's subfolders share its database, which goes by the name of the outermost.
        projects.sort();
        let (database, mut seen) =
            (|data_dir: &PathBuf| crush_files::canonical(database_file(data_dir)).ok(), HashSet::new());
        survey.here.extend(database(&settings.data_dir).map(|file| recall_source::key(&file)));
        for (project, data_dir) in &projects {
            let file = database(data_dir).filter(|file| seen.insert(file.clone()));
            survey.shelves.extend(file.map(|file| Box::new(Database { file, project: project.clone() }) as _));
        }
        if let Storage::Postgres(url) = &settings.storage {
            let folders: Vec<_> = projects.iter().map(|(path, _)| path.clone()).collect();
            let store = postgres.get_or_init(|| PostgresStore::open(url, settings)).as_ref().map_err(Failure::clone);
            match store.and_then(|store| store.shelves(&folders)) {
                Ok(shelves) => {
                    survey.here.extend(shelves.first().map(|own| own.key()));
                    survey.shelves.extend(shelves);
                }
                Err(failure) => survey.warnings.push(failure.message),
            }
        }
        for source in settings.recall.iter().copied().filter(|source| *source != Source::Crush) {
            let folders = [Some(&settings.cwd), settings.git_root.as_ref()].into_iter().flatten();
            survey.here.extend(folders.map(|folder| transcripts::place(source, &folder.to_string_lossy())));
            survey.shelves.extend(Transcripts::of(source, &settings.env).map(|shelf| Box::new(shelf) as _));
        }
        SourceList { projects, ..survey }
    }
}
