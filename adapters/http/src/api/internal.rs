//! The routes that carry the protocol itself, for our own client. They are not part of the REST API.

use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::permission::Rule;
use crush_domain::settings::Storage;
use crush_ports::protocol::{Answer, ClientOptions, Command, Event, Query, SessionEvent, Subscription};

use crate::error::ApiResult;
use crate::routing::{EventsResponse, InternalJson, RequestContext, RouteTable};
use crate::wire::{AttachRequest, JoinRequest, JoinResponse, JoinTarget, Joined};
use crate::workspace::{ClientConnection, JoinResult, differences, send_frames};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add_undocumented("POST /v1/internal/join?client_id", join);
    table.add_undocumented("POST /v1/internal/{id}/events?client_id", attach);
    table.add_undocumented("POST /v1/internal/{id}/command?client_id", execute_command);
    table.add_undocumented("POST /v1/internal/{id}/query?client_id", answer_query);
}

async fn join(
    context: RequestContext,
    InternalJson(request): InternalJson<JoinRequest>,
) -> ApiResult<InternalJson<JoinResponse>> {
    let client = context.client_id()?;
    let response = match context.registry().join(&client, request.clone(), Vec::new()).await? {
        JoinResult::NeedsTrust(trust_request) => JoinResponse::NeedsTrust(trust_request),
        JoinResult::Joined(workspace) => JoinResponse::Joined(Joined {
            workspace: workspace.id.clone(),
            is_stored: workspace.engine.storage() != Storage::Memory,
            warnings: match request.target {
                JoinTarget::Shared => differences::warnings(&workspace, &request).await?,
                JoinTarget::Private | JoinTarget::Existing(_) => Vec::new(),
            },
        }),
    };
    Ok(InternalJson(response))
}

/// Connects the client to the engine with its own options, and opens its event stream.
async fn attach(context: RequestContext, InternalJson(body): InternalJson<AttachRequest>) -> ApiResult<EventsResponse> {
    let workspace = context.workspace()?;
    let client = context.client_id()?;
    context.registry().check_client(&client)?;
    let options = ClientOptions {
        allow: parse_rules(&body.options.allow)?,
        deny: parse_rules(&body.options.deny)?,
        overrides: body.options.overrides,
        variables: differences::variable_changes(&workspace.engine, &body.env),
        ..body.options.client_kind.into()
    };
    let connection = workspace.engine.connect(options, Subscription::OpenSession);

    let mut missed_events = Vec::new();
    if let Some(session) = body.session {
        match connection.command(Command::OpenSession { session: session.clone() }).await {
            Ok(()) => {}
            // The session was deleted while the client was disconnected.
            Err(failure) if failure.kind == Kind::NotFound => {
                missed_events.push(Event::Session { session, event: SessionEvent::Deleted });
            }
            Err(failure) => return Err(failure.into()),
        }
    }

    let connection = Arc::new(ClientConnection::new(connection));
    let stream = workspace.claims.attach(&client, Some(connection.clone())).await?;
    send_frames(&stream, missed_events, None);
    workspace.start_relay(connection, stream.clone());
    Ok(EventsResponse(stream))
}

fn parse_rules(rules: &[String]) -> Result<Vec<Rule>, Failure> {
    rules.iter().map(|rule| Rule::parse(rule).map_err(|failure| failure.of(Kind::Invalid))).collect()
}

/// The engine's result goes in the body, so that a failure reaches the client whole and not as an HTTP status.
async fn execute_command(
    context: RequestContext,
    InternalJson(command): InternalJson<Command>,
) -> ApiResult<InternalJson<Result<u64, Failure>>> {
    let connection = client_connection(&context)?;
    Ok(InternalJson(connection.command(command).await))
}

async fn answer_query(
    context: RequestContext,
    InternalJson(query): InternalJson<Query>,
) -> ApiResult<InternalJson<Result<Answer, Failure>>> {
    let connection = client_connection(&context)?;
    Ok(InternalJson(connection.query(query).await))
}

fn client_connection(context: &RequestContext) -> ApiResult<Arc<ClientConnection>> {
    let workspace = context.workspace()?;
    workspace.claims.connection(&context.client_id()?)
}
