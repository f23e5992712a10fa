//! `crush serve` and its client.
//!
//! The server is a front end: it knows the protocol, and must never know how a turn is carried out.
//! It speaks Go Crush's API to any program, and the protocol itself to our own client.

mod address;
mod api;
mod client;
mod error;
mod event_stream;
mod routing;
mod server;
mod wire;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::address::Address;
pub use self::client::{Client, Entry, Launcher, Remote};
pub use self::server::{Lifetimes, Server};
pub use self::wire::{Build, RemoteOptions, Request};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
