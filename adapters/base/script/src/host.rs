//! The interface between a hosted script, such as a crushrc, and its host, which is the code that runs it.

use std::fmt;
use std::path::{Path, PathBuf};

/// The start of each line of stderr that reports a problem which did not stop the script.
pub const PROBLEM_MARK: &str = "script problem: ";

/// The code that runs a script. It adds builtins of its own, and reads the script's files for it.
pub trait Host: Send + Sync {
    /// Reads a file that the script sources.
    fn read(&self, path: &Path) -> Result<String, String>;
    /// Runs one of the host's builtins, whose name is the first word, and returns what it prints.
    fn call(&self, at: &Location, words: &[String]) -> String;
    /// Takes note of a variable that the script has exported, or whose exported value it has changed.
    fn export(&self, at: &Location, name: &str, value: &str);
    /// Ends the process because of an error in the script.
    fn fail(&self, at: &Location, cause: &str) -> !;
}

/// A line of a script.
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
