//! `crush` with no subcommand.

use std::io::IsTerminal;

use crush_domain::failure::Failure;
use crush_domain::settings::Storage;
use crush_engine::Audience;
use crush_ports::config::Configuration;

use crate::args::{Global, Start};
use crate::commands::output::appearance;
use crate::console;
use crate::signals::{Editing, Signals};
use crate::status::Status;
use crate::wiring::{self, Project};

pub(crate) async fn main(
    global: &Global,
    start: Start,
    prompt: Option<String>,
    signals: Signals,
) -> Result<Status, Failure> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        return Err(Failure::new("the interface needs a terminal").hint("use `crush run` in a pipe or a script"));
    }
    let mut project = None;
    let work = interact(global, &start, prompt, signals.editing.clone(), &mut project);
    let status = signals.or_interrupted(work).await;
    if let Some(project) = project {
        project.close().await;
    }
    status
}

async fn interact(
    global: &Global,
    start: &Start,
    prompt: Option<String>,
    editing: Editing,
    project: &mut Option<Project>,
) -> Result<Status, Failure> {
    let config = wiring::config(global, start).await?;
    let mut options = appearance(&config.settings().env);
    // Trusting a file can bring others to light, such as the state in a data directory that it moves.
    while let Some(request) = config.untrusted_config() {
        if crush_tui::ask_trust(&request, &options).await? { config.trust().await? } else { config.decline_trust() }
    }

    let settings = config.settings();
    let mut desktop = crush_desktop::local(&settings.env, &config.places().data, &settings.cwd);
    desktop.editor = desktop.editor.map(|editor| editing.with(editor));
    let is_stored = settings.storage != Storage::Memory;
    let connection = project.insert(Project::open(config, start.mode(), Audience::Person, false).await?).connect();
    options.prompt = prompt;
    options.session = wiring::chosen_session(&*connection, start).await?;
    if let Some(session) = crush_tui::run(connection, desktop, options).await?.session.filter(|_| is_stored) {
        console::note(&format!("Session   {}\nContinue  crush -s {}", session.title, session.id.short()));
    }
    Ok(Status::Done)
}
