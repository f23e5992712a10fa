//! The use cases: a workspace, its sessions and the agent loop.
//!
//! The engine knows the domain and the ports. It never names an adapter, and does no I/O of its own.
//!
//! It is made of components, each of which owns its state and is given only what it uses. [`Workspace`] builds them.
//! Start with `turn/runner.rs`, which holds the loop of a turn.

mod accounts;
mod attachments;
mod background;
mod client;
mod config_changes;
mod connection;
mod custom_commands;
mod event_bus;
mod hooks;
mod live_check;
mod model_switcher;
mod models;
mod prompt_intake;
mod publisher;
mod race;
mod rest_api;
mod rewinder;
mod services;
mod session;
mod session_queries;
mod status;
mod tasks;
#[cfg(test)]
mod test_support;
mod tools;
mod turn;
mod workspace;

pub use self::live_check::{LiveCheck, LiveReport};
pub use self::race::{Contestant, EntryWorkspace, RunningRace};
pub use self::services::{OpenWorktree, Services, WorktreeOpener};
pub use self::session::stored::StoredSessions;
pub use self::session::timeline::{Applier, ApplyPlan, Timeline, UndoPlan};
pub use self::workspace::{Author, Workspace};

/// Returns a new random id for a session, a message or a request.
fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
