//! One module for each command. A command takes its parsed flags, calls the engine or an adapter, and prints the result.
//!
//! The commands that only report on a project do not open a workspace, so they create nothing in the project.

pub(crate) mod account;
pub(crate) mod acp;
pub(crate) mod agents;
pub(crate) mod completion;
pub(crate) mod config;
pub(crate) mod dirs;
pub(crate) mod doctor;
pub(crate) mod interactive;
pub(crate) mod licences;
pub(crate) mod logs;
pub(crate) mod man;
pub(crate) mod mcp;
pub(crate) mod models;
pub(crate) mod plugin;
pub(crate) mod projects;
pub(crate) mod recall;
pub(crate) mod run;
pub(crate) mod schema;
pub(crate) mod serve;
pub(crate) mod session;
pub(crate) mod stats;
pub(crate) mod trust;
pub(crate) mod update_providers;
