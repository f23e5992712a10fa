//! Runs a command on a pseudo-terminal of its own, so that it can be typed into.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};

use crate::{Pipe, Tree, platform};

pub const TERMINAL_ROWS: u16 = 50;
pub const TERMINAL_COLUMNS: u16 = 160;

/// The input of a pseudo-terminal.
#[derive(Debug)]
pub struct Keyboard(ChildStdin);

impl Keyboard {
    /// A terminal silently drops what a line has beyond about this length.
    pub const MAX_LINE_BYTES: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

    /// Types `text`. This waits for as long as the terminal's buffer is full.
    pub async fn type_text(&mut self, text: &str) -> io::Result<()> {
        self.0.write_all(text.as_bytes()).await
    }
}

/// Starts the command with a new terminal as its three streams. Returns it with the terminal's output and input.
pub fn spawn_in_terminal(mut command: Command) -> io::Result<(Tree, Pipe, Keyboard)> {
    let (output, input) = platform::attach_terminal(&mut command, TERMINAL_ROWS, TERMINAL_COLUMNS)?;
    Ok((Tree::spawn(command)?, Pipe(output), Keyboard(input)))
}
