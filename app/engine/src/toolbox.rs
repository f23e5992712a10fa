//! The tools of a workspace, and which of them a model is told of.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use crush_domain::model::window::Window;
use crush_domain::permission::Rules;
use crush_domain::settings::Settings;
use crush_domain::tool::builtin::{self, Offer};
use crush_domain::tool::deferral::{self, Deferred};
use crush_ports::code::CodeIntel;
use crush_ports::mcp::{McpOffer, McpServers};
use crush_ports::tool::{Tool, ToolSpec};
use futures_util::future::join_all;

use crate::delegation::{Delegate, Research};
use crate::info::CrushInfo;
use crate::question::QuestionTool;
use crate::recall::RecallTool;
use crate::todos::Todos;
use crate::tool_search::{self, ToolSearch};
use crate::workspace::Shared;

pub(crate) struct Toolbox {
    built_in: Vec<(ToolSpec, Arc<dyn Tool>)>,
    mcp: Arc<dyn McpServers>,
    code: Arc<dyn CodeIntel>,
}

/// The tools that the main agent may call at one moment.
pub(crate) struct Stock<'a> {
    built_in: Vec<&'a ToolSpec>,
    mcp: Arc<McpOffer>,
    rules: &'a Rules,
    window: Window,
}

impl Toolbox {
    pub(crate) fn new(
        mut tools: Vec<Arc<dyn Tool>>,
        (mcp, code): (Arc<dyn McpServers>, Arc<dyn CodeIntel>),
        shared: &Weak<Shared>,
    ) -> Self {
        tools.push(Arc::new(Todos));
        tools.push(Arc::new(CrushInfo(shared.clone())));
        tools.push(Arc::new(ToolSearch(shared.clone())));
        tools.push(Arc::new(Delegate(shared.clone())));
        tools.push(Arc::new(Research(shared.clone())));
        tools.push(Arc::new(QuestionTool));
        tools.push(Arc::new(RecallTool(shared.clone())));
        Self { built_in: tools.into_iter().map(|tool| (tool.spec(), tool)).collect(), mcp, code }
    }

    fn usable<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a ToolSpec> {
        let has_servers = self.code.is_available();
        let specs = self.built_in.iter().map(|(spec, _)| spec);
        let specs = specs.filter(|spec| spec.name != builtin::RECALL || !settings.recall.is_empty());
        specs.filter(move |spec| is_enabled(spec, &settings.rules) && (has_servers || !spec.name.starts_with("lsp_")))
    }

    pub(crate) fn stock<'a>(&'a self, settings: &'a Settings, window: Window, is_attended: bool) -> Stock<'a> {
        let built_in = self.usable(settings).filter(|spec| is_for_main_agent(&spec.name, is_attended)).collect();
        Stock { built_in, mcp: self.mcp.offer(), rules: &settings.rules, window }
    }

    /// For a sub-agent, which is told of all that it has.
    pub(crate) fn among(&self, is_wanted: impl Fn(&str) -> bool, settings: &Settings) -> Vec<ToolSpec> {
        let offer = self.mcp.offer();
        let mcp = offer.tools.iter().map(|tool| &tool.spec).filter(|spec| is_enabled(spec, &settings.rules));
        self.usable(settings).chain(mcp).filter(|spec| is_wanted(&spec.name)).cloned().collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<(ToolSpec, Arc<dyn Tool>)> {
        self.built_in.iter().find(|(spec, _)| spec.name == name).cloned().or_else(|| {
            let offer = self.mcp.offer();
            offer.tools.iter().find(|it| it.spec.name == name).map(|it| (it.spec.clone(), it.tool.clone()))
        })
    }

    pub(crate) async fn shut_down(&self) {
        let tools = join_all(self.built_in.iter().map(|(_, tool)| tool.shut_down()));
        tokio::join!(tools, self.mcp.shut_down(), self.code.shut_down());
    }
}

impl Stock<'_> {
    /// Each with its server, and whether it is deferred.
    fn entries(&self) -> impl Iterator<Item = (&ToolSpec, &str, bool)> {
        let (is_small, can_search) = (self.window.is_small(), self.search().is_some());
        let is_rare = move |name: &str| match builtin::offer(name) {
            Offer::Core => false,
            Offer::Standard | Offer::SubagentOnly => is_small,
            Offer::Deferred => true,
        };
        let built_in = self.built_in.iter().filter(|spec| spec.name != builtin::SEARCH);
        let are_many = is_small || self.mcp.tool_bytes >= deferral::MCP_BUDGET_BYTES;
        let mcp = self.mcp.tools.iter().filter(|tool| is_enabled(&tool.spec, self.rules));
        (built_in.map(move |spec| (*spec, "", can_search && is_rare(&spec.name))))
            .chain(mcp.map(move |tool| (&tool.spec, &*tool.server, can_search && are_many)))
    }

    fn search(&self) -> Option<&ToolSpec> {
        self.built_in.iter().copied().find(|spec| spec.name == builtin::SEARCH)
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.entries().map(|(spec, ..)| &*spec.name).collect();
        names.sort_unstable();
        names
    }

    pub(crate) fn deferred(&self) -> Vec<Deferred<'_>> {
        let deferred = self.entries().filter(|(.., is_deferred)| *is_deferred);
        deferred
            .map(|(spec, server, _)| Deferred { name: &spec.name, description: &spec.description, server })
            .collect()
    }

    /// Sorted by name, so that every request lists them alike.
    pub(crate) fn described(&self, loaded: &HashSet<String>) -> Vec<ToolSpec> {
        let shown = self.entries().filter(|(spec, _, is_deferred)| !is_deferred || loaded.contains(&spec.name));
        let (mut specs, deferred): (Vec<_>, _) = (shown.map(|(spec, ..)| spec.clone()).collect(), self.deferred());
        specs.extend(self.search().filter(|_| !deferred.is_empty()).map(|spec| tool_search::indexed(spec, &deferred)));
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs
    }

    pub(crate) fn instructions(&self) -> &str {
        &self.mcp.instructions
    }
}

fn is_enabled(spec: &ToolSpec, rules: &Rules) -> bool {
    rules.disabling(&spec.name, spec.action).is_none()
}

pub(crate) fn is_for_main_agent(tool: &str, is_attended: bool) -> bool {
    builtin::offer(tool) != Offer::SubagentOnly && (is_attended || tool != "question")
}
