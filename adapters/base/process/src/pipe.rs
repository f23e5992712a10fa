//! A pipe that takes both stdout and stderr of a child, so that their order is kept.

use std::io::{self, PipeWriter};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;

use crate::platform;

/// The reading end of the pipe, or of a pseudo-terminal.
#[derive(Debug)]
pub struct Pipe(pub(crate) ChildStdout);

impl Pipe {
    /// Creates a pipe, and returns it with the end to give to the child.
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(platform::as_stream(reader)?), writer))
    }

    /// Waits for output, and returns its length. That is 0 once every writer has closed the pipe.
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).await
    }

    /// Reads only what has been written already, and does not wait for more.
    pub async fn read_available(&mut self, buffer: &mut [u8]) -> usize {
        platform::read_available(&mut self.0, buffer).await
    }
}
