//! The protocol itself over HTTP, for our own client.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Rule;
use crush_domain::settings::Storage;
use crush_ports::protocol::{Answer, ClientOptions, Command, Connection, Event, Query, SessionEvent, Subscription};
use futures_util::FutureExt;
use tokio::sync::watch;

use super::differences;
use super::outlet::{self, Outlet};
use super::registry::Joining;
use super::routing::{Call, Events, Internal, Reply, Table};
use crate::Request;
use crate::wire::{self, Admission, Attach, Frame, Joined};

/// A client takes a longer silence for a lost connection.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A connection, and how many of its commands have been carried out.
pub(crate) struct Line {
    connection: Arc<dyn Connection>,
    mark: watch::Sender<u64>,
}

pub(super) fn add_routes(table: &mut Table) {
    table.add("POST /v1/internal/join?client_id", "", join);
    table.add("POST /v1/internal/{id}/events?client_id", "", events);
    table.add("POST /v1/internal/{id}/command?client_id", "", command);
    table.add("POST /v1/internal/{id}/query?client_id", "", query);
}

async fn join(call: Call, Internal(request): Internal<Request>) -> Reply<Internal<Admission>> {
    Ok(Internal(match call.registry.join(&call.client()?, request.clone(), Vec::new()).await? {
        Joining::NeedsTrust(request) => Admission::NeedsTrust(request),
        Joining::Joined(space) => Admission::Joined(Joined {
            workspace: space.id.clone(),
            is_stored: space.hosted.storage() != Storage::Memory,
            warnings: differences::of(&space, &request).await?,
        }),
    }))
}

async fn events(call: Call, Internal(Attach { terms, env, session }): Internal<Attach>) -> Reply<Events> {
    let (space, client) = (call.space()?, call.client()?);
    call.registry.check_welcome(&client)?;
    let rules = |typed: &[String]| -> Result<Vec<_>, Failure> {
        typed.iter().map(|rule| Rule::parse(rule).map_err(|failure| failure.of(Kind::Invalid))).collect()
    };
    let terms = ClientOptions {
        client_kind: terms.client_kind,
        allow: rules(&terms.allow)?,
        deny: rules(&terms.deny)?,
        overrides: terms.overrides,
        variables: differences::variables(&space, wire::parse_environment(&env)),
    };
    let line = Arc::new(Line {
        connection: space.hosted.connect(terms, Subscription::OpenSession),
        mark: watch::Sender::new(0),
    });
    let mut missed = Vec::new();
    if let Some(session) = session {
        match line.connection.command(Command::OpenSession { session: session.clone() }).await {
            Err(failure) if failure.kind == Kind::NotFound => {
                missed.push(Event::Session { session, event: SessionEvent::Deleted })
            }
            opened => opened?,
        }
    }
    let outlet = space.attach(&client, Some(line.clone())).await?;
    send(&outlet, missed, None);
    let (ended, stream) = (outlet.ended.clone(), outlet.clone());
    space.relays.spawn(ended.run_until_cancelled_owned(async move { relay(&line, &stream).await }));
    Ok(Events(outlet))
}

async fn relay(line: &Line, outlet: &Outlet) {
    let mut marks = line.mark.subscribe();
    marks.mark_changed();
    let mut heartbeat = tokio::time::interval(HEARTBEAT);
    loop {
        tokio::select! {
            events = line.connection.events() => {
                if events.is_empty() {
                    return;
                }
                send(outlet, events, None);
                continue;
            }
            _ = marks.changed() => {}
            _ = heartbeat.tick() => {}
        }
        let mark = *marks.borrow_and_update();
        send(outlet, line.connection.events().now_or_never().unwrap_or_default(), Some(mark));
    }
}

fn send(outlet: &Outlet, events: Vec<Event>, mark: Option<u64>) {
    let mut chunk = Vec::new();
    for frame in events.into_iter().map(|event| Frame::Event(event.into())).chain(mark.map(Frame::Mark)) {
        if let Err(error) = outlet::encode(&mut chunk, &frame) {
            tracing::error!(%error, "could not send an event");
        }
    }
    outlet.send(chunk.into());
}

/// Gives the mark that follows the command's first events.
async fn command(call: Call, Internal(command): Internal<Command>) -> Reply<Internal<Result<u64, Failure>>> {
    let line = call.space()?.line(&call.client()?)?;
    let done = line.connection.command(command).await;
    line.mark.send_modify(|mark| *mark += 1);
    Ok(Internal(done.map(|()| *line.mark.borrow())))
}

async fn query(call: Call, Internal(query): Internal<Query>) -> Reply<Internal<Result<Answer, Failure>>> {
    let line = call.space()?.line(&call.client()?)?;
    Ok(Internal(line.connection.query(query).await))
}
