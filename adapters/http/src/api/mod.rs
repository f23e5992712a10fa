//! The API that Go Crush's clients know.

mod agent;
mod config;
mod docs;
pub(crate) mod events;
pub(crate) mod extensions;
pub(crate) mod interactions;
pub(crate) mod internal;
mod lifecycle;
mod lsp;
mod mcp;
pub(crate) mod messages;
mod openapi;
pub(crate) mod sessions;

use crush_domain::session::Timestamp;
use crush_ports::protocol::{self, Command, Connection, ServerState, ServerView};

pub(crate) use self::events::Event;
use crate::error::ApiError;
use crate::routing::{ApiResult, RequestContext, RouteTable};

/// In a route, `~` stands for `/v1/workspaces/{id}`.
pub(crate) fn routes() -> RouteTable {
    let mut table = RouteTable::default();
    lifecycle::add_routes(&mut table);
    sessions::add_routes(&mut table);
    agent::add_routes(&mut table);
    interactions::add_routes(&mut table);
    config::add_routes(&mut table);
    extensions::add_routes(&mut table);
    lsp::add_routes(&mut table);
    mcp::add_routes(&mut table);
    docs::add_routes(&mut table);
    table
}

fn required(name: &str, value: String) -> ApiResult<String> {
    if value.is_empty() { Err(ApiError::invalid(format!("{name} is required"))) } else { Ok(value) }
}

/// As Go writes a time, which for none is the start of the year 1.
fn rfc_3339(time: Option<Timestamp>) -> String {
    let time = time.and_then(|time| jiff::Timestamp::from_second(time).ok());
    time.map_or_else(|| "0001-01-01T00:00:00Z".into(), |time| time.to_string())
}

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

async fn run(call: RequestContext, command: Command) -> ApiResult<()> {
    Ok(call.space()?.command(command).await?)
}

/// Reads events until `pick` settles the request with one.
async fn until<T>(
    listener: &dyn Connection,
    mut pick: impl FnMut(protocol::Event) -> Option<ApiResult<T>>,
) -> ApiResult<T> {
    loop {
        let events = listener.events().await;
        if events.is_empty() {
            return Err(ApiError::conflict("the workspace has closed"));
        }
        if let Some(settled) = events.into_iter().find_map(&mut pick) {
            return settled;
        }
    }
}

fn error(view: &ServerView) -> Option<String> {
    if let ServerState::Failed(cause) = &view.state { Some(cause.clone()) } else { None }
}

fn connected_at(view: &ServerView) -> String {
    rfc_3339(Some(view.ready_at).filter(|&at| at > 0))
}
