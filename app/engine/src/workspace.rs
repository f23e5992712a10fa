//! One project that is open for work. This builds the engine's components, and shuts them down.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::permission::Mode;
use crush_domain::session::SessionId;
use crush_domain::text;
use crush_domain::tool::masking::Masker;
use crush_ports::protocol::{ClientOptions, Connection, Event, Subscription};
use crush_ports::rest_api::RestApi;
use crush_ports::servers::Watcher;
use crush_ports::store::SessionStore;
use crush_ports::tool::ToolContext;
use tokio_util::sync::CancellationToken;

use crate::accounts::Accounts;
use crate::attachments::Attachments;
use crate::background::BackgroundWork;
use crate::client::{ClientContext, WorkspaceMode};
use crate::config_changes::ConfigChanges;
use crate::connection::{Handlers, LocalConnection};
use crate::custom_commands::CustomCommands;
use crate::event_bus::EventBus;
use crate::hooks::HookDispatcher;
use crate::model_switcher::ModelSwitcher;
use crate::models::ModelResolver;
use crate::new_id;
use crate::prompt_intake::PromptIntake;
use crate::publisher::AgentPublisher;
use crate::rest_api::RestHandler;
use crate::rewinder::Rewinder;
use crate::services::{Services, WorktreeOpener};
use crate::session::hooks::SessionHooks;
use crate::session::registry::SessionRegistry;
use crate::session::timeline::{Applier, Timeline};
use crate::session_queries::SessionQueries;
use crate::status::WorkspaceStatus;
use crate::tasks::Tasks;
use crate::tools::{self, registry::ToolRegistry};
use crate::turn::checkpoints::CheckpointWarnings;
use crate::turn::factory::TurnFactory;
use crate::turn::subagents::{IsolatedWorkspace, Isolator};
use crate::turn::supervisor::TurnSupervisor;

/// How much of the output of a failed set-up command is shown.
const MAX_SETUP_OUTPUT_BYTES: usize = 2000;

/// Who has asked for a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    Model,
}

pub struct Workspace {
    handlers: Arc<Handlers>,
    rest_api: Arc<RestHandler>,
    mode: Arc<WorkspaceMode>,
    bus: Arc<EventBus>,
    background: Arc<BackgroundWork>,
    tools: Arc<ToolRegistry>,
    tasks: Tasks,
}

impl Workspace {
    /// Each component is built from those before it. `mode` is the mode of the clients that bring none of their own.
    pub fn new(services: Services, mode: Mode) -> Self {
        let services = Arc::new(services);
        let settings = services.settings.clone();
        let tasks = Tasks::default();
        let bus = Arc::new(EventBus::default());
        let mode = Arc::new(WorkspaceMode::new(mode));

        let models =
            Arc::new(ModelResolver::new(settings.clone(), services.credentials.clone(), services.catalog.clone()));
        let status = Arc::new(WorkspaceStatus::new(&services, models.clone(), mode.clone(), bus.clone()));
        let background = Arc::new(BackgroundWork::new(&services, status.clone(), tasks.clone()));
        let accounts =
            Arc::new(Accounts::new(&services, bus.clone(), status.clone(), background.clone(), tasks.clone()));
        let config = Arc::new(ConfigChanges::new(&services, models.clone(), status.clone(), background.clone()));
        let attachments = Arc::new(Attachments::new(&services));
        let commands = Arc::new(CustomCommands::new(&services, status.clone()));

        let hooks = Arc::new(HookDispatcher::new(&services, tasks.clone()));
        let session_hooks = Arc::new(SessionHooks::new(hooks.clone(), settings.clone(), tasks.clone()));
        let sessions = Arc::new(SessionRegistry::new(&services, bus.clone(), models.clone(), session_hooks.clone()));
        let model_switcher = Arc::new(ModelSwitcher::new(
            settings.clone(),
            models.clone(),
            sessions.clone(),
            status.clone(),
            background.clone(),
        ));
        let timeline = Arc::new(Timeline::new(
            services.store.clone(),
            services.checkpoints.clone(),
            settings.settings().cwd.clone(),
        ));
        let tools = Arc::new(tools::build_registry(&services, models.clone()));

        let turns = Arc::new(TurnFactory {
            services: services.clone(),
            tasks: tasks.clone(),
            status: status.clone(),
            accounts: accounts.clone(),
            models: models.clone(),
            model_switcher: model_switcher.clone(),
            hooks,
            session_hooks: session_hooks.clone(),
            attachments: attachments.clone(),
            commands: commands.clone(),
            timeline: timeline.clone(),
            tools: tools.clone(),
            checkpoint_warnings: Arc::new(CheckpointWarnings::default()),
            isolator: Arc::new(WorktreeIsolator {
                opener: services.worktree_opener.clone(),
                store: services.store.clone(),
            }),
        });
        let publisher = Arc::new(AgentPublisher::new(services.agent_records.clone(), timeline.clone(), tasks.clone()));
        let applier = Applier::new(services.store.clone(), services.checkpoints.clone(), services.worktrees.clone());
        let supervisor = Arc::new(TurnSupervisor::new(
            &services,
            turns.clone(),
            sessions.clone(),
            session_hooks.clone(),
            background.clone(),
            publisher.clone(),
            bus.clone(),
        ));

        let rest_api = Arc::new(RestHandler::new(
            &services,
            status.clone(),
            config.clone(),
            sessions.clone(),
            attachments.clone(),
            commands.clone(),
        ));
        let handlers = Arc::new(Handlers {
            prompts: PromptIntake::new(
                &services,
                config.clone(),
                models.clone(),
                attachments.clone(),
                session_hooks.clone(),
                sessions.clone(),
                supervisor.clone(),
            ),
            rewinder: Rewinder::new(timeline, applier, sessions.clone(), turns.clone(), services.clock.clone()),
            session_queries: SessionQueries::new(&services, sessions.clone(), bus.clone()),
            settings,
            credentials: services.credentials.clone(),
            jobs: services.jobs.clone(),
            status,
            config,
            accounts,
            models,
            model_switcher,
            attachments,
            commands,
            session_hooks,
            sessions,
            turns,
            supervisor,
            publisher,
        });

        announce_server_changes(&services, &handlers.status);
        background.start_background_tasks();
        Self { handlers, rest_api, mode, bus, background, tools, tasks }
    }

