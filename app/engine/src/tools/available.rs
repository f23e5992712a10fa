//! Which tools a model is told of in full, and which are only named until it loads them with `tool_search`.

use std::collections::HashSet;
use std::sync::Arc;

use crush_domain::model::window::Window;
use crush_domain::permission::Rules;
use crush_domain::tool::builtin;
use crush_domain::tool::deferral::{self, Deferred};
use crush_ports::mcp::McpOffer;
use crush_ports::tool::ToolSpec;

/// The tools that the main agent may call at one moment.
pub(crate) struct AvailableTools<'a> {
    built_in: Vec<&'a ToolSpec>,
    /// The tools that the config defines.
    custom: Vec<ToolSpec>,
    mcp: Arc<McpOffer>,
    rules: &'a Rules,
    window: Window,
    /// The MCP tools that this agent does not have.
    withheld: HashSet<String>,
    /// Whether the model edits with patches, so that it rarely needs the other tools that change a file.
    prefers_patches: bool,
}

struct Entry<'a> {
    spec: &'a ToolSpec,
    /// The name of its MCP server. It is empty for a built-in tool.
    server: &'a str,
    is_deferred: bool,
}

/// Whether no deny rule keeps the tool from the model altogether.
pub(super) fn is_enabled(spec: &ToolSpec, rules: &Rules) -> bool {
    rules.disabling(&spec.name, spec.action).is_none()
}

impl<'a> AvailableTools<'a> {
    pub(super) fn new(built_in: Vec<&'a ToolSpec>, mcp: Arc<McpOffer>, rules: &'a Rules, window: Window) -> Self {
        Self { built_in, custom: Vec::new(), mcp, rules, window, withheld: HashSet::new(), prefers_patches: false }
    }

    pub(super) fn with_custom(mut self, mut custom: Vec<ToolSpec>) -> Self {
        custom.retain(|spec| is_enabled(spec, self.rules));
        self.custom = custom;
        self
    }

    /// Keeps only the tools that one agent and its model are to have.
    pub(crate) fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.built_in.retain(|spec| is_kept(&spec.name));
        self.custom.retain(|spec| is_kept(&spec.name));
        let mcp_names = self.mcp.tools.iter().map(|tool| &tool.spec.name);
        self.withheld = mcp_names.filter(|name| !is_kept(name)).cloned().collect();
        self.prefers_patches = self.built_in.iter().any(|spec| spec.name == builtin::PATCH);
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.entries().iter().map(|entry| entry.spec.name.as_str()).collect();
        names.sort_unstable();
        names
    }

    pub(crate) fn deferred(&self) -> Vec<Deferred<'_>> {
        let mut deferred = Vec::new();
        for Entry { spec, server, is_deferred } in self.entries() {
            if is_deferred {
                deferred.push(Deferred { name: &spec.name, description: &spec.description, server });
            }
        }
        deferred
    }

    /// The tools that a search for `query` looks through. Besides the deferred ones, those are the servers' tools and
    /// any that it names, because a tool that came late is missing from the session's prefix.
    pub(crate) fn searchable(&self, query: &str) -> Vec<Deferred<'_>> {
        let mut searchable = Vec::new();
        for Entry { spec, server, is_deferred } in self.entries() {
            if is_deferred || !server.is_empty() || query.split([' ', ',']).any(|word| word == spec.name) {
                searchable.push(Deferred { name: &spec.name, description: &spec.description, server });
            }
        }
        searchable
    }

    /// The tools to describe in a request. They are sorted by name, so that every request lists them alike.
    pub(crate) fn described(&self, is_loaded: impl Fn(&str) -> bool) -> Vec<ToolSpec> {
        let mut specs = Vec::new();
        for entry in self.entries() {
            if !entry.is_deferred || is_loaded(&entry.spec.name) {
                specs.push(entry.spec.clone());
            }
        }
        let deferred = self.deferred();
        if let Some(search) = self.search_tool()
            && !deferred.is_empty()
        {
            let description = format!("{}\n{}", search.description, deferral::index(&deferred));
            specs.push(ToolSpec { description, ..search.clone() });
        }
        specs.sort_by(|a, b| a.name.cmp(&b.name));
        specs
    }

    /// What the MCP servers ask to have added to the system prompt.
    pub(crate) fn server_instructions(&self) -> &str {
        &self.mcp.instructions
    }

    /// Every tool except `tool_search`. If a rule has disabled that tool, nothing is deferred.
    fn entries(&self) -> Vec<Entry<'_>> {
        let can_defer = self.search_tool().is_some();
        let mut entries = Vec::new();
        for spec in &self.built_in {
            if spec.name != builtin::SEARCH {
                entries.push(Entry { spec, server: "", is_deferred: can_defer && self.defers_built_in(&spec.name) });
            }
        }
        for spec in &self.custom {
            entries.push(Entry { spec, server: "", is_deferred: can_defer && self.window.is_small() });
        }
        let defers_mcp = self.window.is_small() || self.mcp.tool_bytes >= deferral::MCP_BUDGET_BYTES;
        for tool in &self.mcp.tools {
            if is_enabled(&tool.spec, self.rules) && !self.withheld.contains(&tool.spec.name) {
                entries.push(Entry { spec: &tool.spec, server: &tool.server, is_deferred: can_defer && defers_mcp });
            }
        }
        entries
    }

    fn defers_built_in(&self, name: &str) -> bool {
        match builtin::offer(name) {
            builtin::Offer::Core => self.prefers_patches && builtin::writes(name) == builtin::Writes::OneFile,
            builtin::Offer::Standard | builtin::Offer::SubagentOnly => self.window.is_small(),
            builtin::Offer::Deferred => true,
        }
    }

    fn search_tool(&self) -> Option<&ToolSpec> {
        self.built_in.iter().copied().find(|spec| spec.name == builtin::SEARCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(names: &[&str], window: Window, loaded: &str) -> Vec<String> {
        let spec = |name: &&str| ToolSpec {
            name: (*name).into(),
            description: String::new(),
            parameters: serde_json::Value::Null,
            action: "read",
            read_only: true,
        };
        let specs: Vec<_> = names.iter().map(spec).collect();
        let rules = Rules::default();
        let tools = AvailableTools::new(specs.iter().collect(), Arc::default(), &rules, window);
        tools.described(|name| name == loaded).into_iter().map(|spec| spec.name).collect()
    }

    #[test]
    fn a_rare_tool_is_described_once_it_is_loaded() {
        let names = ["view", "todos", "sourcegraph", "tool_search"];
        assert_eq!(described(&names, Window(200_000), ""), ["todos", "tool_search", "view"]);
        assert_eq!(described(&names, Window(200_000), "sourcegraph"), ["sourcegraph", "todos", "tool_search", "view"]);
        assert_eq!(described(&names, Window(4000), ""), ["tool_search", "view"]);
    }

    #[test]
    fn nothing_is_deferred_without_a_way_to_load_it() {
        assert_eq!(described(&["view", "sourcegraph"], Window(4000), ""), ["sourcegraph", "view"]);
    }
}
