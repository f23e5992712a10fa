//! What the program was started with: its folder, its environment and its flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::settings::SwitchedOff;
use crush_domain::tool::integration::Transport;

/// This variable moves the project's data directory, unless `--data-dir` does.
pub(crate) const DATA_DIR_VARIABLE: &str = "CRUSH_DATA_DIR";

/// Everything besides files that decides a workspace's settings. A flag outranks the config files.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// The workspace. The path is absolute, and its links are resolved.
    pub cwd: PathBuf,
    pub env: Environment,
    /// The machine-wide config file, if this system has a place for one.
    pub system_file: Option<PathBuf>,
    /// The shell that runs a crushrc and the commands in config values.
    pub shell: crush_process::Shell,
    pub data_dir: Option<PathBuf>,
    pub storage: Option<String>,
    pub debug: bool,
    /// The rules given with `--allow`.
    pub allow: Vec<String>,
    /// The rules given with `--deny`.
    pub deny: Vec<String>,
    /// Turns the sandbox on or off. With `None`, the config decides.
    pub sandbox: Option<bool>,
    /// Leaves out the project's config files. Loading then fails if one of them says how sessions are kept.
    pub skips_project_config: bool,
    /// Reads what the user has turned off in Crush 1.0 from the database in a data directory.
    pub read_switched_off: Option<fn(&Path) -> SwitchedOff>,
    /// The MCP servers that an editor passes in. Their values are taken literally, not expanded.
    pub mcp_servers: BTreeMap<String, Transport>,
}

/// Reads an environment variable as on or off. It is `None` if the variable is not set at all.
pub fn switch(env: &Environment, name: &str) -> Option<bool> {
    let value = env.get(name)?;
    Some(["1", "t", "true"].iter().any(|on| value.eq_ignore_ascii_case(on)))
}
