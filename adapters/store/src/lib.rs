//! Session stores and the project list.
//!
//! This crate keeps what it is given. It must never know what a message means, which provider
//! wrote it or who shows it, and none of its rows or SQL leave it.

mod codec;
mod memory;
mod projects;
mod sqlite;

use crush_domain::failure::Failure;
use crush_domain::session::{SessionId, Timestamp};

pub use self::memory::MemoryStore;
pub use self::projects::{KnownProject, known_projects, register_project};
pub use self::sqlite::{DATABASE_FILE, Scanned, SqliteStore, scan};

fn now() -> Timestamp {
    jiff::Timestamp::now().as_second()
}

/// A price that is not a positive number adds nothing, so that it cannot cost a step its commit.
fn billable(cost: f64) -> f64 {
    if cost.is_finite() { cost.max(0.0) } else { 0.0 }
}

fn no_such_session(id: &SessionId) -> Failure {
    Failure::new(format!("session {} no longer exists", id.short())).hint("start a new session")
}

fn session_exists(id: &SessionId) -> Failure {
    Failure::new(format!("session {} already exists", id.short()))
}
