//! A Bash interpreter and `jq`, for machines that lack them.
//!
//! This crate knows no other of ours. Each entry takes over its process, since the interpreter cannot
//! be cancelled and changes signal handling: call them only in a child that was started for the job.

#[cfg_attr(any(target_os = "netbsd", target_os = "openbsd", target_os = "illumos"), path = "no_brush.rs")]
mod brush;
mod host;
pub mod jq;

pub use self::brush::{run_command, run_hosted};
pub use self::host::{Host, Location, PROBLEM_MARK};
