//! Creates a project's data directory, which is `.crush` by default.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Everything in the data directory is private to this machine, except what a team writes for the agent.
const GITIGNORE: &str = "*\n!/agents/\n!/agents/**\n!/commands/\n!/commands/**\n!/skills/\n!/skills/**\n";

/// Creates the directory and its `.gitignore`, if they are missing.
pub fn create_data_dir(data_dir: &Path, workspace: &Path) -> io::Result<()> {
    crush_files::create_private_dir(data_dir)?;
    // A `.gitignore` above the workspace would hide the user's own files from git.
    if workspace.starts_with(crush_files::canonical(data_dir)?) {
        return Ok(());
    }
    match File::create_new(data_dir.join(".gitignore")) {
        Ok(mut file) => file.write_all(GITIGNORE.as_bytes()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}
