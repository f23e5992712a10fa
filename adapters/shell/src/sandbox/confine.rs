//! Rewrites a command so that it runs inside the sandbox. Nothing here depends on the system.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;

use crush_domain::permission::sandbox::SandboxPolicy;
use tokio::process::Command;

use super::SandboxBackend;

/// A workspace's shared sandbox, together with the policy for one command in it.
#[derive(Debug, Clone)]
pub(crate) struct Sandbox {
    policy: Arc<SandboxPolicy>,
    backend: Arc<SandboxBackend>,
}

impl Sandbox {
    pub(super) fn new(policy: Arc<SandboxPolicy>, backend: Arc<SandboxBackend>) -> Self {
        Self { policy, backend }
    }

    pub(crate) fn has_network(&self) -> bool {
        self.policy.has_network
    }

    /// Hides `paths` as well. This applies only to the commands that this value confines.
    pub(crate) fn hide(&mut self, paths: Vec<PathBuf>) {
        Arc::make_mut(&mut self.policy).hidden.extend(paths);
    }

    /// Whether commands cannot read the file whose real path is `path`. A hidden folder that holds a writable one
    /// stays open.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        let is_kept_open = |hidden: &Path| self.policy.writable.iter().any(|top| top.starts_with(hidden));
        self.policy.hidden.iter().any(|hidden| path.starts_with(hidden) && !is_kept_open(hidden))
    }

    /// Returns the paths that commands must not write although they lie in a writable folder.
    pub(super) fn guarded_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.policy.guarded.iter().filter(|path| self.is_in_writable_folder(path))
    }

    /// Returns a command that runs `plain` inside the sandbox.
    pub(crate) fn confine(&self, plain: &Command) -> Command {
        let plain = plain.as_std();
        let mut command = self.backend.wrapper_command(&self.policy);
        command.arg(plain.get_program()).args(plain.get_args()).env_clear();
        command.current_dir(plain.get_current_dir().unwrap_or(Path::new(".")));
        for (name, value) in plain.get_envs() {
            if let Some(value) = value
                && !self.withholds(name)
            {
                command.env(name, value);
            }
        }
        if !self.has_writable_tmpdir(plain) {
            command.env("TMPDIR", self.backend.scratch_dir());
        }
        self.redirect_caches(&mut command);
        command
    }

    fn withholds(&self, variable: &OsStr) -> bool {
        self.policy.withheld.iter().any(|withheld| variable == &**withheld)
    }

    fn has_writable_tmpdir(&self, command: &process::Command) -> bool {
        let Some((_, Some(tmpdir))) = command.get_envs().find(|(name, _)| *name == "TMPDIR") else { return false };
        crush_files::resolve(Path::new(tmpdir)).is_ok_and(|real| self.is_in_writable_folder(&real))
    }

    /// Points each cache that cannot be written in place at an empty folder, unless builds need what is in it.
    fn redirect_caches(&self, command: &mut Command) {
        for cache in &self.policy.caches {
            if self.is_in_writable_folder(&cache.path) || self.backend.has_overlay(&cache.path) {
                continue;
            }
            if cache.is_disposable || !cache.path.exists() {
                command.env(&cache.variable, self.backend.scratch_dir().join(".caches").join(&cache.variable));
            }
        }
    }

    fn is_in_writable_folder(&self, path: &Path) -> bool {
        self.policy.writable.iter().any(|top| path.starts_with(top))
    }
}
