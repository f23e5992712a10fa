//! Taking connections, on each kind of address.

use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use crush_domain::failure::Failure;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::Address;

/// So that a client whose machine has vanished does not hold a workspace for ever.
const KEEPALIVE: TcpKeepalive = {
    let keepalive = TcpKeepalive::new().with_time(Duration::from_secs(30));
    #[cfg(not(target_os = "openbsd"))]
    let keepalive = keepalive.with_interval(Duration::from_secs(10));
    keepalive
};

pub(super) enum Listener {
    #[cfg(unix)]
    Socket(socket::PrivateSocket),
    Tcp(TcpListener),
    #[cfg(windows)]
    Pipe(super::pipe::Pipe),
}

impl Listener {
    pub(super) async fn bind(address: &Address) -> Result<(Self, Address), Failure> {
        let failed = |error: std::io::Error| {
            Failure::new(format!("cannot listen on {address}: {error}")).hint("choose another address with --host")
        };
        let mut bound = address.clone();
        let listener = match &mut bound {
            #[cfg(unix)]
            Address::Socket(path) => Self::Socket(socket::PrivateSocket::bind(path).await.map_err(failed)?),
            #[cfg(windows)]
            Address::Pipe(name) => Self::Pipe(super::pipe::Pipe::bind(name).map_err(failed)?),
            Address::Tcp(url) => {
                let listener = TcpListener::bind(&*url.socket_addrs(|| None).map_err(failed)?).await.map_err(failed)?;
                // It fails only for a URL without a host.
                let _ = url.set_port(Some(listener.local_addr().map_err(failed)?.port()));
                Self::Tcp(listener)
            }
            other => return Err(other.unsupported()),
        };
        Ok((listener, bound))
    }

    /// Returns once `closed` is cancelled and every connection has ended.
    pub(super) async fn serve(self, router: Router, closed: CancellationToken) {
        let closed = closed.cancelled_owned();
        // Axum goes on after any error, so none comes back.
        let _ = match self {
            #[cfg(unix)]
            Self::Socket(socket) => axum::serve(socket, router).with_graceful_shutdown(closed).await,
            #[cfg(windows)]
            Self::Pipe(pipe) => axum::serve(pipe, router).with_graceful_shutdown(closed).await,
            Self::Tcp(listener) => {
                let tuned = listener.tap_io(|stream| {
                    // These fail only on a connection that has already ended.
                    let _ = stream.set_nodelay(true).and(SockRef::from(&*stream).set_tcp_keepalive(&KEEPALIVE));
                });
                axum::serve(tuned, router).with_graceful_shutdown(closed).await
            }
        };
    }
}

#[cfg(unix)]
mod socket {
    use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
    use std::path::{Path, PathBuf};
    use std::time::Duration;
    use std::{fs, io};

    use tokio::net::unix::SocketAddr;
    use tokio::net::{UnixListener, UnixStream};

    const PROBE_FOR: Duration = Duration::from_millis(200);

    pub(in crate::server) struct PrivateSocket {
        listener: UnixListener,
        path: PathBuf,
        inode: u64,
    }

    impl PrivateSocket {
        pub(super) async fn bind(path: &Path) -> io::Result<Self> {
            if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
                match tokio::time::timeout(PROBE_FOR, UnixStream::connect(path)).await {
                    Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                    Ok(Err(error)) => return Err(error),
                    _ => return Err(io::Error::other("a server is running there already")),
                }
            }
            path.parent().map_or(Ok(()), crush_files::create_private_dir)?;
            let listener = UnixListener::bind(path)?;
            fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
            Ok(Self { listener, path: path.to_owned(), inode: path.metadata()?.ino() })
        }
    }

    impl axum::serve::Listener for PrivateSocket {
        type Io = UnixStream;
        type Addr = SocketAddr;

        /// The peer is checked too, since it may have connected before the mode was set.
        async fn accept(&mut self) -> (UnixStream, SocketAddr) {
            loop {
                let (stream, address) = axum::serve::Listener::accept(&mut self.listener).await;
                if stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
                    return (stream, address);
                }
            }
        }

        fn local_addr(&self) -> io::Result<SocketAddr> {
            self.listener.local_addr()
        }
    }

    impl Drop for PrivateSocket {
        fn drop(&mut self) {
            if self.path.metadata().is_ok_and(|found| found.ino() == self.inode) {
                let _ = fs::remove_file(&self.path);
            }
        }
    }
}
