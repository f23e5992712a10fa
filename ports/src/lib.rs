//! The boundaries of the engine. A port is a trait that the engine calls and an adapter implements. The [`protocol`]
//! goes the other way: it is how a front end drives the engine.
//!
//! This crate depends on the domain and on no other crate of ours. No vendor's type appears in it.

pub mod agents;
pub mod catalog;
pub mod checkpoints;
pub mod clock;
pub mod code;
pub mod config;
pub mod desktop;
pub mod extensions;
pub mod files;
pub mod git;
pub mod hooks;
pub mod hosting;
pub mod jobs;
pub mod login;
pub mod mcp;
pub mod model;
pub mod output;
pub mod protocol;
pub mod recall;
pub mod repositories;
pub mod rest_api;
pub mod servers;
pub mod store;
pub mod tool;
mod tool_schema;
pub mod worktrees;
