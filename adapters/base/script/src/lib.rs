//! A Bash interpreter and `jq`, for machines that lack them.
//!
//! This crate knows no other of ours. Each entry takes over its process, since the interpreter cannot
//! be cancelled and changes signal handling: call them only in a child that was started for the job.

mod feed;
mod hosted;
mod interpreter;
pub mod jq;

pub use self::hosted::{Host, Location, PROBLEM_MARK, run_hosted};
pub use self::interpreter::run_command;
