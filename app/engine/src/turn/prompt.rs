//! Builds what a request holds, and measures it. It depends on how much the model can take.

use std::sync::Arc;

use crush_domain::context::compaction::{self, Breakdown, Conversation};
use crush_domain::context::prefix::{self, Wanted};
use crush_domain::context::system_prompt;
use crush_domain::context::tokens;
use crush_domain::extension::subagent;
use crush_domain::failure::Failure;
use crush_domain::model::Model;
use crush_domain::model::window::Window;
use crush_domain::prompt_files::{self, FileData, PromptData, PromptName};
use crush_domain::session::message::Message;
use crush_domain::session::sent::{Section, ToolDefinition};
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch;
use crush_ports::clock::Clock;
use crush_ports::config::{ContextFiles, CredentialStore};
use crush_ports::git::GitStatusSource;
use crush_ports::jobs::Jobs;
use crush_ports::tool::ToolSpec;

use super::model::TurnModel;
use super::state::TurnState;
use crate::services::Services;
use crate::tools::available::AvailableTools;
use crate::tools::registry::ToolRegistry;

#[derive(Clone)]
pub(super) struct PromptBuilder {
    state: Arc<TurnState>,
    model: TurnModel,
    tools: Arc<ToolRegistry>,
    context_files: Arc<dyn ContextFiles>,
    credentials: Arc<dyn CredentialStore>,
    git: Arc<dyn GitStatusSource>,
    jobs: Arc<dyn Jobs>,
    clock: Arc<dyn Clock>,
}

impl PromptBuilder {
    pub(super) fn new(services: &Services, state: Arc<TurnState>, model: TurnModel, tools: Arc<ToolRegistry>) -> Self {
        Self {
            state,
            model,
            tools,
            context_files: services.context_files.clone(),
            credentials: services.credentials.clone(),
            git: services.git.clone(),
            jobs: services.jobs.clone(),
            clock: services.clock.clone(),
        }
    }

    /// What the model should know now. The request that is planned from this appends whatever it has not been told.
    pub(super) fn wanted(&self, window: Window) -> Wanted {
        let settings = self.state.settings();
        let model_id = self.model.current().map(|model| model.id).unwrap_or_default();
        let mut from_servers = String::new();
        let mut loadable = Vec::new();
        let mut tools = match self.state.subagent() {
            Some(subagent) if !subagent.inherits_tools() => self.tools.for_subagent(subagent, &settings),
            _ => {
                let available = self.available_tools(&settings, window, &model_id);
                from_servers =
                    text::clip_middle(available.server_instructions(), window.instruction_bytes() / 2).into();
                loadable = available.deferred().iter().map(|tool| tool.name.to_owned()).collect();
                available.described(|name| self.is_tool_loaded(name))
            }
        };

        tools.retain(|tool| self.suits(&tool.name, &model_id));
        let is_planning = self.state.mode().plan;
        let is_subagent = self.state.subagent().is_some();
        // The main agent keeps the tools that write, since it needs them once its plan is accepted.
        if is_planning && is_subagent {
            tools.retain(|tool| !builtin::writes_files(&tool.name));
        }
        for tool in &mut tools {
            self.adapt_to_settings(tool, &settings);
        }
        let can_commit = self.model.takes_tools() && tools.iter().any(|tool| tool.name == "bash");
        let attribution = if can_commit { settings.attribution.instructions(&model_id) } else { String::new() };
        let plan_template = if is_planning { settings.prompt_overrides.file(PromptName::Plan) } else { None };
        Wanted {
            sections: self.sections(&settings, window, attribution, from_servers),
            tools: tools.into_iter().map(ToolSpec::into_definition).collect(),
            loadable,
            is_planning: is_planning && !is_subagent,
            plan_instructions: plan_template.map(|template| self.template_data(&settings).render(template)),
            window: window.0,
            ..Wanted::default()
        }
    }

    /// Reads the state of the repository, if the next request will begin a conversation with the model.
    pub(super) async fn read_git_status(&self) {
        let has_prefix = {
            let state = self.state.session().state();
            prefix::has_prefix(state.history.messages(), state.history.session().summary.as_ref())
        };
        let settings = self.state.settings();
        let Some(top) = &settings.git_root else { return };
        if has_prefix || !self.knows_project() {
            return;
        }
        let mut status = self.git.git_status(settings.clone()).await;
        if let Some(changes) = &mut status.changes {
            changes.retain(|change| !settings.rules.hides("ls", &top.join(&change.path), &settings.cwd));
        }
        // A commit's subject is masked before it is cut, since a part of a credential is harder to recognise.
        let masker = self.state.masker(&*self.credentials);
        for commit in &mut status.commits {
            masker.mask_in_place(commit);
        }
        self.state.session().state().context.set_git_status(status.section());
    }

    /// Every tool that this agent could load, whether or not it is described already.
    pub(super) fn all_tools(&self, model: &Model) -> Vec<ToolDefinition> {
        let settings = self.state.settings();
        let mut tools = self.available_tools(&settings, model.window(), &model.id).described(|_| true);
        for tool in &mut tools {
            self.adapt_to_settings(tool, &settings);
        }
        tools.into_iter().map(ToolSpec::into_definition).collect()
    }

    fn available_tools<'a>(&'a self, settings: &'a Settings, window: Window, model_id: &str) -> AvailableTools<'a> {
        let mut available =
            self.tools.for_main_agent(settings, window, self.state.client().behavior().can_answer_questions);
        available.retain(|name| self.suits(name, model_id));
        available
    }

