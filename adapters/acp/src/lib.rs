//! The Agent Client Protocol, version 1, by which an editor drives the agent.
//!
//! This crate is a front end: it knows our protocol and never the engine.

mod agent;
mod rpc;
mod session;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crush_domain::permission::Mode;
use crush_ports::hosting::Host;
use tokio::io::{AsyncRead, AsyncWrite};

use self::agent::Agent;
use self::rpc::{Peer, Reader};

/// How long an editor that has left is offered what is still unsent.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// Serves one editor until its input ends or `stop` comes. Sessions start in `mode`.
pub async fn serve(
    host: Arc<dyn Host>,
    mode: Mode,
    (input, output): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
    stop: impl Future<Output = ()>,
) {
    let peer = Peer::writing_to(output);
    let (agent, mut reader) = (Arc::new(Agent::new(host, mode, peer.clone())), Reader::new(input));
    let listen = async {
        while let Some(message) = reader.next().await {
            agent.receive(message).await;
        }
    };
    tokio::select! {
        () = listen => {}
        () = stop => {}
    }
    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, agent.finish()).await;
    agent.close().await;
    let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, peer.flush()).await;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
