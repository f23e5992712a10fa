//! Compares an open workspace with what a later client asks for.
//!
//! The first client fixes a workspace's options. A later client is refused where a difference would mislead it, and
//! our own client is warned about the others.

use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::settings::Storage;
use crush_domain::settings::client_variables::VariableChange;
use crush_ports::hosting::WorkspaceOptions;

use super::engine::EngineHandle;
use super::hosted::HostedWorkspace;
use crate::error::{ApiError, ApiResult};
use crate::wire::{JoinRequest, parse_environment};

/// The most variables that a warning names.
const MAX_NAMED_VARIABLES: usize = 5;
/// The prefixes of variables that differ between any two terminals, and so deserve no warning.
const TERMINAL_PREFIXES: &str = "_ ALACRITTY_ COLOR COLUMNS CRUSH_CLIENT_ CRUSH_SERVER_ GHOSTTY_ GNOME_ GPG_TTY ITERM_ \
    KITTY_ KONSOLE_ LINES OLDPWD PWD SHLVL SSH_C SSH_TTY STARSHIP_ STY TERM TMUX VSCODE_ VTE_ WEZTERM_ WINDOW WT_ \
    XDG_SESSION_ ZELLIJ";
/// The variable with which one client trusts the project's config.
const TRUST_VARIABLE: &str = "CRUSH_TRUST_PROJECT";
/// The suffixes of variables that point a known provider at another address.
const ENDPOINT_SUFFIXES: [&str; 3] = ["ANTHROPIC_API_ENDPOINT", "GEMINI_API_ENDPOINT", "OPENAI_API_ENDPOINT"];

/// Refuses a later client that wants other channels or another storage. Other differences are only logged.
pub(super) fn check_compatible(
    workspace: &HostedWorkspace,
    requested: &WorkspaceOptions,
    channels: &[String],
) -> ApiResult<()> {
    if channels != workspace.channels {
        return Err(ApiError::conflict("the workspace is already open with other channels"));
    }
    if let Some(storage) = &requested.storage
        && Storage::parse(storage) != Ok(workspace.engine.storage())
    {
        return Err(ApiError::conflict("the workspace is already open with another storage; leave out --storage"));
    }
    let existing = &workspace.options;
    let data_dir_differs = requested.data_dir != existing.data_dir;
    let env_differs = requested.env != existing.env;
    if requested.mode != existing.mode || requested.debug != existing.debug || data_dir_differs || env_differs {
        tracing::debug!(
            path = %workspace.path.display(),
            existing_yolo = existing.mode.yolo,
            requested_yolo = requested.mode.yolo,
            existing_debug = existing.debug,
            requested_debug = requested.debug,
            data_dir_differs,
            env_differs,
            "flag mismatch: the workspace keeps the flags that it was created with"
        );
    }
    Ok(())
}

/// The warnings for our own client. It is refused if its prompts would go to another address than it expects, or
/// would run under config that only another client has trusted.
pub(crate) async fn warnings(workspace: &HostedWorkspace, request: &JoinRequest) -> ApiResult<Vec<String>> {
    let mut warnings = flag_warnings(workspace, request).await?;
    let changes = variable_changes(&workspace.engine, &request.env);
    let mut names: Vec<String> = changes.into_iter().map(|change| change.name).collect();
    let is_trusted_for_one_run = workspace.engine.environment().get(TRUST_VARIABLE).is_some();
    let must_match = |name: &str| is_endpoint_variable(name) || (name == TRUST_VARIABLE && is_trusted_for_one_run);
    if let Some(name) = names.iter().find(|name| must_match(name)) {
        return Err(ApiError::conflict(format!(
            "the workspace is already open with another ${name}; close its other clients, or work without the server"
        )));
    }
    names.retain(|name| !is_terminal_variable(name));
    if !names.is_empty() {
        warnings.push(variables_warning(&names));
    }
    Ok(warnings)
}

async fn flag_warnings(workspace: &HostedWorkspace, request: &JoinRequest) -> ApiResult<Vec<String>> {
    let already_open = |how: &str| format!("this workspace is already open {how}, and stays so");
    let mut warnings = Vec::new();
    let has_sandbox = workspace.engine.view().await?.sandbox != SandboxStatus::Off;
    match request.sandbox {
        Some(false) if has_sandbox => warnings.push(already_open("with a sandbox")),
        Some(true) if !has_sandbox => warnings.push(already_open("without a sandbox")),
        _ => {}
    }
    if request.debug && !workspace.options.debug {
        warnings.push(already_open("without --debug"));
    }
    if let Some(data_dir) = &request.data_dir
        && workspace.path.join(data_dir) != workspace.engine.data_dir()
    {
        warnings.push(already_open("without that --data-dir"));
    }
    Ok(warnings)
}

/// The warning shows only the variables' names, because their values may hold keys.
fn variables_warning(names: &[String]) -> String {
    let named: Vec<_> = names.iter().take(MAX_NAMED_VARIABLES).map(|name| format!("${name}")).collect();
    let more = if names.len() > MAX_NAMED_VARIABLES { " and more" } else { "" };
    format!(
        "this workspace is already open with another {}{more}; your commands get yours, and its providers and \
         servers keep theirs",
        named.join(", ")
    )
}

fn is_endpoint_variable(name: &str) -> bool {
    ENDPOINT_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

fn is_terminal_variable(name: &str) -> bool {
    TERMINAL_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

/// How a client's variables, each as `NAME=value`, differ from those that the workspace was opened with.
pub(crate) fn variable_changes(engine: &EngineHandle, client_variables: &[String]) -> Vec<VariableChange> {
    let Some(client_env) = parse_environment(client_variables) else { return Vec::new() };
    let mut changes = VariableChange::between(&engine.environment(), &client_env);
    // The server's token must not reach the commands that the model runs.
    changes.retain(|change| change.name != "CRUSH_SERVER_TOKEN");
    changes
}
