//! Settings, trust and context files on disk.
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
mod hooks;
mod json;
mod known_secrets;
mod layers;
mod load;
mod mask;
mod merged;
mod options;
mod ports;
mod preferences;
mod providers;
mod record;
mod sandbox;
mod schema;
mod scripts;
mod secret_places;
mod servers;
mod state;
#[cfg(test)]
mod tests;
mod tokens;
mod trust;
mod watched;

#[cfg(any(test, fuzzing))]
pub use self::extensions::front_matter::fuzz::front_matter as fuzz;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::environment::Environment;
use crush_domain::settings::integration::Transport;

pub use self::config::Config;
pub use self::crushrc::{CRUSHRC_ROLE, crushrc_main};
pub use self::dirs::Dirs;
pub use self::merged::Setting;
pub use self::ports::{
    ConfiguredServers, Credentials, DiskContextFiles, DiskExtensions, ModelLists, ProjectTrust, SettingsFiles,
};
pub use self::schema::json_schema;

/// How the program was started.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    pub env: Environment,
    /// The machine-wide config file, if there is a place for one.
    pub system_file: Option<PathBuf>,
    pub shell: crush_process::Shell,
    pub data_dir: Option<PathBuf>,
    pub storage: Option<String>,
    pub debug: bool,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// Outranks the config.
    pub sandbox: Option<bool>,
    /// Leaves out the project's config files. Loading then fails if one of them says how sessions are kept.
    pub skips_project_config: bool,
    /// An editor's, whose values are taken literally.
    pub mcp_servers: BTreeMap<String, Transport>,
}

/// A switch in the environment. `None` if it is not set at all.
pub fn switch(env: &Environment, name: &str) -> Option<bool> {
    env.get(name).map(|value| ["1", "t", "true"].iter().any(|on| value.eq_ignore_ascii_case(on)))
}
