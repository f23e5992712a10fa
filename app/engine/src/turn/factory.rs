//! Builds the components of one turn from those of the workspace.

use std::sync::Arc;

use crush_domain::context::compaction::Breakdown;
use crush_domain::failure::Failure;
use crush_domain::session::SessionId;
use tokio_util::sync::CancellationToken;

use super::approval::Approver;
use super::checkpoints::{CheckpointWarnings, Checkpointer};
use super::command_expander::CommandExpander;
use super::command_steps::CommandSteps;
use super::compaction::Compactor;
use super::completion::Completion;
use super::hook_model::HookQuestions;
use super::hooks::TurnHooks;
use super::model::TurnModel;
use super::model_call::ModelCall;
use super::model_repair::ModelRepair;
use super::prompt::PromptBuilder;
use super::reply::Replier;
use super::result_notes::ResultNotes;
use super::runner::TurnRunner;
use super::side_request::SideRequests;
use super::spending::Spending;
use super::state::TurnState;
use super::subagents::Isolator;
use super::summary::SummaryWriter;
use super::title::TitleWriter;
use super::tool_pipeline::ToolPipeline;
use super::tool_planner::ToolPlanner;
use super::user_command::UserCommand;
use crate::accounts::Accounts;
use crate::attachments::Attachments;
use crate::client::ClientContext;
use crate::custom_commands::CustomCommands;
use crate::hooks::HookDispatcher;
use crate::model_switcher::ModelSwitcher;
use crate::models::ModelResolver;
use crate::services::Services;
use crate::session::active::{ActiveSession, SessionGuard};
use crate::session::hooks::SessionHooks;
use crate::session::timeline::Timeline;
use crate::status::WorkspaceStatus;
use crate::tasks::Tasks;
use crate::tools::registry::{SubagentSpawner, ToolRegistry};

/// Holds what turns are built from. It only wires: each component gets the parts that it uses, and not the factory.
pub(crate) struct TurnFactory {
    pub services: Arc<Services>,
    pub tasks: Tasks,
    pub status: Arc<WorkspaceStatus>,
    pub accounts: Arc<Accounts>,
    pub models: Arc<ModelResolver>,
    pub model_switcher: Arc<ModelSwitcher>,
    pub hooks: Arc<HookDispatcher>,
    pub session_hooks: Arc<SessionHooks>,
    pub attachments: Arc<Attachments>,
    pub commands: Arc<CustomCommands>,
    pub timeline: Arc<Timeline>,
    pub tools: Arc<ToolRegistry>,
    pub checkpoint_warnings: Arc<CheckpointWarnings>,
    pub isolator: Arc<dyn Isolator>,
}

impl TurnFactory {
    pub(crate) fn build_runner(&self, state: &Arc<TurnState>, subagents: Arc<dyn SubagentSpawner>) -> TurnRunner {
        let services = &*self.services;
        let model = self.model_of(state);
        let prompt = self.prompt_of(state);
        let planner = ToolPlanner::new(state.clone(), self.tools.clone(), subagents);
        let hooks = TurnHooks {
            state: state.clone(),
            dispatcher: self.hooks.clone(),
            planner: planner.clone(),
            questions: Arc::new(HookQuestions::new(state.clone(), self.models.clone(), services.models.clone())),
        };
        let checkpointer =
            Checkpointer::new(state.clone(), services.checkpoints.clone(), self.checkpoint_warnings.clone());
        let (replier, writer) = self.build_model_users(state, planner.clone());

        let approver = Approver {
            state: state.clone(),
            settings: services.settings.clone(),
            trust: services.trust.clone(),
            session_hooks: self.session_hooks.clone(),
        };
        let steps = CommandSteps {
            state: state.clone(),
            planner: planner.clone(),
            hooks: hooks.clone(),
            approver: approver.clone(),
            jobs: services.jobs.clone(),
            files: services.files.clone(),
            credentials: services.credentials.clone(),
        };
        let expander = CommandExpander {
            state: state.clone(),
            model: model.clone(),
            commands: self.commands.clone(),
            attachments: self.attachments.clone(),
            steps,
        };
        let tools = ToolPipeline {
            state: state.clone(),
            model: model.clone(),
            prompt: prompt.clone(),
            planner,
            hooks: hooks.clone(),
            approver,
            checkpointer: checkpointer.clone(),
            notes: ResultNotes::new(services, state.clone(), self.status.clone()),
            credentials: services.credentials.clone(),
            accounts: self.accounts.clone(),
            outputs: services.outputs.clone(),
        };
        let compactor = Compactor {
            state: state.clone(),
            model: model.clone(),
            prompt: prompt.clone(),
            writer,
            hooks: hooks.clone(),
            timeline: self.timeline.clone(),
            clock: services.clock.clone(),
        };
        let completion = Completion {
            state: state.clone(),
            model: model.clone(),
            hooks: hooks.clone(),
            checkpointer,
            jobs: services.jobs.clone(),
            credentials: services.credentials.clone(),
        };
        let user_command = UserCommand {
            state: state.clone(),
            jobs: services.jobs.clone(),
            credentials: services.credentials.clone(),
        };
        let attachments = self.attachments.clone();
        TurnRunner {
            state: state.clone(),
            model,
            prompt,
            attachments,
            replier,
            tools,
            compactor,
            completion,
            hooks,
            user_command,
            expander,
        }
    }

