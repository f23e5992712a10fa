//! The handlers of the server's routes, grouped by subject. Each module lists its routes in `add_routes`.
//!
//! All modules but `internal` make up the REST API that Go Crush's clients know. The name and the doc comments of a
//! type that derives `JsonSchema` are published in that API's OpenAPI description.

mod agent;
mod config;
mod control;
mod docs;
mod files;
mod interactions;
mod internal;
mod lsp;
mod mcp;
mod openapi;
mod project;
mod sessions;
mod skills;
mod workspaces;

use crate::routing::RouteTable;

/// Every route that the server answers, in the order in which the API's description lists them.
pub(crate) fn routes() -> RouteTable {
    let mut table = RouteTable::default();
    control::add_routes(&mut table);
    workspaces::add_routes(&mut table);
    sessions::add_routes(&mut table);
    files::add_routes(&mut table);
    agent::add_routes(&mut table);
    interactions::add_routes(&mut table);
    config::add_routes(&mut table);
    project::add_routes(&mut table);
    skills::add_routes(&mut table);
    lsp::add_routes(&mut table);
    mcp::add_routes(&mut table);
    docs::add_routes(&mut table);
    internal::add_routes(&mut table);
    table
}

/// The routes that our own client needs in order to reach a workspace that is open already.
pub(crate) fn routes_for_guests() -> RouteTable {
    let mut table = RouteTable::default();
    control::add_client_routes(&mut table);
    internal::add_routes(&mut table);
    table
}
