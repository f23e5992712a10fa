//! All the tools of a workspace, by name.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::call_repair::KnownTool;
use crush_domain::extension::subagent::{self, SubagentSpec};
use crush_domain::model::window::Window;
use crush_domain::permission::Mode;
use crush_domain::settings::Settings;
use crush_domain::tool::builtin;
use crush_ports::code::CodeIntel;
use crush_ports::jobs::Jobs;
use crush_ports::mcp::McpServers;
use crush_ports::tool::{Invocation, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use futures_util::future::join_all;
use serde_json::Value;

use super::available::{AvailableTools, is_enabled};
use crate::services::Services;
use crate::session::active::ActiveSession;

/// A tool of the engine's own that works on the calling session. It is like the port [`Tool`], but gets
/// [`CallHandles`] with each call.
pub(crate) trait SessionTool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn plan(
        &self,
        input: Value,
        context: &ToolContext,
        handles: &CallHandles,
    ) -> Result<Box<dyn Invocation>, ToolError>;
}

/// What a [`SessionTool`] may use for one call.
#[derive(Clone)]
pub(crate) struct CallHandles {
    pub session: Arc<ActiveSession>,
    pub mode: Mode,
    pub tools: Arc<ToolRegistry>,
    pub subagents: Arc<dyn SubagentSpawner>,
}

#[async_trait]
pub(crate) trait SubagentSpawner: Send + Sync {
    /// Runs a sub-agent on behalf of `call`, and returns its answer. For one in the background it returns at once.
    async fn run(&self, spec: SubagentSpec, prompt: String, call: &ToolContext) -> Result<ToolOutput, ToolError>;
}

#[derive(Clone)]
pub(crate) struct RegisteredTool {
    pub spec: ToolSpec,
    implementation: Implementation,
}

#[derive(Clone)]
enum Implementation {
    Port(Arc<dyn Tool>),
    Session(Arc<dyn SessionTool>),
}

impl RegisteredTool {
    /// Reads a call's arguments and works out what it would touch. Nothing is run yet.
    pub(crate) fn plan(
        &self,
        input: Value,
        context: &ToolContext,
        handles: &CallHandles,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        match &self.implementation {
            Implementation::Port(tool) => tool.plan(input, context),
            Implementation::Session(tool) => tool.plan(input, context, handles),
        }
    }
}

pub(crate) struct ToolRegistry {
    built_in: Vec<RegisteredTool>,
    mcp: Arc<dyn McpServers>,
    code: Arc<dyn CodeIntel>,
    jobs: Arc<dyn Jobs>,
}

/// Whether the main agent has a tool. Some are only for sub-agents, and `question` needs somebody to answer it.
pub(crate) fn is_for_main_agent(tool: &str, can_ask_user: bool) -> bool {
    builtin::offer(tool) != builtin::Offer::SubagentOnly && (can_ask_user || tool != "question")
}

impl ToolRegistry {
    pub(super) fn new(
        tools: Vec<Arc<dyn Tool>>,
        session_tools: Vec<Arc<dyn SessionTool>>,
        services: &Services,
    ) -> Self {
        let mut built_in = Vec::new();
        for tool in tools {
            built_in.push(RegisteredTool { spec: tool.spec(), implementation: Implementation::Port(tool) });
        }
        for tool in session_tools {
            built_in.push(RegisteredTool { spec: tool.spec(), implementation: Implementation::Session(tool) });
        }
        Self { built_in, mcp: services.mcp.clone(), code: services.code.clone(), jobs: services.jobs.clone() }
    }

    pub(crate) fn find(&self, name: &str) -> Option<RegisteredTool> {
        if let Some(tool) = self.built_in.iter().find(|tool| tool.spec.name == name) {
            return Some(tool.clone());
        }
        let offer = self.mcp.offer();
        let tool = offer.tools.iter().find(|tool| tool.spec.name == name)?;
        Some(RegisteredTool { spec: tool.spec.clone(), implementation: Implementation::Port(tool.tool.clone()) })
    }

