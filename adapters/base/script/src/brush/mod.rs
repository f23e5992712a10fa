//! The Bash interpreter, which is built on the brush crate.

mod feed;
mod hosted;
mod interpreter;
mod sourced_files;

pub use self::hosted::run_hosted;
pub use self::interpreter::run_command;
