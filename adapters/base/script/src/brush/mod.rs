//! The interpreter, which is brush.

mod feed;
mod hosted;
mod interpreter;

pub use self::hosted::run_hosted;
pub use self::interpreter::run_command;
