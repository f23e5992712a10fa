//! The HTTP client and server-sent events.
//!
//! This crate knows no other of ours, and must never know what a request is for.

mod body;
mod client;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod network;
pub mod sse;

#[cfg(any(test, fuzzing))]
pub use self::fuzz::events as fuzz;

pub use reqwest::Url;

pub use self::body::{read_all, read_start, release};
pub use self::client::{Http, direct, is_link_local, is_loopback, root_cause};
