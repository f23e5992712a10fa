//! Reads the whole text of a skill, a sub-agent definition or a custom command.

use std::path::Path;

use crush_domain::failure::Failure;

use crate::file;

const MAX_BYTES: u64 = 1 << 20;

/// Reads a file that a search has found earlier. It is an error if the file is too large for a prompt, or is gone.
pub(crate) fn read_whole(path: &Path) -> Result<String, Failure> {
    if file::is_larger_than(path, MAX_BYTES) {
        let problem = format!("{} is over {} MiB", path.display(), MAX_BYTES >> 20);
        return Err(Failure::new(problem).hint("move the details to files that it names"));
    }
    file::read(path)?.ok_or_else(|| Failure::new(format!("{} is gone", path.display())).hint("put it back"))
}