    /// Builds the two components that send requests to the model, which share one retry loop.
    fn build_model_users(&self, state: &Arc<TurnState>, planner: ToolPlanner) -> (Replier, SummaryWriter) {
        let services = &*self.services;
        let model = self.model_of(state);
        let prompt = self.prompt_of(state);
        let spending = Spending::new(state.clone());
        let side_requests = SideRequests::new(state.clone(), services.models.clone(), spending.clone());
        let titles = TitleWriter::new(state.clone(), self.models.clone(), side_requests.clone(), self.tasks.clone());
        let repair = ModelRepair {
            state: state.clone(),
            model: model.clone(),
            credentials: services.credentials.clone(),
            accounts: self.accounts.clone(),
            models: self.models.clone(),
            switcher: self.model_switcher.clone(),
        };
        let call = ModelCall::new(services, state.clone(), repair.clone(), prompt.clone(), spending.clone(), titles);

        let writer = SummaryWriter {
            state: state.clone(),
            prompt: prompt.clone(),
            call: call.clone(),
            repair: repair.clone(),
            side_requests,
            spending: spending.clone(),
            clock: services.clock.clone(),
            tasks: self.tasks.clone(),
        };
        let replier = Replier {
            state: state.clone(),
            model,
            models: self.models.clone(),
            prompt,
            planner,
            call,
            repair,
            spending,
        };
        (replier, writer)
    }

    /// Builds what answers the `prompt` hooks of a client's prompt, which run before its turn.
    pub(crate) fn questions_in_session(
        &self,
        session: Arc<ActiveSession>,
        client: &Arc<ClientContext>,
    ) -> HookQuestions {
        let state = Arc::new(TurnState::new(session, client.clone(), CancellationToken::new()));
        HookQuestions::new(state, self.models.clone(), self.services.models.clone())
    }

    /// Does the same for a prompt whose session is created only if the hooks accept it.
    pub(crate) fn questions_before_session(&self, id: &SessionId, client: &Arc<ClientContext>) -> HookQuestions {
        let services = &*self.services;
        let unseen = ActiveSession::new(id.clone(), Arc::default(), services.store.clone(), services.clock.clone());
        self.questions_in_session(Arc::new(unseen), client)
    }

    pub(crate) fn model_of(&self, state: &Arc<TurnState>) -> TurnModel {
        TurnModel::new(state.clone(), self.models.clone())
    }

    fn prompt_of(&self, state: &Arc<TurnState>) -> PromptBuilder {
        PromptBuilder::new(&self.services, state.clone(), self.model_of(state), self.tools.clone())
    }

    /// Measures the request that a turn of this client would send next in a loaded session.
    pub(crate) fn measure_context(
        &self,
        session: &SessionGuard,
        client: &Arc<ClientContext>,
    ) -> Result<Breakdown, Failure> {
        let state = Arc::new(TurnState::new(Arc::clone(session), client.clone(), CancellationToken::new()));
        self.prompt_of(&state).breakdown()
    }
}
