//! Session stores and the project list.
//!
//! This crate keeps what it is given. It must never know what a message means, which provider
//! wrote it or who shows it, and none of its rows or SQL leave it.

mod archive;
mod claim;
mod codec;
mod data_dir;
mod memory;
mod postgres;
mod projects;
mod recall;
mod record;
mod session_source;
mod sqlite;

#[cfg(any(test, fuzzing))]
pub use self::recall::transcripts::fuzz::transcripts as fuzz;

use crush_domain::failure::{Failure, Kind};
use crush_domain::session::{SessionId, Timestamp};

pub use self::archive::{Archive, Copied};
pub use self::data_dir::create_data_dir;
pub use self::memory::MemoryStore;
pub use self::postgres::PostgresStore;
pub use self::projects::{KnownProject, known_projects, register_project};
pub use self::recall::{Library, RecallIndex, announce_recall};
pub use self::sqlite::{DATABASE_FILE, Scanned, SqliteStore, database_file, has_database, scan};

fn now() -> Timestamp {
    jiff::Timestamp::now().as_second()
}

fn count(tokens: u64) -> i64 {
    tokens.try_into().unwrap_or(i64::MAX)
}

fn no_such_session(id: &SessionId) -> Failure {
    Failure::new(format!("session {} no longer exists", id.short())).hint("start a new session").of(Kind::NotFound)
}

fn session_exists(id: &SessionId) -> Failure {
    Failure::new(format!("session {} already exists", id.short()))
}
