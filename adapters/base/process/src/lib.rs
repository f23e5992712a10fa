//! Child processes that cannot reach our terminal, cannot flood our memory and end when we do.
//!
//! This crate knows no other of ours.

mod capture;
mod census;
mod output;
mod server;
mod shell;
mod tree;

pub use self::capture::Capture;
pub use self::output::{Output, output};
pub use self::server::Server;
pub use self::shell::{Shell, UNATTENDED, find_program};
pub use self::tree::{Tree, exit_code};
