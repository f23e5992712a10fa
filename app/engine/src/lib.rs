//! The use cases: a workspace, its sessions and the agent loop.
//!
//! The engine knows the domain and the ports. It never names an adapter, and does no I/O of its own.

mod accounts;
mod agent;
mod connection;
mod delegation;
mod errands;
mod extensions;
mod hooks;
mod hub;
mod info;
mod inspection;
mod live;
mod mentions;
mod models;
mod patron;
mod prompts;
mod question;
mod recall;
mod rest_api;
mod rewinding;
mod sessions;
mod timeline;
mod todos;
mod tool_search;
mod toolbox;
mod upkeep;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::timeline::{Proposal, Timeline};
pub use self::workspace::{Ports, Workspace};

/// A panic in one turn must not take the workspace with it, so a poisoned lock is still used.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
