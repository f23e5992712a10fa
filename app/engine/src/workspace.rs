//! One project, open for work.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_ports::checkpoints::Checkpoints;
use crush_ports::clock::Clock;
use crush_ports::code::CodeIntel;
use crush_ports::config::{ContextFiles, CredentialStore, ModelCatalog, SettingsStore, TrustStore};
use crush_ports::extensions::Extensions;
use crush_ports::files::ProjectFiles;
use crush_ports::hooks::HookRunner;
use crush_ports::jobs::Jobs;
use crush_ports::mcp::McpServers;
use crush_ports::model::ModelProvider;
use crush_ports::protocol::{ClientOptions, Connection, Event, Subscription, WorkspaceView};
use crush_ports::recall::Recall;
use crush_ports::servers::Watcher;
use crush_ports::store::SessionStore;
use crush_ports::tool::Tool;
use crush_ports::worktrees::Worktrees;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::accounts::Accounts;
use crate::connection::Client;
use crate::hooks::Screenings;
use crate::hub::Hub;
use crate::live::Live;
use crate::lock;
use crate::models::Choice;
use crate::patron::Patron;
use crate::toolbox::Toolbox;

/// Everything outside that a workspace works with.
pub struct Ports {
    pub settings: Arc<dyn SettingsStore>,
    pub credentials: Arc<dyn CredentialStore>,
    pub trust: Arc<dyn TrustStore>,
    pub context_files: Arc<dyn ContextFiles>,
    pub catalog: Arc<dyn ModelCatalog>,
    pub extensions: Arc<dyn Extensions>,
    pub hooks: Arc<dyn HookRunner>,
    pub jobs: Arc<dyn Jobs>,
    pub files: Arc<dyn ProjectFiles>,
    pub mcp: Arc<dyn McpServers>,
    pub code: Arc<dyn CodeIntel>,
    pub store: Arc<dyn SessionStore>,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub recall: Arc<dyn Recall>,
    pub models: Arc<dyn ModelProvider>,
    pub tools: Vec<Arc<dyn Tool>>,
    pub clock: Arc<dyn Clock>,
    pub worktrees: Arc<dyn Worktrees>,
}

pub struct Workspace(Arc<Shared>);

pub(crate) struct Shared {
    pub settings: Arc<dyn SettingsStore>,
    pub credentials: Arc<dyn CredentialStore>,
    pub trust: Arc<dyn TrustStore>,
    pub context_files: Arc<dyn ContextFiles>,
    pub catalog: Arc<dyn ModelCatalog>,
    pub extensions: Arc<dyn Extensions>,
    pub hooks: Arc<dyn HookRunner>,
    pub jobs: Arc<dyn Jobs>,
    pub files: Arc<dyn ProjectFiles>,
    pub mcp: Arc<dyn McpServers>,
    pub code: Arc<dyn CodeIntel>,
    pub store: Arc<dyn SessionStore>,
    pub checkpoints: Arc<dyn Checkpoints>,
    pub recall: Arc<dyn Recall>,
    pub models: Arc<dyn ModelProvider>,
    pub clock: Arc<dyn Clock>,
    pub worktrees: Arc<dyn Worktrees>,
    pub tools: Toolbox,
    pub mode: Mutex<Mode>,
    pub hub: Arc<Hub>,
    pub choice: Mutex<Choice>,
    pub sessions: Mutex<HashMap<SessionId, Arc<Live>>>,
    /// The commands of hooks that the user has been told are broken.
    pub broken_hooks: Mutex<HashSet<String>>,
    pub screenings: Screenings,
    /// What the user has been told of checkpoints that could not be made.
    pub told: Mutex<HashSet<String>>,
    pub accounts: Mutex<Accounts>,

    pub closing: CancellationToken,
    pub tasks: TaskTracker,
}

impl Workspace {
    pub fn new(ports: Ports, mode: Mode) -> Self {
        let Ports {
            settings,
            credentials,
            trust,
            context_files,
            catalog,
            extensions,
            hooks,
            jobs,
            files,
            mcp,
            code,
            store,
            checkpoints,
            recall,
            models,
            tools,
            clock,
            worktrees,
        } = ports;
        let shared = Arc::new_cyclic(|shared| Shared {
            settings,
            credentials,
            trust,
            context_files,
            catalog,
            extensions,
            hooks,
            jobs,
            files,
            broken_hooks: Mutex::default(),
            screenings: Screenings::default(),
            told: Mutex::default(),
            store,
            checkpoints,
            recall,
            models,
            clock,
            worktrees,
            tools: Toolbox::new(tools, (mcp.clone(), code.clone()), shared),
            mcp,
            code,
            mode: Mutex::new(mode),
            hub: Arc::default(),
            choice: Mutex::default(),
            sessions: Mutex::default(),
            accounts: Mutex::default(),

            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        let weak = Arc::downgrade(&shared);
        let watcher: Watcher = Arc::new(move || weak.upgrade().iter().for_each(|shared| shared.announce()));
        shared.mcp.watch(watcher.clone());
        shared.code.watch(watcher);
        shared.keep_up();
        Self(shared)
    }

    pub fn connect(&self, terms: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        let inbox = self.0.hub.join(terms.client_kind, subscription, Event::Workspace(self.0.view()));
        lock(&self.0.accounts).pending().for_each(|event| inbox.push(event));
        Arc::new(Client { shared: self.0.clone(), inbox, patron: Arc::new(Patron::new(terms)) })
    }

    pub fn rest_api(&self) -> Arc<dyn crush_ports::rest_api::RestApi> {
        Arc::new(crate::rest_api::RestRequests(self.0.clone()))
    }

    /// Cancels every turn, waits until what they did is stored, and ends every child process.
    pub async fn shut_down(&self) {
        self.0.closing.cancel();
        self.0.tasks.close();
        tokio::join!(self.0.tasks.wait(), self.0.tools.shut_down());
        join_all(self.0.all_live().iter().map(|live| self.0.end_session(live))).await;
        self.0.hub.close();
    }
}

impl Shared {
    pub(crate) fn view(&self) -> WorkspaceView {
        let (settings, large) = (self.settings.settings(), self.large(None));
        let sandbox = self.jobs.sandbox(&settings);
        WorkspaceView {
            cwd: settings.cwd.clone(),
            small_model: large.as_ref().ok().map(|large| self.small(&large.model).model),
            model: large.and_then(|large| self.model_view(&large.model)),
            credits: lock(&self.accounts).credits.clone(),
            mode: *lock(&self.mode),
            preferences: settings.preferences.clone(),
            skills: settings.skills.enabled().map(|skill| skill.name.clone()).collect(),
            mcp_servers: self.mcp.servers(),
            language_servers: self.code.servers(),
            warnings: self.settings.warnings().into_iter().chain(sandbox.warning()).collect(),
            sandbox,
            untrusted: self.trust.untrusted(),
        }
    }

    pub(crate) fn announce(&self) {
        self.hub.broadcast(Event::Workspace(self.view()));
    }

    pub(crate) fn follow_settings(&self) {
        self.mcp.start();
        self.announce();
    }
}
