//! One project that is open for work. This builds the engine's components, and shuts them down.

use std::sync::Arc;

use crush_domain::permission::Mode;
use crush_ports::protocol::{ClientOptions, Connection, Event, Subscription};
use crush_ports::rest_api::RestApi;
use crush_ports::servers::Watcher;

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
use crate::prompt_intake::PromptIntake;
use crate::rest_api::RestHandler;
use crate::rewinder::Rewinder;
use crate::services::Services;
use crate::session::hooks::SessionHooks;
use crate::session::registry::SessionRegistry;
use crate::session::timeline::Timeline;
use crate::session_queries::SessionQueries;
use crate::status::WorkspaceStatus;
use crate::tasks::Tasks;
use crate::tools::{self, registry::ToolRegistry};
use crate::turn::checkpoints::CheckpointWarnings;
use crate::turn::factory::TurnFactory;
use crate::turn::supervisor::TurnSupervisor;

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
        });
        let supervisor = Arc::new(TurnSupervisor::new(
            &services,
            turns.clone(),
            sessions.clone(),
            session_hooks.clone(),
            background.clone(),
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
            rewinder: Rewinder::new(timeline, sessions.clone(), turns.clone(), services.clock.clone()),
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
        if client.behavior().shows_credits {
            self.background.add_credit_viewer(&inbox);
        }
        Arc::new(LocalConnection::new(self.handlers.clone(), client, inbox))
    }

    pub fn rest_api(&self) -> Arc<dyn RestApi> {
        self.rest_api.clone()
    }

    /// Cancels every turn, waits until what they did is stored, and ends every child process.
    pub async fn shut_down(&self) {
        // The turns are cancelled first, so that none takes the end of its command for a failure.
        tokio::join!(biased; self.tasks.close(), self.tools.shut_down());
        self.handlers.sessions.end_all().await;
        self.bus.close();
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
