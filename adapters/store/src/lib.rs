//! Session stores, the project list and the records of agents.
//!
//! There are three stores: `sqlite`, `postgres` and `memory`. `archive` copies sessions from one database to another,
//! and `recall` keeps a full-text index of them all.
//!
//! This crate keeps what it is given. It must never know what a message means, which provider wrote it or who shows
//! it, and none of its rows or SQL leave it.

mod agents;
mod archive;
mod claim;
mod codec;
mod data_dir;
mod failures;
mod file_history;
mod memory;
mod postgres;
mod projects;
mod read_paths;
mod recall;
mod record;
mod requests;
mod session_source;
mod sqlite;
mod values;

pub use self::agents::AgentFiles;
pub use self::archive::{Archive, CopyOutcome};
pub use self::data_dir::create_data_dir;
pub use self::memory::MemoryStore;
pub use self::postgres::PostgresStore;
pub use self::projects::{KnownProject, known_projects, register_project};
#[cfg(any(test, fuzzing))]
pub use self::recall::transcripts::fuzz::transcripts as fuzz;
pub use self::recall::{RecallIndex, SourceRegistry, update_recall_opt_out};
pub use self::sqlite::{DATABASE_FILE, ScannedRow, SqliteStore, database_file, has_database, scan, switched_off};
