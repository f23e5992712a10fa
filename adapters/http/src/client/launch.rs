//! Starts a server when none is running, or when the one that is running is idle and of another build.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::text;
use reqwest::Method;
use serde_json::json;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::transport::{Transport, TransportError};
use crate::wire::Build;

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How much of a failed server's first line of output is shown.
const MAX_CAUSE_CHARS: usize = 500;

/// The command that starts a server.
#[derive(Debug, Clone)]
pub struct Launcher {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The folder for the server's output, and for the lock that lets only one client start it.
    pub folder: PathBuf,
    /// How long the server gets to start answering.
    pub ready_within: Duration,
}

impl Launcher {
    /// Returns once a server answers at the transport's address.
    pub(super) async fn ensure_running(&self, our_build: &Build, transport: &Transport) -> Result<(), TransportError> {
        match timeout(self.ready_within, self.start_if_needed(our_build, transport)).await {
            Ok(result) => result,
            Err(_) => Err(self.launch_error(format!("it was not ready within {:?}", self.ready_within))),
        }
    }

    async fn start_if_needed(&self, our_build: &Build, transport: &Transport) -> Result<(), TransportError> {
        let running_build = transport.get_json::<Build>("version").await;
        if running_build.is_ok_and(|build| build == *our_build) {
            return Ok(());
        }
        let _start_lock = self.lock_start().await.map_err(|error| self.launch_error(error))?;
        // Another client may have started a server while this one waited for the lock.
        if stop_outdated_server(our_build, transport).await? == AddressState::InUse {
            return Ok(());
        }
        let mut server = self.spawn().map_err(|error| self.launch_error(error))?;
        while transport.send_empty(Method::GET, "health").await.is_err() {
            let has_exited = timeout(POLL_INTERVAL, server.wait()).await.is_ok();
            if has_exited {
                return Err(self.launch_error(self.exit_cause()));
            }
        }
        Ok(())
    }

    /// Takes the lock on starting the server. It polls, because waiting for a file lock would block the runtime.
    async fn lock_start(&self) -> io::Result<File> {
        crush_files::create_private_dir(&self.folder)?;
        loop {
            match crush_files::lock_within(&self.folder.join("start"), Duration::ZERO) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => sleep(POLL_INTERVAL).await,
                result => return result,
            }
        }
    }

    fn spawn(&self) -> io::Result<Child> {
        Command::new(&self.program)
            .args(&self.arguments)
            // This variable is meant for this client's project, and not for every project that the server will open.
            .env_remove("CRUSH_TRUST_PROJECT")
            .stdin(Stdio::null())
            .stdout(File::create(self.folder.join("stdout.log"))?)
            .stderr(File::create(self.folder.join("stderr.log"))?)
            .spawn()
    }

    /// The error that a server printed before it exited.
    fn exit_cause(&self) -> String {
        let stderr = std::fs::read_to_string(self.folder.join("stderr.log")).unwrap_or_default();
        let first_line = stderr.lines().next().unwrap_or("it exited");
        text::one_line(first_line.trim_start_matches("error: "), MAX_CAUSE_CHARS)
    }

    fn launch_error(&self, cause: impl std::fmt::Display) -> TransportError {
        let failure = Failure::new(format!("cannot start a server: {cause}"));
        TransportError::Refused(failure.hint(format!("its logs are in {}", self.folder.display())))
    }
}

#[derive(PartialEq)]
enum AddressState {
    /// No server is there, so one can be started.
    Free,
    /// A server is there to stay: it is of our build, or other clients are using it.
    InUse,
}

/// Asks a server of another build to exit, which it does only if it is idle, and waits until it has gone.
async fn stop_outdated_server(our_build: &Build, transport: &Transport) -> Result<AddressState, TransportError> {
    loop {
        match transport.get_json::<Build>("version").await {
            Ok(build) if build == *our_build => return Ok(AddressState::InUse),
            Ok(_) => {}
            Err(TransportError::Unavailable(_)) => return Ok(AddressState::Free),
            Err(refusal) => return Err(refusal),
        }
        let response = transport.post("control", &json!({"command": "shutdown_if_idle"})).await;
        if matches!(response, Err(TransportError::Refused(_))) {
            return Ok(AddressState::InUse);
        }
        sleep(POLL_INTERVAL).await;
    }
}
