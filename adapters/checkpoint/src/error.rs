//! What can go wrong, before it is put into words.

use std::io;
use std::path::Path;

use crush_domain::failure::Failure;

#[derive(Debug)]
pub(crate) enum Error {
    /// The words of SQLite or of the system, since Diesel passes on no result code.
    Database(String),
    TooLarge,
    Cancelled,
    Explained(Failure),
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl Error {
    pub(crate) fn restoring(path: &Path, error: &io::Error) -> Self {
        let hint = "fix that and run it again, which goes on from here";
        Self::Explained(Failure::new(format!("cannot restore {}: {error}", path.display())).hint(hint))
    }

    pub(crate) fn is_damage(&self) -> bool {
        matches!(self, Self::Database(words) if words.contains("not a database") || words.contains("malformed"))
    }
}
