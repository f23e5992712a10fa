//! Translates between our tools' names and Claude Code's, which users may write in rules and in the matchers of hooks.

use crate::text;
use crate::tool::builtin::{self, BuiltinTool, Family, MCP_PREFIX};

const CLAUDE_MCP_PREFIX: &str = "mcp__";

/// Returns our name, or pattern of names, for the tool that a rule calls `name`. The result is in lower case.
pub(super) fn translate(name: &str) -> String {
    let name = name.to_lowercase();
    if let Some(rest) = name.strip_prefix(CLAUDE_MCP_PREFIX) {
        return match rest.split_once("__") {
            Some((server, tool)) => format!("{MCP_PREFIX}{server}_{tool}"),
            None if rest.ends_with('*') => format!("{MCP_PREFIX}{rest}"),
            None => format!("{MCP_PREFIX}{rest}_*"),
        };
    }
    match builtin::TOOLS.iter().find(|tool| is_counterpart(tool, &name)) {
        Some(tool) => tool.name.to_owned(),
        None => name,
    }
}

/// Whether a deny or ask rule with this `name` covers our `tool`, besides the tool that it translates to.
pub(super) fn also_covers(name: &str, tool: &str) -> bool {
    match name {
        "Edit" => builtin::writes_files(tool),
        "Read" => builtin::family(tool) == Family::Read,
        // Whoever rules out research on the web does not want it searched either.
        "agentic_fetch" => tool == "web_search",
        // Our own `edit` covers that tool alone.
        "edit" => false,
        _ => builtin::find(tool).is_some_and(|tool| is_counterpart(tool, name)),
    }
}

/// Returns the tool of Claude Code's that an unknown `name` misspells. `LS` is too short to tell: `LSP` is a real tool.
pub(super) fn misspelt_as(name: &str) -> Option<&'static str> {
    let mut known = builtin::TOOLS.iter().flat_map(|tool| tool.claude_names).copied();
    known.find(|known| *known != "LS" && text::is_almost(name, known))
}

fn is_counterpart(tool: &BuiltinTool, claude_name: &str) -> bool {
    tool.claude_names.iter().any(|known| known.eq_ignore_ascii_case(claude_name))
}

/// Returns Claude Code's names for our `tool`. The names of the MCP `servers` show where a server's name ends.
pub(crate) fn of_tool<'a>(tool: &str, servers: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(tool) = builtin::find(tool) {
        names.extend(tool.claude_names.iter().map(|&name| name.to_owned()));
    }
    let sanitize = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    for server in servers {
        let server = sanitize(server);
        if let Some(own_name) = sanitize(tool).strip_prefix(&format!("{MCP_PREFIX}{server}_")) {
            names.push(format!("{CLAUDE_MCP_PREFIX}{server}__{own_name}"));
        }
    }
    names
}
