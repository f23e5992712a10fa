//! Listens on a Windows named pipe. By default only the pipe's owner may write to it, and only from this machine.

use std::io;
use std::time::Duration;

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// A named pipe. Each client is connected to an instance of its own.
pub(super) struct Pipe {
    name: String,
    /// The instance for the next client. There is always one, so that a client never finds the pipe missing.
    waiting: NamedPipeServer,
}

impl Pipe {
    pub(super) fn bind(name: &str) -> io::Result<Self> {
        let waiting = ServerOptions::new().first_pipe_instance(true).create(name)?;
        Ok(Self { name: name.to_owned(), waiting })
    }
}

impl axum::serve::Listener for Pipe {
    type Io = NamedPipeServer;
    type Addr = ();

    async fn accept(&mut self) -> (NamedPipeServer, ()) {
        loop {
            let connected = self.waiting.connect().await;
            if let Ok(next) = ServerOptions::new().create(&self.name) {
                let instance = std::mem::replace(&mut self.waiting, next);
                if connected.is_ok() {
                    return (instance, ());
                }
            }
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
