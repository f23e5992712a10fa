//! `crush session` and its subcommands.
//!
//! They use the engine's `Timeline` and `StoredSessions` on the store directly, so that they work without a provider.
//! Only `compact` and `context` open a workspace.

mod apply;
mod context;
mod copy;
mod cost;
mod diff;
mod export;
mod manage;
mod project;
mod prompts;
mod show;
mod undo;

use clap::CommandFactory;
use crush_config::Config;
use crush_domain::failure::Failure;

use self::project::StoredProject;
use crate::args::{Cli, GlobalArgs, SessionAction};
use crate::output::{self, Status};
use crate::wiring;

pub(crate) async fn main(global: &GlobalArgs, action: Option<SessionAction>) -> Result<Status, Failure> {
    let Some(action) = action else { return print_help().await };
    let config = match action {
        SessionAction::Undo(_) | SessionAction::Redo(_) | SessionAction::Diff(_) => {
            load_config_for_undo(global).await?
        }
        _ => wiring::config::load_trusted(global).await?,
    };
    let project = &StoredProject::open(&config)?;
    match action {
        SessionAction::List(format) => show::list(project, format).await,
        SessionAction::Show(session) => show::transcript(project, &config, Some(&session.id), session.format).await,
        SessionAction::Last(format) => show::transcript(project, &config, None, format).await,
        SessionAction::Rename { session, title } => manage::rename(project, &config, session, &title.join(" ")).await,
        SessionAction::Delete(session) => manage::delete(project, &config, session).await,
        SessionAction::Copy(args) => copy::main(&config, args).await,
        SessionAction::Undo(args) => undo::undo(project, args).await,
        SessionAction::Redo(flags) => undo::redo(project, flags).await,
        SessionAction::Prompts(session) => prompts::list(project, session).await,
        SessionAction::Fork(args) => manage::fork(project, args).await,
        SessionAction::Diff(session) => diff::main(project, session).await,
        SessionAction::Apply(args) => apply::main(project, args).await,
        SessionAction::Cost(session) => cost::main(project, session).await,
        SessionAction::Export(args) => export::main(project, args).await,
        SessionAction::Compact(args) => context::compact(project, config, args).await,
        SessionAction::Context(session) => context::show(project, config, session).await,
    }
}

async fn print_help() -> Result<Status, Failure> {
    let mut root = Cli::command();
    root.build();
    let help = root.find_subcommand_mut("session").map(|command| command.render_help().to_string());
    output::verbatim(help.unwrap_or_default().as_bytes()).await
}

/// Goes on without the project's config if that is broken or untrusted, since the turn to undo may be what changed it.
async fn load_config_for_undo(global: &GlobalArgs) -> Result<Config, Failure> {
    let failure = match wiring::config::load_trusted(global).await {
        Ok(config) => return Ok(config),
        Err(failure) => failure,
    };
    let Ok(config) = wiring::config::load_without_project(global).await else { return Err(failure) };
    output::warn(format!("going on without the project's config: {}", failure.message));
    Ok(config)
}
