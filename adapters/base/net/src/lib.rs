//! The HTTP client that every adapter shares, and a parser of server-sent events.
//!
//! This crate depends on no other crate of ours, and must never know what a request is for.

mod body;
mod client;
mod error;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod network;
pub mod sse;

#[cfg(any(test, fuzzing))]
pub use self::fuzz::events as fuzz;

pub use reqwest::Url;

pub use self::body::{drain_in_background, read_all, read_start};
pub use self::client::{Http, direct, is_link_local, is_loopback};
pub use self::error::root_cause;
