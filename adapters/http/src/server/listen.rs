//! Accepts connections on each kind of address.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use crush_domain::failure::Failure;
use crush_net::Url;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

#[cfg(windows)]
use super::pipe::Pipe;
#[cfg(unix)]
use super::socket::PrivateSocket;
use crate::address::Address;
use crate::workspace::Role;

/// Without keepalive probes, a client whose machine has vanished would keep its workspace open for ever.
const KEEPALIVE: TcpKeepalive = {
    let keepalive = TcpKeepalive::new().with_time(Duration::from_secs(30));
    #[cfg(not(target_os = "openbsd"))]
    let keepalive = keepalive.with_interval(Duration::from_secs(10));
    keepalive
};

pub(super) enum Listener {
    #[cfg(unix)]
    Socket(PrivateSocket),
    Tcp(TcpListener),
    #[cfg(windows)]
    Pipe(Pipe),
}

impl Listener {
    /// Also returns the address that was bound, in which a port of 0 is replaced with the real one.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only a socket depends on the role"))]
    pub(super) async fn bind(address: &Address, role: Role) -> Result<(Self, Address), Failure> {
        let mut bound = address.clone();
        let result = match &mut bound {
            #[cfg(unix)]
            Address::Socket(path) => PrivateSocket::bind(path, role).await.map(Self::Socket),
            #[cfg(windows)]
            Address::Pipe(name) => Pipe::bind(name).map(Self::Pipe),
            Address::Tcp(url) => bind_tcp(url).await.map(Self::Tcp),
            other => return Err(other.unsupported()),
        };
        let listener = result.map_err(|error| {
            Failure::new(format!("cannot listen on {address}: {error}")).hint("choose another address with --host")
        })?;
        Ok((listener, bound))
    }

    /// Returns once `stop` is cancelled and every connection has ended.
    pub(super) async fn serve(self, router: Router, stop: CancellationToken) {
        let stop = stop.cancelled_owned();
        // Axum carries on after any error, so the result is always `Ok`.
        let _ = match self {
            #[cfg(unix)]
            Self::Socket(socket) => axum::serve(socket, router).with_graceful_shutdown(stop).await,
            #[cfg(windows)]
            Self::Pipe(pipe) => axum::serve(pipe, router).with_graceful_shutdown(stop).await,
            Self::Tcp(listener) => {
                axum::serve(listener.tap_io(set_tcp_options), router).with_graceful_shutdown(stop).await
            }
        };
    }
}

/// Binds the URL's host and port, and writes the port that was bound back into the URL.
async fn bind_tcp(url: &mut Url) -> io::Result<TcpListener> {
    let candidates = url.socket_addrs(|| None)?;
    let listener = TcpListener::bind(candidates.as_slice()).await?;
    // Setting a port fails only for a URL without a host.
    let _ = url.set_port(Some(listener.local_addr()?.port()));
    Ok(listener)
}

/// Errors are ignored, because they occur only on a connection that has already ended.
fn set_tcp_options(stream: &mut TcpStream) {
    let _ = stream.set_nodelay(true);
    let _ = SockRef::from(&*stream).set_tcp_keepalive(&KEEPALIVE);
}
