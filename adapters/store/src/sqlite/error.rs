//! Classifies the errors of a database, and tells the user what to do about each kind.

use std::path::Path;

use crush_domain::failure::Failure;
use diesel::dsl::sql;
use diesel::sql_types::Text;
use diesel::{RunQueryDsl, SqliteConnection};

/// SQLite's message holds one of these if the file is damaged.
const DAMAGE_WORDS: [&str; 4] = ["malformed", "not a database", "unsupported file format", "corrupt"];
/// SQLite's message holds one of these if the disk or the system failed it.
const DISK_FAULT_WORDS: [&str; 8] = [
    "locking protocol",
    "readonly",
    "unable to open",
    "Unable to open",
    "is full",
    "I/O error",
    "permission denied",
    "out of memory",
];

/// Why work on a database failed.
#[derive(Debug)]
pub(super) enum Error {
    /// This is SQLite's own message. Diesel passes on no result code, so errors are told apart by their words.
    Sqlite(String),
    Io(std::io::Error),
    /// The failure is already in words for the user.
    Explained(Failure),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Explained(failure)
    }
}

impl From<diesel::ConnectionError> for Error {
    fn from(error: diesel::ConnectionError) -> Self {
        Self::Sqlite(error.to_string())
    }
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self::Sqlite(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl Error {
    fn mentions(&self, words: &str) -> bool {
        matches!(self, Self::Sqlite(message) if message.contains(words))
    }

    /// Tells whether another connection holds a lock that we need.
    pub(super) fn is_busy(&self) -> bool {
        self.mentions("is locked")
    }

    pub(super) fn is_disk_fault(&self) -> bool {
        matches!(self, Self::Io(_)) || DISK_FAULT_WORDS.iter().any(|words| self.mentions(words))
    }

    fn is_damage(&self) -> bool {
        DAMAGE_WORDS.iter().any(|words| self.mentions(words))
    }

    /// Adds to an error of unknown cause that the file is corrupt, if SQLite finds it so. Damage can show as any error.
    pub(super) fn diagnose(self, db: &mut SqliteConnection) -> Self {
        let Self::Sqlite(cause) = &self else { return self };
        if self.is_busy() || self.is_disk_fault() || self.is_damage() {
            return self;
        }
        let is_damaged = match check_integrity(db) {
            Ok(verdict) => verdict != "ok",
            Err(error) => {
                // The check itself cannot run on tables that need a module or a collation that we lack.
                let error = Self::from(error);
                !error.is_busy() && !error.is_disk_fault() && !error.mentions("no such")
            }
        };
        if is_damaged { Self::Sqlite(format!("{cause}, and the file is corrupt")) } else { self }
    }

    /// Builds the failure "cannot `verb` `file`", with a hint that fits the kind of error.
    pub(super) fn explain(self, verb: &str, file: &Path) -> Failure {
        let hint = if self.is_damage() {
            "the file seems damaged and has been left as it is; move it aside to start afresh, or pass --storage memory"
        } else if self.is_busy() {
            "another program is holding it; close that program and try again"
        } else if self.is_disk_fault() {
            "check the folder's permissions and free space, or pass --storage memory"
        } else {
            "another program, such as a later Crush, may have changed its tables; keep the file, and update \
             crush-rs or pass another --data-dir"
        };
        let cause = match self {
            Self::Sqlite(cause) => cause,
            Self::Io(cause) => cause.to_string(),
            Self::Explained(failure) => return failure,
        };
        Failure::new(format!("cannot {verb} {}: {cause}", file.display())).hint(hint)
    }
}

/// Returns the first problem that SQLite finds in the file, or `ok`.
pub(super) fn check_integrity(db: &mut SqliteConnection) -> diesel::QueryResult<String> {
    diesel::select(sql::<Text>("* FROM pragma_integrity_check LIMIT 1")).get_result(db)
}