    pub fn connect(&self, options: ClientOptions, subscription: Subscription) -> Arc<dyn Connection> {
        let client = Arc::new(ClientContext::new(options, self.handlers.settings.clone(), self.mode.clone()));
        let inbox = self.bus.subscribe(subscription, Event::Workspace(self.handlers.status.view()));
        for event in self.handlers.accounts.pending_events() {
            inbox.push(event);
        }
        if client.behavior().shows_one_session {
            inbox.mark_as_person();
        }
        if client.behavior().shows_credits {
            self.background.add_credit_viewer(&inbox);
        }
        Arc::new(LocalConnection::new(self.handlers.clone(), client, inbox))
    }

    pub fn rest_api(&self) -> Arc<dyn RestApi> {
        self.rest_api.clone()
    }

    /// Runs the command that makes a new worktree ready, if the settings have one. A model may have changed what that
    /// command runs, so for its worktree the command gets the agent's sandbox.
    pub async fn set_up_worktree(&self, author: Author, cancel: CancellationToken) -> Result<(), Failure> {
        let settings = self.handlers.settings.settings();
        let Some(command) = settings.worktree_setup.clone() else { return Ok(()) };
        let context = ToolContext { cancel, ..ToolContext::new(settings, SessionId(new_id())) };
        let mut ran = match author {
            Author::User => self.handlers.jobs.run(&command, &context).await?,
            Author::Model => self.handlers.jobs.check(&command, &context).await?,
        };
        if ran.exit_code == 0 {
            return Ok(());
        }
        Masker::new(&self.handlers.credentials.credentials(), &context.session).mask_in_place(&mut ran.output);
        let output = text::tail(ran.output.trim_end(), MAX_SETUP_OUTPUT_BYTES);
        let message = format!("the worktree's set-up command ended with exit code {}\n{output}", ran.exit_code);
        Err(Failure::new(message.trim_end()).hint("fix the command in `option worktree-setup`, and try again"))
    }

    /// Lets every running turn go on after its clients have left.
    pub async fn send_to_background(&self) -> Result<(), Failure> {
        self.handlers.publisher.send_to_background(None).await
    }

    /// Cancels every turn that has not been sent to the background.
    pub fn abandon_foreground_turns(&self) {
        self.handlers.supervisor.abandon_foreground_turns();
    }

    pub fn has_background_work(&self) -> bool {
        self.handlers.publisher.has_background_work()
    }

    /// Waits until no turn is running in the background.
    pub async fn wait_for_background_work(&self) {
        self.handlers.publisher.wait_for_background_work().await;
    }

    /// Cancels every turn, waits until what they did is stored, and ends every child process.
    pub async fn shut_down(&self) {
        // The turns are cancelled first, so that none takes the end of its command for a failure.
        tokio::join!(biased; self.tasks.close(), self.tools.shut_down());
        self.handlers.sessions.end_all().await;
        self.bus.close();
    }
}

/// Gives a sub-agent a whole workspace, so that its rules, sandbox and language servers are those of its worktree.
struct WorktreeIsolator {
    opener: Arc<dyn WorktreeOpener>,
    /// The parent's store, which gets the sub-agent's session.
    store: Arc<dyn SessionStore>,
}

#[async_trait]
impl Isolator for WorktreeIsolator {
    async fn open(&self, cancel: &CancellationToken) -> Result<IsolatedWorkspace, Failure> {
        let (services, worktree) = self.opener.open().await?;
        // The sub-agent keeps its parent's client, and so never uses this workspace's mode.
        let workspace = Workspace::new(Services { store: self.store.clone(), ..services }, Mode::default());
        let mut setup = workspace.set_up_worktree(Author::Model, cancel.clone()).await;
        if setup.is_ok() {
            setup = worktree.finish_setup().await;
        }
        let supervisor = workspace.handlers.supervisor.clone();
        let settings = workspace.handlers.settings.clone();
        let close = Box::pin(async move {
            workspace.shut_down().await;
            worktree.close().await
        });
        if let Err(failure) = setup {
            close.await;
            return Err(failure);
        }
        Ok(IsolatedWorkspace { supervisor, settings, close })
    }
}

/// Has clients told whenever an MCP server or a language server changes its state.
fn announce_server_changes(services: &Services, status: &Arc<WorkspaceStatus>) {
    // The status holds the servers, so their way back to it must be weak.
    let status = Arc::downgrade(status);
    let watcher: Watcher = Arc::new(move || {
        if let Some(status) = status.upgrade() {
            status.announce();
        }
    });
    services.mcp.watch(watcher.clone());
    services.code.watch(watcher);
}
