//! Child processes that cannot reach our terminal, cannot flood our memory and end when we do.
//!
//! This crate depends on no other crate of ours.

mod capture;
mod output;
mod pipe;
#[cfg_attr(unix, path = "platform/unix/mod.rs")]
#[cfg_attr(windows, path = "platform/windows.rs")]
mod platform;
mod server;
mod shell;
mod terminal;
mod tree;

pub use self::capture::Capture;
pub use self::output::{Output, output};
pub use self::pipe::Pipe;
pub use self::platform::{ProcessRecord, exit_code, leave_terminal};
pub use self::server::Server;
pub use self::shell::{Shell, UNATTENDED, command_for, find_bash, find_program};
pub use self::terminal::{Keyboard, TERMINAL_COLUMNS, TERMINAL_ROWS, spawn_in_terminal};
pub use self::tree::Tree;
