//! Finds the projects whose databases a report covers.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;

/// A crawl does not enter these folders, which hold version control, dependencies, build output and caches.
const SKIPPED_FOLDERS: &str = ".git .hg .svn .jj .bzr node_modules vendor bower_components Pods .venv venv \
    site-packages .cargo .rustup .npm .pnpm-store .yarn .gradle .m2 .terraform target build dist .next .nuxt .cache \
    __pycache__ .tox .mypy_cache .pytest_cache .Trash";

/// A project, and the folder that may hold its database.
pub struct Source {
    pub project: PathBuf,
    pub data_dir: PathBuf,
}

/// Finds every project below `top` that has a `.crush` folder. A folder that cannot be read is passed to `warn`.
///
/// Ignore files do not apply, since they hide `.crush` itself. Links to folders are not followed.
pub fn crawl(top: &Path, warn: impl Fn(String)) -> Result<Vec<Source>, Failure> {
    let unreadable = |error: io::Error| Failure::new(format!("cannot read {}: {error}", top.display()));
    top.read_dir().map_err(unreadable)?;
    let mut folders = vec![crush_files::canonical(top).map_err(unreadable)?];
    let skipped: HashSet<_> = SKIPPED_FOLDERS.split(' ').map(OsStr::new).collect();
    let mut sources = Vec::new();
    while let Some(folder) = folders.pop() {
        let entries = match folder.read_dir() {
            Ok(entries) => entries,
            Err(error) => {
                warn(format!("{}: {error}", folder.display()));
                continue;
            }
        };
        for entry in entries.map_while(Result::ok) {
            let name = entry.file_name();
            if name == ".crush" {
                sources.push(Source { project: folder.clone(), data_dir: entry.path() });
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) && !skipped.contains(name.as_os_str()) {
                folders.push(entry.path());
            }
        }
    }
    Ok(sources)
}

/// Keeps one source for each database that exists. `database_in` returns the database file of a data directory.
pub fn with_distinct_databases(mut sources: Vec<Source>, database_in: impl Fn(&Path) -> PathBuf) -> Vec<Source> {
    // A project's subfolders share its database. Sorting lets the outermost folder give it its name.
    sources.sort_by(|left, right| left.project.cmp(&right.project));
    let mut seen = HashSet::new();
    let mut distinct = Vec::new();
    for source in sources {
        let file = database_in(&source.data_dir);
        if is_missing(&file) {
            continue;
        }
        let is_new = seen.insert(crush_files::canonical(&file).unwrap_or(file));
        if is_new {
            distinct.push(source);
        }
    }
    distinct
}

/// A file that cannot be reached does not count as missing, so that reading it later warns the user.
fn is_missing(file: &Path) -> bool {
    match file.metadata() {
        Ok(metadata) => !metadata.is_file(),
        Err(error) => matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory),
    }
}
