//! Listening on a Windows named pipe. By default only its owner may write to it, and only from this machine.

use std::io;
use std::time::Duration;

use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub(super) struct Pipe {
    name: String,
    /// There is always one, so that a client never finds the pipe missing.
    waiting: NamedPipeServer,
}

impl Pipe {
    pub(super) fn bind(name: &str) -> io::Result<Self> {
        Ok(Self { name: name.to_owned(), waiting: ServerOptions::new().first_pipe_instance(true).create(name)? })
    }
}

impl axum::serve::Listener for Pipe {
    type Io = NamedPipeServer;
    type Addr = ();

    async fn accept(&mut self) -> (NamedPipeServer, ()) {
        loop {
            let connected = self.waiting.connect().await;
            let next = ServerOptions::new().create(&self.name);
            match next.map(|next| std::mem::replace(&mut self.waiting, next)) {
                Ok(instance) if connected.is_ok() => return (instance, ()),
                _ => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
