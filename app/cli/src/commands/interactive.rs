//! `crush` with no subcommand opens a workspace and runs the TUI on it.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use crush_config::Dirs;
use crush_domain::failure::{Failure, Kind};
use crush_domain::prompt_files::PromptName;
use crush_domain::settings::preferences::ExitBanner;
use crush_domain::{agents, text};
use crush_ports::config::TrustStore;
use crush_ports::desktop::Desktop;
use crush_ports::protocol::ClientKind;
use crush_tui::{Exit, Interface, Options};

use crate::args::{GlobalArgs, StartArgs};
use crate::output::{self, Status};
use crate::platform::{Detacher, EditorWatch, HANGUP, INTERRUPT, Signals};
use crate::wiring::{self, AgentHub, ClientRequest, WorkspaceHandle};

const MAX_TITLE_CHARS: usize = 60;

/// Everything that the TUI needs in order to run.
struct Startup {
    workspace: WorkspaceHandle,
    options: Options,
    desktop: Desktop,
}

/// Opens a session by its id, in whichever project it is.
pub(crate) async fn attach(
    global: &GlobalArgs,
    id: String,
    signals: Signals,
    detacher: Option<Detacher>,
) -> Result<Status, Failure> {
    let agents = wiring::agents::read_all(&wiring::agents::files()?);
    let (global, session) = match agents::find(&agents, &id) {
        Ok(agent) => (wiring::agents::flags_for(agent, global).await, agent.session.0.clone()),
        // It may still be one of this project's sessions.
        Err(failure) if failure.kind == Kind::NotFound => (global.clone(), id),
        Err(failure) => return Err(failure),
    };
    main(&global, StartArgs { session: Some(session), ..StartArgs::default() }, Vec::new(), signals, detacher).await
}

pub(crate) async fn main(
    global: &GlobalArgs,
    mut start: StartArgs,
    prompt_flags: Vec<String>,
    signals: Signals,
    detacher: Option<Detacher>,
) -> Result<Status, Failure> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::new("the interface needs a terminal").hint("use `crush run` in a pipe or a script"));
    }
    wiring::resume::follow_session_to_worktree(global, &mut start).await;
    let mut global = global.clone();
    let worktree = wiring::worktree::enter(&mut global, &start, output::warn)?;

    // The hub is kept outside the future, so that its workspaces can still be closed after a signal has dropped that.
    let mut opened = None;
    let work = run_tui(&global, &start, prompt_flags, signals.editor_watch(), detacher.is_some(), &mut opened);
    let status = signals.run_until_signal(work).await;
    let mut kept = Vec::new();
    if let Some(hub) = opened {
        hub.leave_servers().await;
        let is_told_to_exit = matches!(status, Ok(Status::Signalled(signal)) if signal != HANGUP);
        if let Some(detacher) = detacher
            && hub.own().has_background_work()
            && !is_told_to_exit
        {
            work_in_background(&hub, detacher).await;
        }
        kept = hub.own().close_all().await;
    }
    wiring::worktree::leave(worktree, kept);
    status
}

/// Leaves the terminal, and returns once the turns in the background have ended and nobody is attached to them.
async fn work_in_background(hub: &AgentHub, detacher: Detacher) {
    let own = hub.own();
    own.abandon_foreground_turns();
    hub.leave_home_session().await;
    if let Err(error) = detacher.detach() {
        output::warn(format!("cannot leave the terminal, so the turns go on here: {error}"));
    }
    own.close_unused().await;
    match Signals::listen() {
        Ok(signals) => tokio::select! {
            _ = signals.wait() => {}
            () = own.wait_until_unused() => {}
        },
        Err(_) => own.wait_until_unused().await,
    }
}

async fn run_tui(
    global: &GlobalArgs,
    start: &StartArgs,
    prompt_flags: Vec<String>,
    editor_watch: EditorWatch,
    can_detach: bool,
    opened: &mut Option<Arc<AgentHub>>,
) -> Result<Status, Failure> {
    let mut client = ClientRequest::new(ClientKind::Person, start);
    client.overrides.prompt_overrides.files = wiring::config::prompt_files(&prompt_flags)?;
    let mut interface = Interface::default();
    let startup = if wiring::server::is_requested(global) {
        Some(start_in_server(global, client.clone(), &mut interface).await?)
    } else {
        start_locally(global, client.clone(), &mut interface).await?
    };
    let Some(Startup { workspace, mut options, mut desktop }) = startup else {
        return Ok(Status::Signalled(INTERRUPT));
    };
    let is_stored = workspace.is_stored;
    let home = workspace.link();
    let hub = opened.insert(Arc::new(AgentHub::new(global.clone(), client, workspace, can_detach)));
    desktop.editor = desktop.editor.map(|editor| editor_watch.wrap(editor));
    options.prompt = prompt_flags.into_iter().find(|value| PromptName::split_flag(value).is_none());
    options.session = wiring::resume::find_session(&*home.connection, start).await?;
    let link = match &options.session {
        Some(session) => hub.join_running(session, start.permissions.mode()).await?.unwrap_or(home),
        None => home,
    };

    let exit = interface.run(link, hub.clone(), desktop, options).await?;
    print_farewell(&exit, is_stored);
    Ok(Status::Done)
}

/// Says how to get back to what the user has left.
fn print_farewell(exit: &Exit, is_stored: bool) {
    for session in &exit.in_background {
        let title = text::one_line(&session.title, MAX_TITLE_CHARS);
        output::note(&format!("In the background  crush attach {}  {title}", session.id.short()));
    }
    if !exit.in_background.is_empty() {
        return output::note("`crush agents` shows how the work is going.");
    }
    let (Some(session), true) = (&exit.session, is_stored) else { return };
    let how_to_continue = format!("Continue  crush -s {}", session.id.short());
    match exit.banner {
        ExitBanner::Default => output::note(&format!("Session   {}\n{how_to_continue}", session.title)),
        ExitBanner::Compact => output::note(&how_to_continue),
        ExitBanner::None => {}
    }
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
    let launch = client.launch(global)?;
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
