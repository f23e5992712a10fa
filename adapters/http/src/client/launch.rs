//! Starting a server when there is none, or it is out of date.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::text;
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::Remote;
use super::transport::{Method, Transport, TransportError};
use crate::Build;

const POLL: Duration = Duration::from_millis(5);
/// A server may exit as idle just as a client comes.
const TRIES: usize = 3;

#[derive(Debug, Clone)]
pub struct Launcher {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// For its lock and its output.
    pub folder: PathBuf,
    pub ready_within: Duration,
}

/// Does `work` once a server is there.
pub(super) async fn with_server<T, F: Future<Output = Result<T, TransportError>>>(
    remote: &Remote,
    transport: &Transport,
    work: impl Fn() -> F,
) -> Result<T, TransportError> {
    let Some(launcher) = &remote.launcher else { return work().await };
    let mut tries = 1..TRIES;
    loop {
        let late = |_| {
            TransportError::Refused(launcher.failed(&format!("it was not ready within {:?}", launcher.ready_within)))
        };
        timeout(launcher.ready_within, launcher.provide(&remote.build, transport)).await.map_err(late)??;
        match work().await {
            Err(TransportError::Unavailable(_)) if tries.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

impl Launcher {
    async fn provide(&self, ours: &Build, transport: &Transport) -> Result<(), TransportError> {
        if transport.get::<Build>("version").await.is_ok_and(|theirs| theirs == *ours) {
            return Ok(());
        }
        let failed = |error: std::io::Error| TransportError::Refused(self.failed(&error.to_string()));
        crush_files::create_private_dir(&self.folder).map_err(failed)?;
        let _lock = loop {
            match crush_files::lock_within(&self.folder.join("start"), Duration::ZERO) {
                Err(error) if error.kind() == std::io::ErrorKind::TimedOut => sleep(POLL).await,
                locked => break locked.map_err(failed)?,
            }
        };
        if Self::keeps_running(ours, transport).await? {
            return Ok(());
        }
        let log = |name| File::create(self.folder.join(name)).map_err(failed);
        let mut command = tokio::process::Command::new(&self.program);
        // The variable is meant for this client's project, and not for all that the server will open.
        command.args(&self.arguments).env_remove("CRUSH_TRUST_PROJECT").stdin(Stdio::null());
        let mut server = command.stdout(log("stdout.log")?).stderr(log("stderr.log")?).spawn().map_err(failed)?;
        while transport.send(Method::GET, "health", None::<&()>).await.is_err() {
            if timeout(POLL, server.wait()).await.is_ok() {
                let said = std::fs::read_to_string(self.folder.join("stderr.log")).unwrap_or_default();
                let said = said.lines().next().unwrap_or("it exited").trim_start_matches("error: ");
                return Err(TransportError::Refused(self.failed(&text::one_line(said, 500))));
            }
        }
        Ok(())
    }

    /// Whether a server is there to stay. One of another build is asked to go, and does if it is idle.
    async fn keeps_running(ours: &Build, transport: &Transport) -> Result<bool, TransportError> {
        loop {
            match transport.get::<Build>("version").await {
                Ok(theirs) if theirs == *ours => return Ok(true),
                Ok(_) => {
                    let asked =
                        transport.send(Method::POST, "control", Some(&json!({"command": "shutdown_if_idle"}))).await;
                    if matches!(asked, Err(TransportError::Refused(_))) {
                        return Ok(true);
                    }
                    sleep(POLL).await;
                }
                Err(TransportError::Unavailable(_)) => return Ok(false),
                Err(refusal) => return Err(refusal),
            }
        }
    }

    fn failed(&self, cause: &str) -> Failure {
        Failure::new(format!("cannot start a server: {cause}"))
            .hint(format!("its logs are in {}", self.folder.display()))
    }
}
