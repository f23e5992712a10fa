//! Builds the adapters from the flags and the config, and joins them to the engine.
//!
//! A front end gets its workspace from [`WorkspaceHandle`], whether that runs in this process or in a server. A server
//! or an editor opens workspaces through [`WorkspaceHost`], and the interface opens further ones through [`AgentHub`].

pub(crate) mod agents;
pub(crate) mod config;
mod data_dir_lock;
mod handle;
mod host;
mod hub;
pub(crate) mod live_check;
mod local;
mod own;
mod race;
pub(crate) mod resume;
pub(crate) mod server;
mod services;
pub(crate) mod storage;
pub(crate) mod worktree;

pub(crate) use self::handle::{ClientRequest, WorkspaceHandle};
pub(crate) use self::host::WorkspaceHost;
pub(crate) use self::hub::AgentHub;