    /// Lends `use_them` every tool that a call may mean, described as the user's settings have it.
    pub(crate) fn with_known_tools<T>(&self, settings: &Settings, use_them: impl FnOnce(Vec<KnownTool<'_>>) -> T) -> T {
        fn known<'a>(spec: &'a ToolSpec, server: &'a str) -> KnownTool<'a> {
            KnownTool { name: &spec.name, server, action: spec.action, parameters: &spec.parameters }
        }
        let offer = self.mcp.offer();
        let agent = self.find_adapted(builtin::AGENT, settings);
        let mut tools = Vec::from_iter(agent.iter().map(|tool| known(&tool.spec, "")));
        let others = self.built_in.iter().filter(|tool| tool.spec.name != builtin::AGENT);
        tools.extend(others.map(|tool| known(&tool.spec, "")));
        tools.extend(offer.tools.iter().map(|tool| known(&tool.spec, &tool.server)));
        let custom = self.custom_tools(settings);
        tools.extend(custom.iter().map(|tool| known(&tool.spec, "")));
        use_them(tools)
    }

    /// The config's own tools, which change with the settings.
    fn custom_tools(&self, settings: &Settings) -> Vec<RegisteredTool> {
        let tools = settings.custom_tools.iter().map(|tool| self.jobs.custom_tool(tool));
        tools.map(|tool| RegisteredTool { spec: tool.spec(), implementation: Implementation::Port(tool) }).collect()
    }

    /// Finds a tool, which may be one of the config's own. The schema of `agent` then names the user's own sub-agents too.
    pub(crate) fn find_adapted(&self, name: &str, settings: &Settings) -> Option<RegisteredTool> {
        let custom = || self.custom_tools(settings).into_iter().find(|tool| tool.spec.name == name);
        let mut tool = self.find(name).or_else(custom)?;
        if name == builtin::AGENT {
            let ToolSpec { description, parameters, .. } = &mut tool.spec;
            subagent::describe_definitions(&settings.agent_definitions, description, parameters);
        }
        Some(tool)
    }

    /// Waits until every MCP server has started or failed.
    pub(crate) async fn wait_for_servers(&self) {
        self.mcp.ready().await;
    }

    pub(crate) fn for_main_agent<'a>(
        &'a self,
        settings: &'a Settings,
        window: Window,
        can_ask_user: bool,
    ) -> AvailableTools<'a> {
        let mut built_in = self.usable_built_in(settings);
        built_in.retain(|spec| is_for_main_agent(&spec.name, can_ask_user));
        let custom = self.custom_tools(settings).into_iter().map(|tool| tool.spec).collect();
        AvailableTools::new(built_in, self.mcp.offer(), &settings.rules, window).with_custom(custom)
    }

    /// The tools of a sub-agent that lists its own. None of them is deferred.
    pub(crate) fn for_subagent(&self, subagent: &SubagentSpec, settings: &Settings) -> Vec<ToolSpec> {
        let offer = self.mcp.offer();
        let mut specs = self.usable_built_in(settings);
        specs.extend(offer.tools.iter().map(|tool| &tool.spec).filter(|spec| is_enabled(spec, &settings.rules)));
        specs.into_iter().filter(|spec| subagent.may_use(&spec.name)).cloned().collect()
    }

    /// The built-in tools that no rule disables, and whose feature is turned on.
    fn usable_built_in(&self, settings: &Settings) -> Vec<&ToolSpec> {
        let has_language_servers = self.code.is_available();
        let mut specs = Vec::new();
        for RegisteredTool { spec, .. } in &self.built_in {
            let lacks_recall = spec.name == builtin::RECALL && settings.recall.is_empty();
            let lacks_server = spec.name.starts_with("lsp_") && !has_language_servers;
            if !lacks_recall && !lacks_server && is_enabled(spec, &settings.rules) {
                specs.push(spec);
            }
        }
        specs
    }

    /// Ends the processes that tools and servers have left running.
    pub(crate) async fn shut_down(&self) {
        let mut tools = Vec::new();
        for tool in &self.built_in {
            if let Implementation::Port(tool) = &tool.implementation {
                tools.push(tool.shut_down());
            }
        }
        tokio::join!(join_all(tools), self.mcp.shut_down(), self.code.shut_down());
    }
}
