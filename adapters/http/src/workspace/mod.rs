//! The workspaces that the server keeps open for its clients.
//!
//! The [`Registry`] opens and closes them. Each is a [`HostedWorkspace`], which is made of components that own their
//! state: a handle on the engine, the clients' claims, the broadcaster of events, and the queue of runs.

mod broadcast;
mod claims;
mod client_connection;
pub(crate) mod differences;
mod engine;
mod hosted;
mod lifetimes;
mod registry;
mod runs;

pub(crate) use self::client_connection::{ClientConnection, send_frames};
pub(crate) use self::engine::EngineHandle;
pub(crate) use self::hosted::HostedWorkspace;
pub use self::lifetimes::{Lifetimes, Role};
pub(crate) use self::registry::{JoinResult, Registry};
