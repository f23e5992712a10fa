//! `crush` with no subcommand opens a workspace and runs the TUI on it.

use std::io::{self, IsTerminal};

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_domain::prompt_files::PromptName;
use crush_domain::settings::preferences::ExitBanner;
use crush_ports::config::TrustStore;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::ClientKind;
use crush_tui::{Interface, Options};

use crate::args::{GlobalArgs, StartArgs};
use crate::output::{self, Status};
use crate::platform::{EditorWatch, INTERRUPT, Signals};
use crate::wiring::{self, ClientRequest, WorkspaceHandle};

/// Everything that the TUI needs in order to run.
struct Startup {
    workspace: WorkspaceHandle,
    options: Options,
    desktop: Desktop,
}

pub(crate) async fn main(
    global: &GlobalArgs,
    mut start: StartArgs,
    prompt_flags: Vec<String>,
    signals: Signals,
) -> Result<Status, Failure> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::new("the interface needs a terminal").hint("use `crush run` in a pipe or a script"));
    }
    wiring::resume::follow_session_to_worktree(global, &mut start).await;
    let mut global = global.clone();
    let worktree = wiring::worktree::enter(&mut global, &start)?;
    // The workspace is kept outside the future, so that it can still be closed after a signal has dropped that.
    let mut opened = None;
    let work = run_tui(&global, &start, prompt_flags, signals.editor_watch(), &mut opened);
    let status = signals.run_until_signal(work).await;
    if let Some(workspace) = opened {
        workspace.close().await;
    }
    if let Some(worktree) = worktree {
        wiring::worktree::leave(worktree);
    }
    status
}

async fn run_tui(
    global: &GlobalArgs,
    start: &StartArgs,
    prompt_flags: Vec<String>,
    editor_watch: EditorWatch,
    opened: &mut Option<WorkspaceHandle>,
) -> Result<Status, Failure> {
    let mut client = ClientRequest::new(ClientKind::Person, start);
    client.overrides.prompt_overrides.files = wiring::config::prompt_files(&prompt_flags)?;
    let mut interface = Interface::default();
    let startup = if wiring::server::is_requested(global) {
        Some(start_in_server(global, client, &mut interface).await?)
    } else {
        start_locally(global, client, &mut interface).await?
    };
    let Some(Startup { workspace, mut options, mut desktop }) = startup else {
        return Ok(Status::Signalled(INTERRUPT));
    };
    let workspace = opened.insert(workspace);
    desktop.editor = desktop.editor.map(|editor| editor_watch.wrap(editor));
    options.prompt = prompt_flags.into_iter().find(|value| PromptName::split_flag(value).is_none());
    options.session = wiring::resume::find_session(&*workspace.connection, start).await?;
    let exit = interface.run(workspace.connection.clone(), desktop, options).await?;
    if workspace.is_stored
        && let Some(session) = exit.session
    {
        let how_to_continue = format!("Continue  crush -s {}", session.id.short());
        match exit.banner {
            ExitBanner::Default => output::note(&format!("Session   {}\n{how_to_continue}", session.title)),
            ExitBanner::Compact => output::note(&how_to_continue),
            ExitBanner::None => {}
        }
    }
    Ok(Status::Done)
}

async fn start_in_server(
    global: &GlobalArgs,
    client: ClientRequest<'_>,
    interface: &mut Interface,
) -> Result<Startup, Failure> {
    let (env, dirs) = wiring::config::user_environment()?;
    let options = output::appearance(&env);
    let workspace =
        WorkspaceHandle::join_server(global, client, async |request| interface.ask_trust(request, &options).await)
            .await?;
    // The folder may exist only on the server's machine.
    let cwd = crush_files::canonical(global.folder()).unwrap_or_else(|_| global.folder().to_owned());
    Ok(Startup { workspace, options, desktop: crush_desktop::local(&env, &dirs.data, &cwd) })
}

/// Returns `None` if the user quits while the config is loading.
async fn start_locally(
    global: &GlobalArgs,
    client: ClientRequest<'_>,
    interface: &mut Interface,
) -> Result<Option<Startup>, Failure> {
    let launch = wiring::config::launch_with(global, &client.start.permissions)?;
    let state_dir = Dirs::find(&launch)?.data;
    let env = launch.env.clone();
    let cwd = launch.cwd.clone();
    let early_desktop = || crush_desktop::local(&env, &state_dir, &cwd);
    let loading = wiring::config::load_from(launch);
    let Some(config) = interface.run_during_startup(loading, early_desktop, &output::appearance(&env)).await? else {
        return Ok(None);
    };
    let options = output::appearance(&config.settings().env);
    // Trusting a file can reveal others, such as the state in a data directory that the file moves.
    while let Some(request) = config.trust_store().untrusted_config() {
        if interface.ask_trust(&request, &options).await? {
            config.trust_store().trust().await?;
        } else {
            config.trust_store().decline_trust();
        }
    }
    let desktop = wiring::config::desktop(&config);
    wiring::config::start_project_log(&config);
    let workspace = WorkspaceHandle::open_local(config, client).await?;
    Ok(Some(Startup { workspace, options, desktop }))
}
