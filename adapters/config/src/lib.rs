//! Loads a workspace's settings from config files, decides which of a project's files are trusted, and saves the
//! user's choices. It also finds context files, skills, sub-agents and custom commands.
//!
//! Start at [`Config`], which hands out the implementations in `ports`. They share the `current` configuration, which
//! `load` builds from the `layers` of config.
//!
//! This crate reads only the environment that it is handed, and never changes the process's own.
//! Nothing from a project runs, or takes effect beyond what is harmless, before it is trusted.

mod config;
mod context;
mod context_windows;
mod crushrc;
mod current;
mod dirs;
mod dotenv;
mod editing;
mod expand;
mod extensions;
mod file;
mod front_matter;
mod hooks;
mod import_offer;
mod json;
mod known_secrets;
mod launch;
mod layers;
mod load;
mod mask;
mod merged;
mod plugins;
mod ports;
mod providers;
mod schema;
mod session_models;
mod sources;
mod state;
#[cfg(test)]
mod tests;
mod tokens;
mod trust;
mod warnings;
mod watched;

pub use self::config::Config;
pub use self::crushrc::{CRUSHRC_ROLE, crushrc_main};
pub use self::dirs::Dirs;
#[cfg(any(test, fuzzing))]
pub use self::front_matter::fuzz::front_matter as fuzz;
pub use self::launch::{Launch, switch};
pub use self::load::read_prompt_file;
pub use self::merged::Setting;
pub use self::plugins::{ListedPlugin, PluginName, Plugins, Proposal};
pub use self::ports::{
    ConfiguredServers, Credentials, DiskContextFiles, DiskExtensions, ModelLists, ProjectTrust, SettingsFiles,
};
pub use self::schema::json_schema;
