//! What the event loop needs from a terminal, so that tests can put a fake in its place.

use std::io;

use ratatui::Frame;

use crate::input::Input;

/// A terminal that can be drawn on and read from.
pub(crate) trait Screen {
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()>;

    /// Writes escape sequences that draw nothing.
    fn write(&mut self, sequences: &str) -> io::Result<()>;

    /// Leaves the terminal to another program until [`Screen::resume`].
    fn release(&mut self);

    fn resume(&mut self) -> io::Result<()>;

    /// Stops the process, between a release and a resume, until the shell continues it.
    fn suspend(&mut self) -> io::Result<()>;

    /// Waits for input, which is empty after a resize. Dropping the future loses nothing.
    async fn input(&mut self) -> io::Result<Vec<Input>>;
}
