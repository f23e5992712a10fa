//! `crush` with no subcommand.

use std::io::IsTerminal;

use crush_config::Dirs;
use crush_domain::failure::Failure;
use crush_ports::config::TrustStore;
use crush_ports::protocol::{ClientKind, Overrides};
use crush_tui::Interface;

use crate::args::{Global, Start};
use crate::commands::output::appearance;
use crate::platform::INTERRUPT;
use crate::seat::{self, Seat};
use crate::signals::{Editing, Signals};
use crate::status::Status;
use crate::worktree::Worktree;
use crate::{console, wiring, worktree_sessions};

pub(crate) async fn main(
    global: &Global,
    mut start: Start,
    prompt: Option<String>,
    signals: Signals,
) -> Result<Status, Failure> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(Failure::new("the interface needs a terminal").hint("use `crush run` in a pipe or a script"));
    }
    worktree_sessions::follow_session(global, &mut start).await;
    let (global, worktree) = Worktree::enter(global, &start)?;
    let mut seat = None;
    let work = interact(&global, &start, prompt, signals.editing.clone(), &mut seat);
    let status = signals.or_interrupted(work).await;
    if let Some(seat) = seat {
        seat.leave().await;
    }
    worktree.into_iter().for_each(Worktree::leave);
    status
}

async fn interact(
    global: &Global,
    start: &Start,
    prompt: Option<String>,
    editing: Editing,
    seat: &mut Option<Seat>,
) -> Result<Status, Failure> {
    let sitter = (ClientKind::Person, Overrides::default());
    let mut interface = Interface::default();
    let (taken, mut options, mut desktop) = if seat::is_in_a_server(global) {
        let (env, places) = wiring::surroundings()?;
        let options = appearance(&env);
        let taken =
            Seat::in_server(global, start, sitter, async |asked| interface.ask_trust(asked, &options).await).await?;
        let cwd = global.cwd.as_deref().unwrap_or(".".as_ref());
        (
            taken,
            options,
            crush_desktop::local(&env, &places.data, &crush_files::canonical(cwd).unwrap_or_else(|_| cwd.to_owned())),
        )
    } else {
        let launch = wiring::launch(global, start)?;
        let (env, state, cwd) = (launch.env.clone(), Dirs::find(&launch)?.data, launch.cwd.clone());
        let desktop = || crush_desktop::local(&env, &state, &cwd);
        let Some(config) = interface.run_during_startup(wiring::load(launch), desktop, &appearance(&env)).await? else {
            return Ok(Status::Signalled(INTERRUPT));
        };
        let options = appearance(&config.settings().env);
        // Trusting a file can bring others to light, such as the state in a data directory that it moves.
        while let Some(request) = config.trust_store().untrusted_config() {
            if interface.ask_trust(&request, &options).await? {
                config.trust_store().trust().await?
            } else {
                config.trust_store().decline_trust()
            }
        }
        let settings = config.settings();
        let desktop = crush_desktop::local(&settings.env, &config.dirs().data, &settings.cwd);
        (Seat::here(config, start, sitter, false).await?, options, desktop)
    };
    let Seat { connection, is_stored, .. } = seat.insert(taken);
    desktop.editor = desktop.editor.map(|editor| editing.with(editor));
    options.prompt = prompt;
    options.session = wiring::chosen_session(&**connection, start).await?;
    if let Some(session) = interface.run(connection.clone(), desktop, options).await?.session.filter(|_| *is_stored) {
        console::note(&format!("Session   {}\nContinue  crush -s {}", session.title, session.id.short()));
    }
    Ok(Status::Done)
}
