//! Joins the adapters to the engine.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crush_config::{Config, Dirs, Launch};
use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::permission::sandbox::{self, SandboxStatus};
use crush_domain::session::{self, SessionId};
use crush_domain::settings::{Settings, Storage};
use crush_domain::worktree;
use crush_engine::{Services, Workspace};
use crush_llm::{HttpModels, StoredCatalog};
use crush_metrics::Reporter;
use crush_ports::protocol::{ClientKind, ClientOptions, Connection, Subscription};
use crush_process::Shell;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use crate::args::{Global, Start};
use crate::clock::SystemClock;
use crate::worktree_sessions::WorktreeSessions;
use crate::{past, storage};

pub(crate) fn launch(global: &Global, start: &Start) -> Result<Launch, Failure> {
    let named = global.cwd.as_deref().unwrap_or(Path::new("."));
    let cwd = crush_files::canonical(named)
        .and_then(|cwd| if cwd.is_dir() { Ok(cwd) } else { Err(io::ErrorKind::NotADirectory.into()) });
    Ok(Launch {
        cwd: cwd.map_err(|error| Failure::new(format!("failed to change directory: {}: {error}", named.display())))?,
        env: crate::platform::variables(),
        system_file: crate::platform::SYSTEM_CONFIG.map(Into::into),
        shell: shell(),
        data_dir: global.data_dir.clone(),
        storage: global.storage.clone(),
        debug: global.debug,
        allow: start.latitude.allow.clone(),
        deny: start.latitude.deny.clone(),
        sandbox: start.latitude.is_confined(),
        ..Launch::default()
    })
}

fn shell() -> Shell {
    Shell { program: std::env::current_exe().ok() }
}

/// The environment and the user's folders, for a client whose project may be on another machine.
pub(crate) fn surroundings() -> Result<(Environment, Dirs), Failure> {
    let launch = Launch {
        cwd: std::env::current_dir().unwrap_or_default(),
        env: crate::platform::variables(),
        ..Launch::default()
    };
    Dirs::find(&launch).map(|places| (launch.env, places))
}

pub(crate) async fn config(global: &Global, start: &Start) -> Result<Config, Failure> {
    load(launch(global, start)?).await
}

pub(crate) async fn load(launch: Launch) -> Result<Config, Failure> {
    let state_dir = Dirs::find(&launch)?.data;
    crush_files::track_drafts(&state_dir.join("crush-rs/temporary-files"));
    let catalog = StoredCatalog::new(&state_dir, &launch.env);
    let logins = catalog.logins();
    Config::load(launch, Arc::new(catalog), logins).await
}

/// An open workspace.
pub(crate) struct Project {
    workspace: Workspace,
    config: Config,
    errands: Mutex<(Option<Reporter>, Option<JoinHandle<()>>)>,
}

impl Project {
    pub(crate) async fn open(config: Config, mode: Mode, is_interactive: bool) -> Result<Self, Failure> {
        config.model_catalog().wait_for_a_model().await;
        let settings = config.settings();
        let Settings { cwd, data_dir, storage, .. } = &*settings;
        // Without SQLite, it holds only what work can go on without.
        prepare(data_dir, cwd).or_else(|failure| if *storage == Storage::Sqlite { Err(failure) } else { Ok(()) })?;
        let store = storage::or_memory(storage::archive(storage, &config)?);
        let registration = (*storage != Storage::Memory).then(|| register(&config));
        tracing::info!(version = env!("CARGO_PKG_VERSION"), cwd = %cwd.display(), "started");
        config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        let (shell_tools, jobs) = crush_shell::tools(shell());
        if let SandboxStatus::Unavailable(reason) = jobs.sandbox(&settings) {
            return Err(sandbox::unavailable(&reason));
        }
        let code = Arc::new(crush_lsp::Lsp::new(config.server_setup()));
        let tools =
            [crush_tools::all(), crush_tools::code_tools(code.clone()), crush_web::tools(), shell_tools].concat();
        let services = Services {
            extensions: config.extensions(),
            mcp: Arc::new(crush_mcp::Mcp::new(config.server_setup())),
            code,
            hooks: Arc::new(crush_shell::ShellHooks::new(shell())),
            jobs,
            files: Arc::new(crush_tools::DiskFiles),
            settings: config.settings_store(),
            credentials: config.credential_store(),
            trust: config.trust_store(),
            context_files: config.context_files(),
            catalog: config.model_catalog(),
            store,
            checkpoints: past::checkpoints(&config),
            recall: Arc::new(past::recall(&config)),
            models: Arc::new(HttpModels::default()),
            tools,
            clock: Arc::new(SystemClock),
            worktrees: Arc::new(WorktreeSessions::new(cwd)),
        };
        let workspace = Workspace::new(services, mode);
        let listen = || workspace.connect(ClientKind::Script.into(), Subscription::Everything);
        let metrics = settings
            .metrics_endpoint
            .as_ref()
            .map(|endpoint| Reporter::start(endpoint, listen(), config.settings_store(), is_interactive));
        Ok(Self { workspace, config, errands: Mutex::new((metrics, registration)) })
    }

    pub(crate) fn connect(&self, terms: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        self.workspace.connect(terms, subscription)
    }

    pub(crate) fn rest_api(&self) -> Arc<dyn crush_ports::rest_api::RestApi> {
        self.workspace.rest_api()
    }

    pub(crate) async fn close(&self) {
        self.workspace.shut_down().await;
        self.config.credential_store().wait_for_renewal().await;
        let (metrics, registration) = std::mem::take(&mut *self.errands.lock().await);
        if let Some(metrics) = metrics {
            metrics.finish().await;
        }
        if let Some(registration) = registration {
            // It has logged its own failure.
            let _ = registration.await;
        }
    }
}

pub(crate) fn prepare(data_dir: &Path, cwd: &Path) -> Result<(), Failure> {
    crush_store::create_data_dir(data_dir, cwd).map_err(|error| {
        Failure::new(format!("cannot create {}: {error}", data_dir.display()))
            .hint("choose another place with --data-dir, or use --storage memory")
    })
}

fn register(config: &Config) -> JoinHandle<()> {
    let (global, settings) = (config.dirs().data.clone(), config.settings());
    tokio::task::spawn_blocking(move || {
        if let Err(error) = crush_store::update_recall_opt_out(&settings) {
            tracing::warn!(%error, "could not record whether recall is on");
        }
        if let Err(failure) =
            crush_store::register_project(&global, &worktree::in_main_checkout(&settings.cwd), &settings.data_dir)
        {
            tracing::warn!(error = %failure.message, "could not record the project");
        }
    })
}

/// The session that `--session` or `--continue` names. `None` without them, or with nothing to continue.
pub(crate) async fn chosen_session(connection: &dyn Connection, start: &Start) -> Result<Option<SessionId>, Failure> {
    if let Some(typed) = &start.session {
        let sessions = connection.sessions().await?.sessions;
        return Ok(Some(session::find(&sessions, typed)?.id.clone()));
    }
    if !start.continue_latest {
        return Ok(None);
    }
    Ok(connection.latest_session().await?.map(|session| session.id))
}
