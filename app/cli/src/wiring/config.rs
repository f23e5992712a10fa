//! Loads the config for the flags of a command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crush_config::{Config, Dirs, Launch, Plugins};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::prompt_files::{PromptFiles, PromptName};
use crush_domain::settings::{Settings, SwitchedOff};
use crush_git::GitDownloader;
use crush_llm::StoredCatalog;
use crush_ports::desktop::Desktop;
use crush_process::Shell;

use crate::args::{GlobalArgs, PermissionArgs};
use crate::logging::{self, Sink};
use crate::platform;

/// Gathers what loading the config needs, for a command that takes no permission flags.
pub(crate) fn launch(global: &GlobalArgs) -> Result<Launch, Failure> {
    Ok(Launch {
        cwd: working_directory(global)?,
        env: platform::environment(),
        system_file: platform::SYSTEM_CONFIG.map(PathBuf::from),
        shell: embedded_shell(),
        data_dir: global.data_dir.clone(),
        storage: global.storage.clone(),
        debug: global.debug,
        read_switched_off: Some(switched_off),
        ..Launch::default()
    })
}

/// A new project has no database yet. One that cannot be read is reported when the sessions are opened.
fn switched_off(data_dir: &Path) -> SwitchedOff {
    crush_store::switched_off(data_dir).unwrap_or_default()
}

/// Reads the files that `--prompt NAME=PATH` names. Their paths start at the folder in which Crush was started.
pub(crate) fn prompt_files(flags: &[String]) -> Result<PromptFiles, Failure> {
    let mut files = PromptFiles::new();
    for (name, path) in flags.iter().filter_map(|flag| PromptName::split_flag(flag)) {
        files.insert(name, crush_config::read_prompt_file(name, path)?);
    }
    Ok(files)
}

/// Gathers what loading the config needs, for a command that runs the agent.
pub(crate) fn launch_with(global: &GlobalArgs, permissions: &PermissionArgs) -> Result<Launch, Failure> {
    Ok(Launch {
        allow: permissions.allow.clone(),
        deny: permissions.deny.clone(),
        sandbox: permissions.wants_sandbox(),
        ..launch(global)?
    })
}

/// The folder to work in, as an absolute path with its links resolved.
pub(super) fn working_directory(global: &GlobalArgs) -> Result<PathBuf, Failure> {
    let folder = global.folder();
    let error = match crush_files::canonical(folder) {
        Ok(cwd) if cwd.is_dir() => return Ok(cwd),
        Ok(_) => io::Error::from(io::ErrorKind::NotADirectory),
        Err(error) => error,
    };
    Err(Failure::new(format!("failed to change directory: {}: {error}", folder.display())))
}

/// The shell that is built into this binary, and runs in a second copy of it.
pub(super) fn embedded_shell() -> Shell {
    Shell { program: std::env::current_exe().ok() }
}

/// Finds the environment and the user's folders without looking at the project, which may be on another machine.
pub(crate) fn user_environment() -> Result<(Environment, Dirs), Failure> {
    let cwd = std::env::current_dir().unwrap_or_default();
    let launch = Launch { cwd, env: platform::environment(), ..Launch::default() };
    let dirs = Dirs::find(&launch)?;
    Ok((launch.env, dirs))
}

pub(crate) async fn load_from(launch: Launch) -> Result<Config, Failure> {
    let state_dir = Dirs::find(&launch)?.data;
    crush_files::track_drafts(&state_dir.join("crush-rs/temporary-files"));
    let catalog = StoredCatalog::new(&state_dir, &launch.env);
    let logins = catalog.logins();
    Config::load(launch, Arc::new(catalog), logins).await
}

/// Loads the config. Project files that are not trusted yet are left out.
pub(crate) async fn load(global: &GlobalArgs) -> Result<Config, Failure> {
    load_from(launch(global)?).await
}

/// Loads the config, and fails if a project file is not trusted yet.
pub(crate) async fn load_trusted(global: &GlobalArgs) -> Result<Config, Failure> {
    let config = load(global).await?;
    require_trust(&config)?;
    Ok(config)
}

/// Loads only the user's and the system's config, for when the project's cannot be used.
pub(crate) async fn load_without_project(global: &GlobalArgs) -> Result<Config, Failure> {
    load_from(Launch { skips_project_config: true, ..launch(global)? }).await
}

/// Fails if a config file of the project waits for trust. It is for commands that cannot ask the user.
pub(crate) fn require_trust(config: &Config) -> Result<(), Failure> {
    match config.trust_store().untrusted_config() {
        Some(request) => Err(Failure::from(&request)),
        None => Ok(()),
    }
}

/// Opens the plugins of the user and of the project, without loading the config.
pub(crate) fn plugins(global: &GlobalArgs) -> Result<Plugins, Failure> {
    let launch = launch(global)?;
    let downloader = GitDownloader::new(launch.env.clone());
    Plugins::new(launch, Arc::new(downloader))
}

/// Builds the clipboard, browser, editor and the like for a project on this machine.
pub(crate) fn desktop(config: &Config) -> Desktop {
    let settings = config.settings();
    crush_desktop::local(&settings.env, &config.dirs().data, &settings.cwd)
}

/// The file that holds the project's log.
pub(crate) fn log_file(settings: &Settings) -> PathBuf {
    settings.data_dir.join("logs/crush.log")
}

/// Starts to log to the project's [`log_file`].
pub(crate) fn start_project_log(config: &Config) {
    let settings = config.settings();
    logging::start(Sink::File(log_file(&settings)), settings.debug);
}
