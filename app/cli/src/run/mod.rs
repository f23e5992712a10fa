//! `crush run`: one turn, with no interface.

mod answer;
mod approval;
mod follow;
mod input;

use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_engine::Audience;
use crush_ports::config::Configuration;
use crush_ports::protocol::{Answer, Command, Connection, Query};

use self::follow::Follower;
use crate::args::{Global, RunArgs};
use crate::signals::Signals;
use crate::status::Status;
use crate::trust;
use crate::wiring::{self, Project};

pub(crate) async fn main(global: &Global, args: RunArgs, signals: Signals) -> Result<Status, Failure> {
    let mut project = None;
    let status = signals.or_interrupted(run(global, &args, &mut project)).await;
    if let Some(project) = project {
        project.close().await;
    }
    status
}

async fn run(global: &Global, args: &RunArgs, project: &mut Option<Project>) -> Result<Status, Failure> {
    let config = wiring::config(global, &args.start).await?;
    trust::require(&config)?;
    let has_words = args.prompt.iter().any(|word| !word.trim().is_empty());
    let piped = input::piped(has_words, args.no_stdin).await?;
    if !has_words && piped.is_empty() {
        return Ok(
            Status::Usage.because(&Failure::new("no prompt provided").hint("give one as arguments, or pipe it in"))
        );
    }

    let yolo = args.start.yolo || config.settings().run_approves_all;
    let connection = project
        .insert(Project::open(config, Mode { yolo, ..args.start.mode() }, Audience::Script, args.verbose).await?)
        .connect();
    let mut follower = Follower::new(&*connection, args.quiet);
    // Warnings come first, since they may be the reason for an error below.
    follower.next_events().await?;

    let prompt = match input::prompt(&*connection, &piped, &args.prompt).await {
        Ok(prompt) => prompt,
        Err(failure) => return Ok(Status::Usage.because(&failure)),
    };
    let session = wiring::chosen_session(&*connection, &args.start).await?;
    if session.is_none() && args.start.continue_latest {
        return Err(Failure::new("no sessions found to continue").hint("run without --continue to start one"));
    }
    select_models(&*connection, args, session.as_ref()).await?;
    connection.command(Command::Prompt { session, prompt }).await?;
    loop {
        if let Some(status) = follower.next_events().await? {
            return Ok(status);
        }
    }
}

/// A large model named alone brings its own provider's small one, so that the prompt reaches no other.
async fn select_models(
    connection: &dyn Connection,
    args: &RunArgs,
    session: Option<&SessionId>,
) -> Result<(), Failure> {
    let select = |slot, model| {
        connection.command(Command::SelectModel { slot, model, session: session.cloned(), remember: false })
    };
    for (slot, name) in [(Slot::Large, &args.model), (Slot::Small, &args.small_model)] {
        let Some(name) = name.clone() else { continue };
        if let Answer::Model { model, small } = connection.query(Query::FindModel { slot, name }).await? {
            select(Slot::Small, small).await?;
            select(slot, model).await?;
        }
    }
    Ok(())
}
