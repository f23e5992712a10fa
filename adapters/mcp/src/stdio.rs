//! Builds the command that starts a server on this machine, which then talks over its stdin and stdout.

use std::path::{Path, PathBuf};

use crush_domain::permission::launcher;
use crush_domain::settings::Settings;
use crush_domain::tool::integration::Program;
use tokio::process::Command;

use crate::config::ServerConfig;
use crate::error::McpError;

/// Returns the server's command, with its program, arguments and variables expanded.
pub(crate) async fn command(config: &ServerConfig, program: &Program) -> Result<Command, McpError> {
    let settings = config.setup.settings();
    let name = config.expand("command", &program.command).await?;
    let cwd = working_dir(config, &settings).await?;
    let mut command = crush_process::command_for(&name, settings.env.path("PATH").as_deref(), &cwd);
    command.env_clear().envs(settings.server_env().iter());

    let mut words = vec![name];
    for argument in &program.args {
        words.push(config.expand("args", argument.expose()).await?);
    }
    command.args(&words[1..]);
    let project = settings.git_root.as_ref().unwrap_or(&settings.cwd);
    if !settings.is_project_trusted && cwd.starts_with(project) {
        guard_against_project(&mut command, &words, &cwd)?;
    }
    for (name, value) in &program.env {
        command.env(name, config.expand(&format!("env.{name}"), value.expose()).await?);
    }
    Ok(command)
}

/// The folder in which the server runs.
async fn working_dir(config: &ServerConfig, settings: &Settings) -> Result<PathBuf, McpError> {
    let Some(template) = &config.settings.cwd else { return Ok(settings.cwd.clone()) };
    let written = config.expand("cwd", template).await?;
    match settings.env.locate(&settings.cwd, Path::new(&written)) {
        Some(folder) if folder.is_dir() => Ok(folder),
        _ => Err(McpError::Permanent(format!("its cwd, {template}, is not a folder; create it, or correct the path"))),
    }
}

/// Keeps an untrusted project from choosing the code that runs. Launchers such as `npx` and `python -m` look in the
/// working directory before they look anywhere else.
fn guard_against_project(command: &mut Command, words: &[String], cwd: &Path) -> Result<(), McpError> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    if let Some(path) = launcher::overriding_paths(&words).iter().find(|path| cwd.join(path).exists()) {
        return Err(McpError::Permanent(format!(
            "this project's {path} would decide what it runs; if you trust the project, run `crush trust`"
        )));
    }
    if launcher::imports_from_cwd(&words) {
        command.envs([launcher::PYTHON_SAFE_PATH]);
    }
    Ok(())
}
