//! Confining commands, by whatever the system has for that.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crush_domain::failure::Failure;
use crush_domain::permission::sandbox::{self, SandboxPolicy, SandboxStatus};
use crush_domain::settings::Settings;
use crush_process::Shell;
use tokio::process::Command;

#[cfg(target_os = "linux")]
use self::linux::SandboxBackend;
#[cfg(target_os = "linux")]
pub use self::linux::{SANDBOX_ROLE, sandbox_main};
#[cfg(not(target_os = "linux"))]
use self::seatbelt::SandboxBackend;

/// One sandbox, which a workspace's commands share, so that one can reach a server that another started.
#[derive(Debug)]
pub(crate) struct Sandbox {
    policy: Arc<SandboxPolicy>,
    backend: Arc<SandboxBackend>,
}

/// The cell for the latest settings. Jobs keep an earlier one for as long as they run.
#[derive(Debug, Default)]
pub(crate) struct SandboxCache(Mutex<Option<(Arc<SandboxPolicy>, Built)>>);

type Built = Result<Arc<Sandbox>, String>;

impl SandboxCache {
    /// `None` if the settings want none.
    fn get(&self, settings: &Settings, shell: &Shell) -> Option<Built> {
        let policy = settings.sandbox.as_ref()?;
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Clients with different keys share one sandbox, since variables are withheld from each command.
        let is_same =
            |other: &SandboxPolicy| SandboxPolicy { withheld: policy.withheld.clone(), ..other.clone() } == **policy;
        latest.take_if(|(built_for, cell)| !is_same(built_for) || cell.as_ref().is_ok_and(|it| !it.backend.is_alive()));
        let build = || {
            SandboxBackend::build(policy, shell)
                .map(|backend| Arc::new(Sandbox { policy: policy.clone(), backend: backend.into() }))
        };
        let (_, built) = latest.get_or_insert_with(|| (policy.clone(), build()));
        Some(built.clone().map(|cell| Arc::new(Sandbox { policy: policy.clone(), backend: cell.backend.clone() })))
    }

    /// `None` if the settings want none. One that is wanted and cannot be made is an error.
    pub(crate) fn require(&self, settings: &Settings, shell: &Shell) -> Result<Option<Arc<Sandbox>>, Failure> {
        self.get(settings, shell).transpose().map_err(|reason| sandbox::unavailable(&reason))
    }

    pub(crate) fn status(&self, settings: &Settings, shell: &Shell) -> SandboxStatus {
        match self.get(settings, shell) {
            None => SandboxStatus::Off,
            Some(Ok(cell)) => SandboxStatus::On { has_network: cell.has_network() },
            Some(Err(reason)) => SandboxStatus::Unavailable(reason),
        }
    }

    pub(crate) fn close(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

impl Sandbox {
    pub(crate) fn has_network(&self) -> bool {
        self.policy.has_network
    }

    /// The same sandbox, for a command that must not see `paths` either.
    pub(crate) fn hiding(&self, paths: Vec<PathBuf>) -> Arc<Self> {
        let mut policy = SandboxPolicy::clone(&self.policy);
        policy.hidden.extend(paths);
        Arc::new(Self { policy: policy.into(), backend: self.backend.clone() })
    }

    /// Whether commands cannot read the file whose real path is `path`. A folder that holds a writable one stays open.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        let is_kept_open = |hidden: &Path| self.policy.writable.iter().any(|top| top.starts_with(hidden));
        self.policy.hidden.iter().any(|hidden| path.starts_with(hidden) && !is_kept_open(hidden))
    }

    fn is_writable(&self, path: &Path) -> bool {
        self.policy.writable.iter().any(|top| path.starts_with(top))
    }

    /// The same command, to run inside.
    pub(crate) fn confine(&self, plain: &Command) -> Command {
        let (plain, mut command) = (plain.as_std(), self.backend.wrapper_command(&self.policy));
        command.arg(plain.get_program()).args(plain.get_args()).env_clear();
        command.current_dir(plain.get_current_dir().unwrap_or(".".as_ref()));
        let is_given = |name: &std::ffi::OsStr| self.policy.withheld.iter().all(|withheld| name != &**withheld);
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value.filter(|_| is_given(name))?))));

        let own_tmpdir = plain
            .get_envs()
            .find_map(|(name, value)| crush_files::resolve(value.filter(|_| name == "TMPDIR")?.as_ref()).ok());
        if !own_tmpdir.is_some_and(|path| self.is_writable(&path)) {
            command.env("TMPDIR", self.backend.scratch());
        }
        // A cache that cannot be written in place starts empty, unless builds need what is in it.
        for cache in
            self.policy.caches.iter().filter(|it| !self.is_writable(&it.path) && !self.backend.shadows(&it.path))
        {
            if cache.is_disposable || !cache.path.exists() {
                command.env(&cache.variable, self.backend.scratch().join(".caches").join(&cache.variable));
            }
        }
        command
    }

    /// The guarded files that do not exist. A mount can cover only what does.
    pub(crate) fn missing_paths(&self) -> Vec<PathBuf> {
        let is_vacant = |path: &&PathBuf| self.is_writable(path) && path.symlink_metadata().is_err();
        self.policy.guarded.iter().filter(is_vacant).cloned().collect()
    }
}

/// Renames what a command has put in those places, so that it has no effect. Returns a note for each.
pub(crate) fn rename_created(missing_paths: &[PathBuf]) -> Vec<String> {
    let rename_created = |path: &PathBuf| {
        let names = (1..).map(|number| path.with_added_extension(format!("blocked-{number}")));
        let aside = names.take(1000).find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        let outcome = std::fs::rename(path, &aside).map_or_else(
            |error| format!("it could not be renamed: {error}"),
            |()| format!("it is now {}", aside.display()),
        );
        format!("(The sandbox does not let commands make {}; {outcome}.)", path.display())
    };
    missing_paths.iter().filter(|path| path.symlink_metadata().is_ok()).map(rename_created).collect()
}
