//! Finds the sources that the index should cover: SQLite files, projects in PostgreSQL and other agents' transcripts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crush_domain::failure::Failure;
use crush_domain::recall::{Credentials, Source};
use crush_domain::secret::Secret;
use crush_domain::settings::{Settings, Storage};
use crush_ports::recall::SearchScope;

use super::opt_out::has_opted_out;
use super::transcripts::{self, Transcripts};
use crate::postgres::PostgresStore;
use crate::projects::known_projects;
use crate::session_source::SessionSource;
use crate::sqlite::database_file;
use crate::sqlite::recall_source::SqliteSource;

/// Knows where the index and its sources are, and which secrets must stay out of it.
pub struct SourceRegistry {
    pub settings: Arc<Settings>,
    /// This folder holds `projects.json`.
    pub global_data_dir: PathBuf,
    /// This folder holds the index.
    pub cache_dir: PathBuf,
    /// These secrets are kept out of the index, as is anything else that looks like a credential.
    pub secrets: Vec<Secret>,
    /// This function finds the secrets of another project, given its folder and its data directory.
    pub secrets_of: fn(&Path, &Path) -> Vec<Secret>,
}

/// The index's own connection to PostgreSQL, which is opened at its first use. It is separate from the workspace's, so
/// that no turn waits behind the index.
pub(super) type LazyPostgres = OnceLock<Result<PostgresStore, Failure>>;

/// The sources that one update covers.
#[derive(Default)]
pub(super) struct SourceList {
    pub sources: Vec<Box<dyn SessionSource>>,
    /// These are the places that count as this project, in a search that is limited to it.
    pub own_places: Vec<String>,
    /// These are the projects whose databases were looked for.
    pub projects: Vec<Project>,
    /// This is true if every known project was looked for. Only then can a source that is not listed be taken as gone.
    pub is_complete: bool,
    pub warnings: Vec<String>,
}

/// A project's folders. Sorting puts a project before those in its subfolders.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Project {
    pub path: PathBuf,
    data_dir: PathBuf,
}

impl SourceRegistry {
    /// Lists the sources within `scope`. One that cannot be reached becomes a warning. This function blocks.
    pub(super) fn find_sources(&self, scope: SearchScope, postgres: &LazyPostgres) -> SourceList {
        let mut list = SourceList::default();
        list.projects.push(Project { path: self.settings.cwd.clone(), data_dir: self.settings.data_dir.clone() });
        if scope == SearchScope::Everywhere {
            self.add_known_projects(&mut list);
        }
        // A project's subfolders share its database, which goes by the name of the outermost folder.
        list.projects.sort();
        self.add_sqlite_sources(&mut list);
        self.add_postgres_sources(&mut list, postgres);
        self.add_transcript_sources(&mut list);
        list
    }

    /// Gathers the secrets of this workspace and of `projects`.
    pub(super) fn credentials(&self, projects: &[Project]) -> Credentials {
        let mut secrets = self.secrets.clone();
        for project in projects {
            secrets.extend((self.secrets_of)(&project.path, &project.data_dir));
        }
        Credentials::new(secrets, &self.settings.own_env())
    }

    fn add_known_projects(&self, list: &mut SourceList) {
        let known = match known_projects(&self.global_data_dir) {
            Ok(known) => known,
            Err(failure) => {
                list.warnings.push(failure.message);
                return;
            }
        };
        for project in known {
            if !has_opted_out(&project.data_dir) {
                list.projects.push(Project { path: project.path, data_dir: project.data_dir });
            }
        }
        list.is_complete = true;
    }

    fn add_sqlite_sources(&self, list: &mut SourceList) {
        if let Some(file) = existing_database(&self.settings.data_dir) {
            list.own_places.push(SqliteSource::key_for(&file));
        }
        let mut seen = HashSet::new();
        for project in &list.projects {
            let Some(file) = existing_database(&project.data_dir) else { continue };
            if seen.insert(file.clone()) {
                list.sources.push(Box::new(SqliteSource::new(file, project.path.clone())));
            }
        }
    }

    fn add_postgres_sources(&self, list: &mut SourceList, postgres: &LazyPostgres) {
        let Storage::Postgres(url) = &self.settings.storage else { return };
        let folders: Vec<_> = list.projects.iter().map(|project| project.path.clone()).collect();
        let found = match postgres.get_or_init(|| PostgresStore::open(url, &self.settings)) {
            Ok(store) => store.recall_sources(&folders),
            Err(failure) => Err(failure.clone()),
        };
        match found {
            Ok(sources) => {
                if let Some(own_project) = sources.first() {
                    list.own_places.push(own_project.key());
                }
                list.sources.extend(sources);
            }
            Err(failure) => list.warnings.push(failure.message),
        }
    }

    fn add_transcript_sources(&self, list: &mut SourceList) {
        for &agent in &self.settings.recall {
            if agent == Source::Crush {
                continue;
            }
            list.own_places.push(transcripts::place(agent, &self.settings.cwd.to_string_lossy()));
            if let Some(git_root) = &self.settings.git_root {
                list.own_places.push(transcripts::place(agent, &git_root.to_string_lossy()));
            }
            if let Some(source) = Transcripts::of(agent, &self.settings.env) {
                list.sources.push(Box::new(source));
            }
        }
    }
}

/// Returns the canonical path of a data directory's database, if it has one.
fn existing_database(data_dir: &Path) -> Option<PathBuf> {
    crush_files::canonical(database_file(data_dir)).ok()
}
