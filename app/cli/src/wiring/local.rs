//! Runs a workspace in this process.

use std::mem;
use std::sync::Arc;

use crush_config::Config;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::settings::{Settings, Storage};
use crush_domain::worktree;
use crush_engine::{Author, Workspace};
use crush_git::{GitStatusReader, KeptWorktree, Worktree, off_thread};
use crush_headless::OutputSchema;
use crush_metrics::Reporter;
use crush_ports::protocol::{ClientKind, ClientOptions, Connection, Subscription};
use crush_ports::store::SessionStore;
use crush_ports::tool::CancellationToken;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::agents::Locator;
use super::{services, storage};

/// An engine with its adapters.
pub(super) struct LocalWorkspace {
    pub engine: Workspace,
    pub config: Config,
    background: Mutex<BackgroundWork>,
    /// The worktree that the workspace sets up, and removes afterwards if it holds no work.
    worktree: Mutex<Option<Arc<Worktree>>>,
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
    pub(super) async fn open(config: Config, mode: Mode, purpose: Purpose, locator: Locator) -> Result<Self, Failure> {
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
        let engine = Workspace::new(services::build(&config, store, git, locator)?, mode);
        if let Some(endpoint) = &settings.metrics_endpoint {
            let listener = engine.connect(ClientKind::Script.into(), Subscription::Everything);
            let is_interactive = purpose == Purpose::Interactive;
            background.metrics = Some(Reporter::start(endpoint, listener, config.settings_store(), is_interactive));
        }
        Ok(Self { engine, config, background: Mutex::new(background), worktree: Mutex::default() })
    }

    /// Takes charge of the worktree that the workspace is in, and makes it ready if it is new.
    pub(super) async fn adopt_worktree(&self) -> Result<(), Failure> {
        let settings = self.config.settings();
        let Some(worktree) = Worktree::containing(&settings.cwd)?.map(Arc::new) else { return Ok(()) };
        *self.worktree.lock() = Some(worktree.clone());
        let copying = worktree.clone();
        let Some(setup) = off_thread(move || copying.begin_setup()).await? else { return Ok(()) };
        self.engine.set_up_worktree(Author::User, CancellationToken::new()).await?;
        off_thread(move || worktree.finish_setup(setup, settings.worktree_setup.is_some())).await
    }

    pub(super) fn connect(&self, mut options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        // The client has compiled the schema too, and would have refused one that is not valid.
        if let Some(Ok(schema)) = options.overrides.output_schema.clone().map(OutputSchema::compile) {
            options.answer_check = Some(Arc::new(schema));
        }
        self.engine.connect(options, subscription)
    }

    /// Cancels every turn, and returns once everything is stored and sent. If the workspace's worktree stays, it is
    /// returned.
    pub(super) async fn close(&self) -> Option<KeptWorktree> {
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
        let worktree = self.worktree.lock().take()?;
        // A worktree that cannot be checked or removed stays.
        off_thread(move || Ok(worktree.close())).await.ok()?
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
