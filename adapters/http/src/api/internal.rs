//! The protocol itself over HTTP, for our own client.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Rule;
use crush_domain::settings::Storage;
use crush_ports::protocol::{Answer, ClientOptions, Command, Connection, Event, Query, SessionEvent, Subscription};
use futures_util::FutureExt;
use tokio::sync::watch;

use crate::Request;
use crate::event_stream::{self, EventStream};
use crate::routing::{ApiResult, EventsResponse, InternalJson, RequestContext, RouteTable};
use crate::wire::{self, Admission, Attach, Frame, Joined};
use crate::workspace::differences;
use crate::workspace::registry::JoinResult;

/// A client takes a longer silence for a lost connection.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// A connection, and how many of its commands have been carried out.
pub(crate) struct ClientConnection {
    connection: Arc<dyn Connection>,
    mark: watch::Sender<u64>,
}

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("POST /v1/internal/join?client_id", "", join);
    table.add("POST /v1/internal/{id}/events?client_id", "", events);
    table.add("POST /v1/internal/{id}/command?client_id", "", command);
    table.add("POST /v1/internal/{id}/query?client_id", "", query);
}

async fn join(
    call: RequestContext,
    InternalJson(request): InternalJson<Request>,
) -> ApiResult<InternalJson<Admission>> {
    Ok(InternalJson(match call.registry.join(&call.client()?, request.clone(), Vec::new()).await? {
        JoinResult::NeedsTrust(request) => Admission::NeedsTrust(request),
        JoinResult::Joined(space) => Admission::Joined(Joined {
            workspace: space.id.clone(),
            is_stored: space.hosted.storage() != Storage::Memory,
            warnings: differences::of(&space, &request).await?,
        }),
    }))
}

async fn events(
    call: RequestContext,
    InternalJson(Attach { terms, env, session }): InternalJson<Attach>,
) -> ApiResult<EventsResponse> {
    let (space, client) = (call.space()?, call.client()?);
    call.registry.check_client(&client)?;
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
    let line = Arc::new(ClientConnection {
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
    Ok(EventsResponse(outlet))
}

async fn relay(line: &ClientConnection, outlet: &EventStream) {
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

fn send(outlet: &EventStream, events: Vec<Event>, mark: Option<u64>) {
    let mut chunk = Vec::new();
    for frame in events.into_iter().map(|event| Frame::Event(event.into())).chain(mark.map(Frame::Mark)) {
        if let Err(error) = event_stream::encode(&mut chunk, &frame) {
            tracing::error!(%error, "could not send an event");
        }
    }
    outlet.send(chunk.into());
}

/// Gives the mark that follows the command's first events.
async fn command(
    call: RequestContext,
    InternalJson(command): InternalJson<Command>,
) -> ApiResult<InternalJson<Result<u64, Failure>>> {
    let line = call.space()?.line(&call.client()?)?;
    let done = line.connection.command(command).await;
    line.mark.send_modify(|mark| *mark += 1);
    Ok(InternalJson(done.map(|()| *line.mark.borrow())))
}

async fn query(
    call: RequestContext,
    InternalJson(query): InternalJson<Query>,
) -> ApiResult<InternalJson<Result<Answer, Failure>>> {
    let line = call.space()?.line(&call.client()?)?;
    Ok(InternalJson(line.connection.query(query).await))
}
