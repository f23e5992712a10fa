//! A Bash interpreter and `jq`, for machines that lack them.
//!
//! Each entry point takes over its process, since the interpreter cannot be cancelled and changes signal handling. Call
//! them only in a child that was started for that purpose. This crate depends on no other crate of ours.

#[cfg_attr(any(target_os = "netbsd", target_os = "openbsd", target_os = "illumos"), path = "no_brush.rs")]
mod brush;
mod host;
pub mod jq;

pub use self::brush::{run_command, run_hosted};
pub use self::host::{Host, Location, PROBLEM_MARK};
