//! The locks, checks and errors that all stages of a restore share.

use std::fs;
use std::io;
use std::path::Path;

use crush_domain::failure::{Failure, Kind};

use crate::error::Error;

/// Keeps our file tools, in all processes, from writing beside `path`.
pub(super) fn lock_folder_of(path: &Path) -> Result<Option<fs::File>, Error> {
    with_path(path, crush_files::lock_folder(path.parent().unwrap_or(path)))
}

/// Turns an I/O error into one that names the path that could not be restored.
pub(super) fn with_path<T>(path: &Path, outcome: io::Result<T>) -> Result<T, Error> {
    outcome.map_err(|error| Error::restoring(path, &error))
}

pub(super) fn pruned_error() -> Error {
    Error::Explained(Failure::new("the checkpoint has just been pruned").hint("try again to see what is left of it"))
}

pub(super) fn concurrent_change_error(path: &Path) -> Error {
    let failure = Failure::new(format!("stopped at {}, which another program has just changed", path.display()));
    Error::Explained(failure.hint("run it again to see what is left to do").of(Kind::Conflict))
}

/// Whether something exists at `path`, with no link among the folders that lead to it.
pub(super) fn exists_without_links(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
        && path.parent().is_some_and(|folder| crush_files::canonical(folder).is_ok_and(|real| real == folder))
}
