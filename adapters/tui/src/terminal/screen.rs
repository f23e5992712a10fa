//! What the event loop needs from a terminal, so that tests can put a fake in its place.

use std::io;

use ratatui::Frame;

use crate::input::Input;

/// A terminal that can be drawn on and read from.
pub(crate) trait Screen {
    /// Shows the frame that `paint` draws.
    fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()>;

    /// Writes escape sequences that draw nothing, such as one that sets the window's title.
    fn write(&mut self, sequences: &str) -> io::Result<()>;

    /// Restores the terminal, so that another program can use it until [`Screen::resume`].
    fn release(&mut self);

    /// Takes the terminal back after [`Screen::release`].
    fn resume(&mut self) -> io::Result<()>;

    /// Stops the process until the shell continues it. Call this between a release and a resume.
    fn suspend(&mut self) -> io::Result<()>;

    /// Waits for input. The list is empty if the screen only needs to be redrawn, as after a resize. Dropping the
    /// future loses no input.
    async fn input(&mut self) -> io::Result<Vec<Input>>;
}
