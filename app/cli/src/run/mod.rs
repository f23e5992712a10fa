//! `crush run`: one turn, with no interface.

mod answer;
mod approval;
mod follow;
mod input;

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::Slot;
use crush_ports::protocol::{Answer, Audience, Command, Connection, Query};

use self::follow::Follower;
use crate::args::{Global, RunArgs};
use crate::logging::{self, Sink};
use crate::seat::{self, Seat};
use crate::signals::Signals;
use crate::status::Status;
use crate::{trust, wiring};

const FAREWELL: Duration = Duration::from_secs(1);

pub(crate) async fn main(global: &Global, args: RunArgs, signals: Signals) -> Result<Status, Failure> {
    let mut taken = None;
    let status = signals.or_interrupted(run(global, &args, &mut taken)).await;
    if let Some((seat, follower)) = taken {
        // A shared workspace outlives us. If it cannot be told, it has gone anyway.
        if let Some(session) = follower.unfinished() {
            let _ = tokio::time::timeout(FAREWELL, seat.connection.command(Command::Abandon { session })).await;
        }
        seat.leave().await;
    }
    status
}

async fn run(global: &Global, args: &RunArgs, taken: &mut Option<(Seat, Follower)>) -> Result<Status, Failure> {
    let config = if seat::is_in_a_server(global) { None } else { Some(wiring::config(global, &args.start).await?) };
    config.iter().try_for_each(trust::require)?;
    let has_words = args.prompt.iter().any(|word| !word.trim().is_empty());
    let piped = input::piped(has_words, args.no_stdin).await?;
    if !has_words && piped.is_empty() {
        return Ok(
            Status::Usage.because(&Failure::new("no prompt provided").hint("give one as arguments, or pipe it in"))
        );
    }

    let seat = match config {
        Some(config) => Seat::here(config, &args.start, Audience::Script, args.verbose).await?,
        None => {
            args.verbose.then(|| logging::start(Sink::Stderr, global.debug));
            Seat::in_server(global, &args.start, Audience::Script, async |asked| Err(asked.into())).await?
        }
    };
    let connection = seat.connection.clone();
    let (_, follower) = taken.insert((seat, Follower::new(connection.clone(), args.quiet)));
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
    select_models(&*connection, args).await?;
    follower.start(session, prompt).await?;
    loop {
        if let Some(status) = follower.next_events().await? {
            return Ok(status);
        }
    }
}

/// A large model named alone brings its own provider's small one, so that the prompt reaches no other.
async fn select_models(connection: &dyn Connection, args: &RunArgs) -> Result<(), Failure> {
    let select = |slot, model| connection.command(Command::SelectModel { slot, model, session: None, remember: false });
    for (slot, name) in [(Slot::Large, &args.model), (Slot::Small, &args.small_model)] {
        let Some(name) = name.clone() else { continue };
        if let Answer::Model { model, small } = connection.query(Query::FindModel { slot, name }).await? {
            select(Slot::Small, small).await?;
            select(slot, model).await?;
        }
    }
    Ok(())
}