    /// Whether this agent has the tool, and its model was trained on it.
    fn suits(&self, tool: &str, model_id: &str) -> bool {
        self.state.has_tool(tool) && (tool != builtin::PATCH || patch::suits_model(model_id))
    }

    /// The conversation as the next request holds it, with placeholders for the tool output that has been pruned.
    pub(super) fn messages(&self) -> Arc<Vec<Arc<Message>>> {
        let can_recall = self.state.can_recall();
        let state = self.state.session().state();
        if state.context.pruned_to() == 0 {
            return state.history.messages().clone();
        }
        Arc::new(state.conversation().pruned(can_recall))
    }

    /// How many tokens the next request would hold. This is the provider's last count, with estimates for the rest.
    pub(super) fn context_tokens(&self, window: Window) -> u64 {
        let (session, messages, pruned_to) = {
            let state = self.state.session().state();
            (state.history.session().clone(), state.history.messages().clone(), state.context.pruned_to())
        };
        // The provider's count already reflects the pruning that had been done by then.
        let counted_to = if session.context_tokens() == 0 { 0 } else { compaction::last_pruned(&messages) };
        let conversation = Conversation { messages: &messages, summary: session.summary.as_ref(), pruned_to };
        let unpruned = tokens::context_tokens(&session, &messages, || self.wanted(window).tokens());
        unpruned.saturating_sub(conversation.savings(counted_to..pruned_to))
    }

    /// What fills the context, for the user to see.
    pub(super) fn breakdown(&self) -> Result<Breakdown, Failure> {
        let window = self.model.window()?;
        let prefix = self.wanted(window).parts();
        let used = self.context_tokens(window);
        Ok(self.state.session().state().conversation().breakdown(prefix, window, used))
    }

    /// The sections of the system prompt. Those that change least often come first.
    fn sections(&self, settings: &Settings, window: Window, attribution: String, from_servers: String) -> Vec<Section> {
        let subagent = self.state.subagent();
        let name = subagent.map_or(Some(PromptName::Coder), |subagent| subagent.prompt_name);
        if let Some(template) = name.and_then(|name| settings.prompt_overrides.file(name)) {
            let text = self.template_data(settings).render(template);
            let mut sections =
                vec![Section::new(prompt_files::SECTION, text), Section::new(system_prompt::SERVERS, from_servers)];
            if subagent.is_none() {
                sections.push(settings.prompt_overrides.added());
            }
            return sections;
        }
        let mut sections = Vec::new();
        if let Some(subagent) = subagent {
            sections.push(system_prompt::general_instructions(&subagent.instructions));
        } else {
            sections.push(settings.prompt_overrides.base());
            if settings.prompt_overrides.replacement.is_none() {
                let ends_with_turn = self.state.client().behavior().exits_after_turn;
                sections.push(system_prompt::circumstances(settings.auto_summarize, ends_with_turn));
            }
        }
        sections.push(Section::new("the instructions on attribution", attribution));
        if self.knows_project() {
            sections.extend(self.project_sections(settings, window));
        }
        sections.push(Section::new(system_prompt::SERVERS, from_servers));
        sections.extend(system_prompt::environment(settings.for_prompt(), &self.clock.today()));
        if subagent.is_none() {
            sections.push(settings.prompt_overrides.added());
        }
        sections.extend(self.state.session().state().context.git_status());
        sections
    }

    /// What the template of a prompt file can refer to.
    fn template_data(&self, settings: &Settings) -> PromptData {
        let git_status = self.state.session().state().context.git_status();
        let mut data = PromptData {
            git_status: git_status.map(|section| section.text.trim().to_owned()).unwrap_or_default(),
            date: self.clock.today(),
            model: self.model.current().map(|model| model.id).unwrap_or_default(),
            ..settings.for_prompt_files()
        };
        let project = settings.git_root.as_ref().unwrap_or(&settings.cwd);
        for file in self.context_files.context_files(settings) {
            let list =
                if file.path.starts_with(project) { &mut data.context_files } else { &mut data.global_context_files };
            list.push(FileData { path: file.path.to_string_lossy().into_owned(), content: file.content });
        }
        data
    }

    /// The sub-agents that only search the project or the web do without its instructions.
    fn knows_project(&self) -> bool {
        self.state.subagent().is_none_or(|subagent| subagent.knows_project)
    }

    /// The skills and the context files. They are read once, since the model knows of its own edits to them.
    fn project_sections(&self, settings: &Settings, window: Window) -> Vec<Section> {
        if let Some(kept) = self.state.session().state().context.project_sections(window) {
            return kept;
        }
        let files =
            if self.state.omits_context_files() { Vec::new() } else { self.context_files.context_files(settings) };
        let sections = system_prompt::project(settings.for_prompt(), &files, window);
        self.state.session().state().context.set_project_sections(window, sections.clone());
        sections
    }

    /// Once anything has left the context, the model gets `recall` without having to load it.
    fn is_tool_loaded(&self, name: &str) -> bool {
        let state = self.state.session().state();
        state.context.has_loaded_tool(name) || (name == builtin::RECALL && state.is_compacted())
    }

    /// Adds what only some users' settings call for, so that nobody else pays for its tokens.
    fn adapt_to_settings(&self, tool: &mut ToolSpec, settings: &Settings) {
        match tool.name.as_str() {
            "bash" => self.jobs.sandbox(settings).describe(&mut tool.description, &mut tool.parameters),
            builtin::AGENT => {
                subagent::describe_definitions(&settings.agent_definitions, &mut tool.description, &mut tool.parameters)
            }
            _ => {}
        }
    }
}
