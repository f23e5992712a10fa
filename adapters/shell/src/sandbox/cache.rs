//! Keeps one sandbox for all of a workspace's commands, so that one command can reach a server that another started.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::{self, SandboxPolicy, SandboxStatus};
use crush_domain::settings::Settings;
use crush_process::Shell;
use parking_lot::Mutex;

use super::SandboxBackend;
use super::confine::Sandbox;

/// Holds the sandbox for the latest settings. A job keeps an earlier one for as long as it runs.
pub(crate) struct SandboxCache {
    shell: Shell,
    latest: Mutex<Option<Entry>>,
}

struct Entry {
    policy: Arc<SandboxPolicy>,
    /// A failure is kept too, with its reason, so that it is not tried again for every command.
    backend: Result<Arc<SandboxBackend>, String>,
}

impl Entry {
    fn can_serve(&self, policy: &SandboxPolicy) -> bool {
        // Clients with different keys share one sandbox, since variables are withheld from each command.
        let comparable = SandboxPolicy { withheld: policy.withheld.clone(), ..SandboxPolicy::clone(&self.policy) };
        if comparable != *policy {
            return false;
        }
        match &self.backend {
            Ok(backend) => backend.is_alive(),
            Err(_) => true,
        }
    }
}

impl SandboxCache {
    pub(crate) fn new(shell: Shell) -> Self {
        Self { shell, latest: Mutex::new(None) }
    }

    /// Returns the sandbox, or `None` if the settings want none. One that is wanted and cannot be made is an error.
    pub(crate) fn require(&self, settings: &Settings) -> Result<Option<Sandbox>, Failure> {
        let Some(policy) = &settings.sandbox else { return Ok(None) };
        match self.get_or_build(policy) {
            Ok(sandbox) => Ok(Some(sandbox)),
            Err(reason) => Err(sandbox::unavailable(&reason)),
        }
    }

    /// Builds the sandbox if it is wanted, since only that shows whether it works.
    pub(crate) fn status(&self, settings: &Settings) -> SandboxStatus {
        let Some(policy) = &settings.sandbox else { return SandboxStatus::Off };
        match self.get_or_build(policy) {
            Ok(sandbox) => SandboxStatus::On { has_network: sandbox.has_network() },
            Err(reason) => SandboxStatus::Unavailable(reason),
        }
    }

    pub(crate) fn close(&self) {
        *self.latest.lock() = None;
    }

    fn get_or_build(&self, policy: &Arc<SandboxPolicy>) -> Result<Sandbox, String> {
        let mut latest = self.latest.lock();
        // An outdated sandbox is dropped before its successor is built.
        if latest.as_ref().is_some_and(|entry| !entry.can_serve(policy)) {
            *latest = None;
        }
        let entry = latest.get_or_insert_with(|| Entry {
            policy: Arc::clone(policy),
            backend: SandboxBackend::build(policy, &self.shell).map(Arc::new),
        });
        let backend = entry.backend.clone()?;
        Ok(Sandbox::new(Arc::clone(policy), backend))
    }
}
