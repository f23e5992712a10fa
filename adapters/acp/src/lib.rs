//! The Agent Client Protocol (ACP), version 1, by which an editor drives the agent.
//!
//! This crate is a front end: it knows our protocol and never the engine. `rpc` reads and writes JSON-RPC, `agent`
//! answers the editor's requests, and `session` runs prompts and tells the editor what happens in them.

mod agent;
mod rpc;
mod session;
mod workspaces;

use std::sync::Arc;
use std::time::Duration;

use crush_domain::permission::Mode;
use crush_ports::hosting::Host;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use self::agent::Agent;
use self::rpc::{Peer, Reader};

/// The time that each step of shutting down may wait for the editor, which may have stopped reading.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// Serves one editor until its input ends or `stop` completes. Sessions start in `mode`.
pub async fn serve(
    host: Arc<dyn Host>,
    mode: Mode,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + Send + 'static,
    stop: impl Future<Output = ()>,
) {
    let peer = Arc::new(Peer::start(output));
    let agent = Arc::new(Agent::new(host, mode, peer.clone()));
    let mut reader = Reader::new(input);
    let listen = async {
        while let Some(message) = reader.next().await {
            agent.handle_message(message).await;
        }
    };
    tokio::select! {
        () = listen => {}
        () = stop => {}
    }
    let _ = timeout(SHUTDOWN_TIMEOUT, agent.finish_requests()).await;
    agent.close_workspaces().await;
    let _ = timeout(SHUTDOWN_TIMEOUT, peer.flush()).await;
}
