//! Builds what a request holds, and measures it. It depends on how much the model can take, and stores nothing.

use std::sync::Arc;

use crush_domain::context::compaction::{self, Breakdown, Conversation};
use crush_domain::context::system_prompt;
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::cost::estimate_tokens;
use crush_domain::model::window::Window;
use crush_domain::permission::plan;
use crush_domain::session::message::Message;
use crush_domain::settings::Settings;
use crush_domain::text;
use crush_domain::tool::builtin;
use crush_domain::tool::edit::patch;
use crush_ports::clock::Clock;
use crush_ports::config::ContextFiles;
use crush_ports::jobs::Jobs;
use crush_ports::tool::ToolSpec;

use super::model::TurnModel;
use super::state::TurnState;
use crate::services::Services;
use crate::tools::registry::ToolRegistry;
use crate::tools::subagents;

/// What a model is told before the conversation.
pub(super) struct PromptPrefix {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

impl PromptPrefix {
    /// The estimated tokens of each part, with its label.
    fn parts(&self) -> [(&'static str, u64); 2] {
        let tool_bytes = self.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len()).sum();
        [
            ("Instructions and context files", estimate_tokens(self.system.len())),
            ("Tool definitions", estimate_tokens(tool_bytes)),
        ]
    }

    pub(super) fn tokens(&self) -> u64 {
        self.parts().iter().map(|(_, tokens)| tokens).sum()
    }
}

#[derive(Clone)]
pub(super) struct PromptBuilder {
    state: Arc<TurnState>,
    model: TurnModel,
    tools: Arc<ToolRegistry>,
    context_files: Arc<dyn ContextFiles>,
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
            jobs: services.jobs.clone(),
            clock: services.clock.clone(),
        }
    }

    pub(super) fn prefix(&self, window: Window) -> PromptPrefix {
        let settings = self.state.settings();
        let mut system = self.instructions(&settings, window);
        let mut tools = match self.state.subagent() {
            Some(subagent) if !subagent.inherits_tools() => self.tools.for_subagent(subagent, &settings),
            _ => {
                let can_ask_user = self.state.client().behavior().can_answer_questions;
                let available = self.tools.for_main_agent(&settings, window, can_ask_user);
                system += &text::clip_middle(available.server_instructions(), window.instruction_bytes() / 2);
                available.described(|name| self.is_tool_loaded(name))
            }
        };

        let is_planning = self.state.client().mode().plan;
        let takes_patches = self.model.current().is_ok_and(|model| patch::suits_model(&model.id));
        tools.retain(|tool| {
            let is_unsuited_patch = tool.name == builtin::PATCH && !takes_patches;
            let is_writer_while_planning = is_planning && builtin::writes_files(&tool.name);
            self.state.has_tool(&tool.name) && !is_unsuited_patch && !is_writer_while_planning
        });
        for tool in &mut tools {
            self.adapt_to_settings(tool, &settings);
        }
        if is_planning && self.state.subagent().is_none() {
            system += plan::INSTRUCTIONS;
        }
        PromptPrefix { system, tools }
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
        let unpruned = tokens::context_tokens(&session, &messages, || self.prefix(window).tokens());
        unpruned.saturating_sub(conversation.savings(counted_to..pruned_to))
    }

    /// What fills the context, for the user to see.
    pub(super) fn breakdown(&self) -> Result<Breakdown, Failure> {
        let window = self.model.window()?;
        let prefix = self.prefix(window).parts();
        let used = self.context_tokens(window);
        Ok(self.state.session().state().conversation().breakdown(prefix, window, used))
    }

    fn instructions(&self, settings: &Settings, window: Window) -> String {
        let Some(subagent) = self.state.subagent() else {
            return settings.prompt_overrides.frame(&self.project_prompt(settings, window));
        };
        // The user's own sub-agents are told of the project as the main agent is. The built-in ones need less.
        if subagent.definition.is_some() {
            return format!("{}\n{}", subagent.instructions, self.project_prompt(settings, window));
        }
        format!("{}\n{}", subagent.instructions, system_prompt::environment(settings.for_prompt(), &self.clock.today()))
    }

    /// The part of the system prompt with the date and the context files. It is kept, so that providers' caches hit.
    fn project_prompt(&self, settings: &Settings, window: Window) -> Arc<str> {
        if let Some(kept) = self.state.session().state().context.system_prompt(window) {
            return kept;
        }
        let files = self.context_files.context_files();
        let prompt: Arc<str> =
            system_prompt::compose(settings.for_prompt(), &files, &self.clock.today(), window).into();
        self.state.session().state().context.set_system_prompt(window, prompt.clone());
        prompt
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
            subagents::AGENT => subagents::describe_definitions(&settings.agent_definitions, tool),
            _ => {}
        }
    }
}
