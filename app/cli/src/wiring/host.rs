//! Opens workspaces for a server or an editor, each with its own config, environment and trust.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use crush_config::Launch;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::{Settings, Storage};
use crush_ports::config::TrustStore;
use crush_ports::hosting::{Host, OpenOutcome, OpenWorkspace, WorkspaceOptions};
use crush_ports::protocol::{ClientOptions, Connection, Subscription};
use crush_ports::rest_api::RestApi;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::agents::fixed_locator;
use super::data_dir_lock::DataDirLocks;
use super::local::{LocalWorkspace, Purpose};
use super::server::TOKEN_VARIABLE;
use super::{config, storage};
use crate::logging::DebugGuard;

/// Implements the `Host` port with workspaces that run in this process.
pub(crate) struct WorkspaceHost {
    /// The process's own flags and environment, which apply where a client gives none.
    defaults: Launch,
    /// Only a server locks data directories. An editor's agent may work beside a server, as the TUI may.
    locks: Option<DataDirLocks>,
}

impl WorkspaceHost {
    pub(crate) fn for_server(defaults: Launch) -> Self {
        Self { defaults, locks: Some(DataDirLocks::default()) }
    }

    pub(crate) fn for_editor(defaults: Launch) -> Self {
        Self { defaults, locks: None }
    }

    /// The environment of a workspace, which never holds the server's token.
    ///
    /// A client that sends `HOME` has sent its whole environment. Any other client's variables are added to our own.
    fn environment(&self, from_client: Option<Environment>) -> Environment {
        let from_client = from_client.unwrap_or_default();
        let mut env = if from_client.path("HOME").is_some() {
            from_client
        } else {
            self.defaults.env.iter().chain(from_client.iter()).collect()
        };
        env.remove(TOKEN_VARIABLE);
        env
    }

    /// Locks the workspace's data directory, if this is a server and the sessions are kept there.
    fn lock_data_dir(&self, settings: &Settings) -> Result<Option<Arc<File>>, Failure> {
        let Some(locks) = &self.locks else { return Ok(None) };
        if settings.storage != Storage::Sqlite || skips_lock(&settings.env) || skips_lock(&self.defaults.env) {
            return Ok(None);
        }
        storage::create_data_dir(&settings.data_dir, &settings.cwd)?;
        Ok(Some(locks.acquire(&settings.data_dir)?))
    }
}

fn skips_lock(env: &Environment) -> bool {
    crush_config::switch(env, "CRUSH_SKIP_DATADIR_LOCK") == Some(true)
}

#[async_trait]
impl Host for WorkspaceHost {
    async fn open(&self, options: WorkspaceOptions) -> Result<OpenOutcome, Failure> {
        let env = self.environment(options.env);
        let defaults = self.defaults.clone();
        let launch = Launch {
            cwd: options.cwd,
            env: env.clone(),
            data_dir: options.data_dir.or(defaults.data_dir),
            storage: options.storage.or(defaults.storage),
            debug: options.debug,
            sandbox: options.sandbox.or(defaults.sandbox),
            mcp_servers: options.mcp_servers,
            ..defaults
        };
        let config = config::load_from(launch).await?;
        let mut answer = options.trust;
        while let Some(request) = config.trust_store().untrusted_config() {
            // An answer counts once, and only for the very files that the user was shown.
            let Some(answer) = answer.take().filter(|answer| answer.shown == request) else {
                return Ok(OpenOutcome::NeedsTrust(request));
            };
            if answer.is_trusted {
                config.trust_store().trust().await?;
            } else {
                config.trust_store().decline_trust();
            }
        }
        let settings = config.settings();
        // A private workspace works beside others in its folder, as the interface does.
        let data_dir_lock = if options.is_private { None } else { self.lock_data_dir(&settings)? };
        let hold = Hold::Owned { _data_dir: data_dir_lock, _debug: DebugGuard::if_wanted(settings.debug) };
        let locator = fixed_locator(options.location);
        let workspace = Arc::new(LocalWorkspace::open(config, options.mode, Purpose::Server, locator).await?);
        if options.owns_worktree
            && let Err(failure) = workspace.adopt_worktree().await
        {
            workspace.close().await;
            return Err(failure);
        }
        Ok(OpenOutcome::Workspace(Arc::new(ServedWorkspace { workspace, settings, env, hold: Mutex::new(Some(hold)) })))
    }
}

/// A workspace as a server holds it.
pub(super) struct ServedWorkspace {
    workspace: Arc<LocalWorkspace>,
    settings: Arc<Settings>,
    env: Environment,
    /// It is released on closing, since a late request may keep this struct alive for longer.
    hold: Mutex<Option<Hold>>,
}

/// What a server holds for as long as it has a workspace open.
enum Hold {
    Owned {
        _data_dir: Option<Arc<File>>,
        _debug: Option<DebugGuard>,
    },
    /// The workspace belongs to this process's front end, which learns from the receiver that it is in use.
    Loan {
        _receiver: watch::Receiver<()>,
    },
}

impl ServedWorkspace {
    pub(super) fn on_loan(workspace: Arc<LocalWorkspace>, receiver: watch::Receiver<()>) -> Self {
        Self {
            settings: workspace.config.settings(),
            env: workspace.config.launch().env.clone(),
            workspace,
            hold: Mutex::new(Some(Hold::Loan { _receiver: receiver })),
        }
    }
}

#[async_trait]
impl OpenWorkspace for ServedWorkspace {
    fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        self.workspace.connect(options, subscription)
    }

    fn rest_api(&self) -> Arc<dyn RestApi> {
        self.workspace.engine.rest_api()
    }

    fn data_dir(&self) -> PathBuf {
        self.settings.data_dir.clone()
    }

    fn storage(&self) -> Storage {
        self.settings.storage.clone()
    }

    fn environment(&self) -> Environment {
        self.env.clone()
    }

    fn has_background_work(&self) -> bool {
        self.workspace.engine.has_background_work()
    }

    async fn wait_for_background_work(&self) {
        self.workspace.engine.wait_for_background_work().await;
    }

    async fn close(&self) {
        let hold = self.hold.lock().take();
        if matches!(hold, Some(Hold::Owned { .. })) {
            self.workspace.close().await;
        }
    }
}
