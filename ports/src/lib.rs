//! The traits that the engine drives, and the protocol that drives the engine.
//!
//! This crate knows the domain and nothing else of ours. No vendor type appears in it.

pub mod catalog;
pub mod checkpoints;
pub mod clock;
pub mod code;
pub mod config;
pub mod desktop;
pub mod extensions;
pub mod files;
pub mod hooks;
pub mod hosting;
pub mod jobs;
pub mod login;
pub mod mcp;
pub mod model;
pub mod protocol;
pub mod recall;
pub mod rest_api;
pub mod servers;
pub mod store;
pub mod tool;
mod tool_schema;
pub mod worktrees;
