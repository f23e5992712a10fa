//! `crush serve` and its client.
//!
//! The server is a front end: it knows the protocol, and must never know how a turn is carried out. It offers Go
//! Crush's REST API to any program, and the protocol itself to our own client.
//!
//! On the server's side, each of these modules uses only those above it:
//!
//! - `payload` has the JSON objects and events of the REST API.
//! - `workspace` keeps workspaces open for their clients, and broadcasts their events.
//! - `routing` has the table of routes, and decodes and encodes bodies.
//! - `api` has the handler of each route.
//! - `server` listens, checks who is calling, and shuts down.
//!
//! `client` shares only `address` and `wire` with them.

mod address;
mod api;
mod client;
mod error;
mod event_stream;
mod payload;
mod routing;
mod server;
mod wire;
mod workspace;

pub use self::address::Address;
pub use self::client::{Client, JoinOutcome, Launcher, Remote};
pub use self::server::Server;
pub use self::wire::{Build, JoinRequest, JoinTarget, RemoteOptions};
pub use self::workspace::{Lifetimes, Role};
