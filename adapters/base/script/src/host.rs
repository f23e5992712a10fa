//! What a hosted script and its host know of each other.

use std::fmt;
use std::path::{Path, PathBuf};

/// Starts each line of stderr that reports a problem which did not stop the script.
pub const PROBLEM_MARK: &str = "script problem: ";

/// What a script is run for.
pub trait Host: Send + Sync {
    /// The text of a file that the script sources.
    fn read(&self, path: &Path) -> Result<String, String>;
    /// Runs one of the host's builtins, whose name is the first word, and returns what it prints.
    fn call(&self, at: &Location, words: &[String]) -> String;
    /// Ends the process for a fault in the script.
    fn fail(&self, at: &Location, cause: &str) -> !;
}

#[derive(Debug, Clone)]
pub struct Location {
    pub file: PathBuf,
    pub line: usize,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}
