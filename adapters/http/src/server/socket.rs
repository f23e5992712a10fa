//! Listens on a Unix socket that only the server's own user can use.

use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tokio::net::unix::{SocketAddr, UCred};
use tokio::net::{UnixListener, UnixStream};

use crate::workspace::Role;

/// How long to wait for an existing socket to accept or refuse a connection.
const PROBE_TIMEOUT: Duration = Duration::from_millis(200);

/// A listening socket, whose file is removed on drop.
pub(super) struct PrivateSocket {
    listener: UnixListener,
    path: PathBuf,
    /// Identifies our file, so that a socket which another server has since put at the path is not removed.
    inode: u64,
    /// The user namespace that a client must be in, if the server is restricted to its own.
    namespace: Option<PathBuf>,
}

impl PrivateSocket {
    /// A sandbox hides only the sockets that exist when a command starts, and a command could run anything through a
    /// later one. So a server that has started by itself refuses clients in another user namespace. One that the user
    /// has started may be meant for a container.
    pub(super) async fn bind(path: &Path, role: Role) -> io::Result<Self> {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket()) {
            remove_stale_socket(path).await?;
        }
        if let Some(folder) = path.parent() {
            crush_files::create_private_dir(folder)?;
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, PermissionsExt::from_mode(0o600))?;
        let namespace = if role == Role::Standalone { None } else { user_namespace("self") };
        Ok(Self { listener, path: path.to_owned(), inode: path.metadata()?.ino(), namespace })
    }

    fn admits(&self, peer: &UCred) -> bool {
        let peer_namespace = || user_namespace(&peer.pid()?.to_string());
        peer.uid() == rustix::process::geteuid().as_raw()
            && (self.namespace.is_none() || peer_namespace() == self.namespace)
    }
}

/// Identifies a process's user namespace. It is `None` on a system that has none.
fn user_namespace(process: &str) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{process}/ns/user")).ok()
}

/// Removes the socket that a dead server left behind. It fails if a server still listens there.
async fn remove_stale_socket(path: &Path) -> io::Result<()> {
    match tokio::time::timeout(PROBE_TIMEOUT, UnixStream::connect(path)).await {
        Ok(Err(error)) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path),
        Ok(Err(error)) => Err(error),
        Ok(Ok(_)) | Err(_) => Err(io::Error::other("a server is running there already")),
    }
}

impl axum::serve::Listener for PrivateSocket {
    type Io = UnixStream;
    type Addr = SocketAddr;

    /// Checks each peer's user, because another user may have connected before the file's mode was set.
    async fn accept(&mut self) -> (UnixStream, SocketAddr) {
        loop {
            let (stream, address) = axum::serve::Listener::accept(&mut self.listener).await;
            if stream.peer_cred().is_ok_and(|peer| self.admits(&peer)) {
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
        if self.path.metadata().is_ok_and(|metadata| metadata.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
