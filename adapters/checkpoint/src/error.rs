//! The crate's internal error type. `SharedDatabase::handle_error` turns it into a message for the user.

use std::io;
use std::path::Path;

use crush_domain::failure::Failure;

/// Why an operation on the checkpoints failed.
#[derive(Debug)]
pub(crate) enum Error {
    /// The message of SQLite or of the system. It is kept as text because Diesel passes on no result code.
    Database(String),
    /// The workspace has more entries than a scan may follow.
    TooLarge,
    Cancelled,
    /// A failure that already has its message for the user.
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

    /// Whether the error shows that the database file is corrupt.
    pub(crate) fn is_corruption(&self) -> bool {
        matches!(self, Self::Database(message) if message.contains("not a database") || message.contains("malformed"))
    }
}
