use std::io::{self, PipeWriter};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;

use crate::platform;

/// Our end of a pipe that can take both of a child's streams.
#[derive(Debug)]
pub struct Pipe(ChildStdout);

impl Pipe {
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(platform::as_stream(reader)?), writer))
    }

    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).await
    }

    /// Reads only what has been written already.
    pub async fn read_waiting(&mut self, buffer: &mut [u8]) -> usize {
        platform::read_waiting(&mut self.0, buffer).await
    }
}
