//! Which databases a report covers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_store::DATABASE_FILE;

use crate::console;

/// Version control, dependencies, build output and caches.
const SKIPPED: &str = ".git .hg .svn .jj .bzr node_modules vendor bower_components Pods .venv venv site-packages \
    .cargo .rustup .npm .pnpm-store .yarn .gradle .m2 .terraform target build dist .next .nuxt .cache __pycache__ \
    .tox .mypy_cache .pytest_cache .Trash";

pub(super) struct Source {
    pub project: PathBuf,
    pub data_dir: PathBuf,
}

pub(super) enum Scope {
    One(Source),
    Known { global_data_dir: PathBuf },
    Below(PathBuf),
}

impl Scope {
    /// Those that have a database, each database once.
    pub(super) fn sources(self) -> Result<Vec<Source>, Failure> {
        let (mut sources, hint) = match self {
            Self::One(source) => (vec![source], None),
            Self::Known { global_data_dir } => {
                let known = crush_store::known_projects(&global_data_dir)?.into_iter();
                let sources = known.map(|known| Source { project: known.path, data_dir: known.data_dir });
                (sources.collect(), Some("`crush stats --crawl-dir DIR` searches a folder for them".to_owned()))
            }
            Self::Below(top) => {
                (crawl(&top)?, Some(format!("there is no .crush/{DATABASE_FILE} below {}", top.display())))
            }
        };
        // A project's subfolders share its database, which then goes by the name of the outermost.
        sources.sort_by(|a, b| a.project.cmp(&b.project));
        let mut seen = HashSet::new();
        sources.retain(|source| {
            let file = crush_store::database_file(&source.data_dir);
            // One that cannot be reached stays, to be warned of.
            let is_there = file.metadata().map_or_else(|error| !is_missing(&error), |found| found.is_file());
            is_there && seen.insert(crush_files::canonical(&file).unwrap_or(file))
        });
        match hint {
            Some(hint) if sources.is_empty() => Err(Failure::new("no data available: no projects found").hint(hint)),
            _ => Ok(sources),
        }
    }
}

fn is_missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory)
}

/// Ignore files do not apply, since they hide `.crush` itself. Links to folders are not followed.
fn crawl(top: &Path) -> Result<Vec<Source>, Failure> {
    let readable = top.read_dir().and_then(|_| crush_files::canonical(top));
    let top = readable.map_err(|error| Failure::new(format!("cannot read {}: {error}", top.display())))?;
    let skipped: HashSet<_> = SKIPPED.split(' ').map(std::ffi::OsStr::new).collect();
    let (mut folders, mut sources) = (vec![top], Vec::new());
    while let Some(folder) = folders.pop() {
        let entries = folder.read_dir();
        let entries = entries.inspect_err(|error| console::note(&format!("warn: {}: {error}", folder.display())));
        for entry in entries.into_iter().flatten().map_while(Result::ok) {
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
