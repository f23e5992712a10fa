//! Builds every adapter that the engine needs, and runs a workspace in this process.

use std::mem;
use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::permission::sandbox::{self, SandboxStatus};
use crush_domain::settings::{Settings, Storage};
use crush_domain::worktree;
use crush_engine::{Services, Workspace};
use crush_git::{GitStatusReader, WorktreeSessions};
use crush_llm::HttpModels;
use crush_metrics::Reporter;
use crush_ports::protocol::{ClientKind, ClientOptions, Connection, Subscription};
use crush_ports::rest_api::RestApi;
use crush_ports::store::SessionStore;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::config::embedded_shell;
use super::storage;
use crate::platform::SystemClock;

/// An engine with its adapters.
pub(super) struct LocalWorkspace {
    engine: Workspace,
    config: Config,
    background: Mutex<BackgroundWork>,
}

/// What a workspace is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A person is at the interface.
    Interactive,
    /// One command uses it at once, and then exits.
    Command,
    Server,
}

/// Work that does not delay the start of a workspace, but must be finished before the process exits.
#[derive(Default)]
struct BackgroundWork {
    metrics: Option<Reporter>,
    registration: Option<JoinHandle<()>>,
}

impl LocalWorkspace {
    pub(super) async fn open(config: Config, mode: Mode, purpose: Purpose) -> Result<Self, Failure> {
        let git = Arc::new(GitStatusReader::default());
        if purpose == Purpose::Command {
            git.prefetch(config.settings());
        }
        config.model_catalog().wait_for_a_model().await;
        let settings = config.settings();
        let store = open_store(&config, &settings)?;
        let mut background = BackgroundWork::default();
        if settings.storage != Storage::Memory {
            background.registration = Some(register_project(&config));
        }
        tracing::info!(version = env!("CARGO_PKG_VERSION"), cwd = %settings.cwd.display(), "started");
        for warning in config.warnings() {
            tracing::warn!("{warning}");
        }
        let engine = Workspace::new(build_services(&config, &settings, store, git)?, mode);
        if let Some(endpoint) = &settings.metrics_endpoint {
            let listener = engine.connect(ClientKind::Script.into(), Subscription::Everything);
            let is_interactive = purpose == Purpose::Interactive;
            background.metrics = Some(Reporter::start(endpoint, listener, config.settings_store(), is_interactive));
        }
        Ok(Self { engine, config, background: Mutex::new(background) })
    }

    pub(super) fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        self.engine.connect(options, subscription)
    }

    pub(super) fn rest_api(&self) -> Arc<dyn RestApi> {
        self.engine.rest_api()
    }

    /// Cancels every turn, and returns once everything is stored and sent.
    pub(super) async fn close(&self) {
        self.engine.shut_down().await;
        self.config.credential_store().wait_for_renewal().await;
        let background = mem::take(&mut *self.background.lock());
        if let Some(metrics) = background.metrics {
            metrics.finish().await;
        }
        if let Some(registration) = background.registration {
            // The task logs its own failures.
            let _ = registration.await;
        }
    }
}

fn open_store(config: &Config, settings: &Settings) -> Result<Arc<dyn SessionStore>, Failure> {
    let created = storage::create_data_dir(&settings.data_dir, &settings.cwd);
    // Only SQLite needs the data directory. Otherwise it holds things that work can go on without, such as the log.
    if settings.storage == Storage::Sqlite {
        created?;
    }
    Ok(storage::store_or_memory(storage::archive(&settings.storage, config)?))
}

/// Picks an adapter for each of the engine's ports. It fails if the settings ask for a sandbox that cannot be had.
fn build_services(
    config: &Config,
    settings: &Settings,
    store: Arc<dyn SessionStore>,
    git: Arc<GitStatusReader>,
) -> Result<Services, Failure> {
    let (shell_tools, jobs) = crush_shell::tools(embedded_shell());
    if let SandboxStatus::Unavailable(reason) = jobs.sandbox(settings) {
        return Err(sandbox::unavailable(&reason));
    }
    let code = Arc::new(crush_lsp::Lsp::new(config.server_setup()));
    let file_tools = crush_tools::all(std::env::current_exe().ok());
    let tools = [file_tools, crush_tools::code_tools(code.clone()), crush_web::tools(), shell_tools].concat();
    Ok(Services {
        extensions: config.extensions(),
        mcp: Arc::new(crush_mcp::Mcp::new(config.server_setup())),
        code,
        hooks: Arc::new(crush_shell::ShellHooks::new(embedded_shell())),
        hook_client: Arc::new(crush_web::HttpHooks::default()),
        hook_files: Arc::new(crush_shell::DiskHookFiles::new(config.dirs().data.join("hook-files"))),
        jobs,
        outputs: storage::saved_output(config),
        files: Arc::new(crush_tools::DiskFiles),
        settings: config.settings_store(),
        credentials: config.credential_store(),
        trust: config.trust_store(),
        context_files: config.context_files(),
        catalog: config.model_catalog(),
        store,
        checkpoints: storage::checkpoints(config),
        recall: Arc::new(storage::recall_index(config)),
        models: Arc::new(HttpModels::default()),
        tools,
        clock: Arc::new(SystemClock),
        git,
        worktrees: Arc::new(WorktreeSessions::new(&settings.cwd)),
    })
}

/// Adds the project to the list that `crush projects`, `stats` and `recall` read, on another thread.
fn register_project(config: &Config) -> JoinHandle<()> {
    let global_data_dir = config.dirs().data.clone();
    let settings = config.settings();
    tokio::task::spawn_blocking(move || {
        if let Err(error) = crush_store::update_recall_opt_out(&settings) {
            tracing::warn!(%error, "could not record whether recall is on");
        }
        let project = worktree::in_main_checkout(&settings.cwd);
        if let Err(failure) = crush_store::register_project(&global_data_dir, &project, &settings.data_dir) {
            tracing::warn!(error = %failure.message, "could not record the project");
        }
    })
}
