//! Where a workspace is not as a later client of our own asked.

use crush_domain::environment::Environment;
use crush_domain::permission::sandbox::SandboxStatus;
use crush_domain::settings::client_variables::VariableChange;

use crate::Request;
use crate::error::ApiError;
use crate::routing::ApiResult;
use crate::workspace::hosted::HostedWorkspace;

const MAX_NAMED: usize = 5;
/// The starts of variables that differ between any two terminals.
const INCIDENTAL: &str = "_ ALACRITTY_ COLOR COLUMNS CRUSH_CLIENT_ CRUSH_SERVER_ GHOSTTY_ GNOME_ GPG_TTY ITERM_ KITTY_ \
    KONSOLE_ LINES OLDPWD PWD SHLVL SSH_C SSH_TTY STARSHIP_ STY TERM TMUX VSCODE_ VTE_ WEZTERM_ WINDOW WT_ XDG_SESSION_ ZELLIJ";
/// The variables that move a known provider to another address end like this.
const ADDRESS_ENDINGS: [&str; 3] = ["ANTHROPIC_API_ENDPOINT", "GEMINI_API_ENDPOINT", "OPENAI_API_ENDPOINT"];

/// The warnings for the client. It is refused if its prompts would go to another address than it expects.
pub(crate) async fn of(space: &HostedWorkspace, asked: &Request) -> ApiResult<Vec<String>> {
    let is_confined = space.view().await?.sandbox != SandboxStatus::Off;
    let has_other_data = asked.data_dir.as_ref().is_some_and(|dir| space.path.join(dir) != space.hosted.data_dir());
    let switches = [
        ("a sandbox", is_confined, asked.sandbox.unwrap_or(is_confined)),
        ("--debug", space.first.debug && asked.debug, asked.debug),
        ("that --data-dir", false, has_other_data),
    ];
    let mut warnings = Vec::new();
    for (flag, is_on, is_wanted) in switches {
        if is_on != is_wanted {
            let state = if is_on { "with" } else { "without" };
            warnings.push(format!("this workspace is already open {state} {flag}, and stays so"));
        }
    }
    let mut names: Vec<_> = variables(space, asked.environment()).into_iter().map(|change| change.name).collect();
    if let Some(name) = names.iter().find(|name| ADDRESS_ENDINGS.iter().any(|ending| name.ends_with(ending))) {
        return Err(ApiError::conflict(format!(
            "the workspace is already open with another ${name}; close its other clients, or work without the server"
        )));
    }
    names.retain(|name| !INCIDENTAL.split(' ').any(|start| name.starts_with(start)));
    if !names.is_empty() {
        // Only names are shown, since values hold keys.
        let named: Vec<_> = names.iter().take(MAX_NAMED).map(|name| format!("${name}")).collect();
        let more = if names.len() > MAX_NAMED { " and more" } else { "" };
        warnings.push(format!(
            "this workspace is already open with another {}{more}; your commands get yours, and its providers and \
             servers keep theirs",
            named.join(", ")
        ));
    }
    Ok(warnings)
}

/// How a client's variables differ from those that the workspace was opened with.
pub(crate) fn variables(space: &HostedWorkspace, own: Option<Environment>) -> Vec<VariableChange> {
    let Some(own) = own else { return Vec::new() };
    let mut changes = VariableChange::between(&space.hosted.environment(), &own);
    changes.retain(|change| change.name != "CRUSH_SERVER_TOKEN");
    changes
}
