//! Opens projects for a server or an editor, each with its own config, environment and trust.

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use crush_config::Launch;
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::settings::{Settings, Storage};
use crush_ports::config::TrustStore;
use crush_ports::hosting::{Host, Hosted, Opened, WorkspaceOptions};
use crush_ports::protocol::{ClientOptions, Connection, Subscription};

use crate::logging::Detail;
use crate::serve::lock::Locks;
use crate::serve::setup::TOKEN_VARIABLE;
use crate::wiring::{self, Project};

pub(crate) struct Projects {
    /// The server's own flags and environment, for what a client leaves unsaid.
    launch: Launch,
    /// `None` where there is one client, which like the TUI may work beside a server.
    locks: Option<Locks>,
}

struct Served {
    project: Project,
    settings: Arc<Settings>,
    env: Environment,
    /// Let go of when it closes, though a late request may keep the rest.
    held: Mutex<(Option<Arc<File>>, Option<Detail>)>,
}

impl Projects {
    pub(crate) fn new(launch: Launch) -> Self {
        Self { launch, locks: Some(Locks::default()) }
    }

    pub(crate) fn unshared(launch: Launch) -> Self {
        Self { launch, locks: None }
    }

    /// A client's variables with no home among them cannot be all that it means.
    fn environment(&self, given: Option<Environment>) -> Environment {
        let given = given.unwrap_or_default();
        let inherited = self.launch.env.iter().filter(|_| given.path("HOME").is_none());
        inherited.chain(given.iter()).filter(|(name, _)| *name != TOKEN_VARIABLE).collect()
    }
}

#[async_trait]
impl Host for Projects {
    async fn open(
        &self,
        WorkspaceOptions { cwd, env, mode, debug, data_dir, storage, sandbox, mcp_servers, mut trust }: WorkspaceOptions,
    ) -> Result<Opened, Failure> {
        let usual = self.launch.clone();
        let (data_dir, storage) = (data_dir.or(usual.data_dir), storage.or(usual.storage));
        let (env, sandbox) = (self.environment(env), sandbox.or(usual.sandbox));
        let config =
            wiring::load(Launch { cwd, env: env.clone(), data_dir, storage, debug, sandbox, mcp_servers, ..usual })
                .await?;
        while let Some(request) = config.trust_store().untrusted_config() {
            match trust.take().filter(|(shown, _)| *shown == request) {
                None => return Ok(Opened::NeedsTrust(request)),
                Some((_, true)) => config.trust_store().trust().await?,
                Some((_, false)) => config.trust_store().decline_trust(),
            }
        }
        let settings = config.settings();
        let is_skipped = [&settings.env, &self.launch.env]
            .iter()
            .any(|env| crush_config::switch(env, "CRUSH_SKIP_DATADIR_LOCK") == Some(true));
        let take_lock = |locks: &Locks| {
            wiring::prepare(&settings.data_dir, &settings.cwd).and_then(|()| locks.take(&settings.data_dir))
        };
        let lock = self
            .locks
            .as_ref()
            .filter(|_| settings.storage == Storage::Sqlite && !is_skipped)
            .map(take_lock)
            .transpose()?;
        let held = Mutex::new((lock, settings.debug.then(Detail::demand)));
        Ok(Opened::Workspace(Arc::new(Served {
            project: Project::open(config, mode, false).await?,
            settings,
            env,
            held,
        })))
    }
}

#[async_trait]
impl Hosted for Served {
    fn connect(&self, terms: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        self.project.connect(terms, subscription)
    }

    fn rest_api(&self) -> Arc<dyn crush_ports::rest_api::RestApi> {
        self.project.rest_api()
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

    async fn close(&self) {
        self.project.close().await;
        *self.held.lock().unwrap_or_else(PoisonError::into_inner) = (None, None);
    }
}
