//! What Claude Code calls our tools, in rules and in the matchers of hooks.

use crate::tool::builtin::{self, MCP_PREFIX};

const CLAUDE_MCP_PREFIX: &str = "mcp__";

/// Each of Claude Code's tools, with ours that do its work. The closest one comes first.
const COUNTERPARTS: [(&str, &[&str]); 18] = [
    ("Agent", &["agent"]),
    ("AskUserQuestion", &["question"]),
    ("Bash", &["bash"]),
    ("BashOutput", &["job_output"]),
    ("MultiEdit", &["multiedit"]),
    ("Edit", &["edit", "multiedit"]),
    ("Glob", &["glob"]),
    ("Grep", &["grep"]),
    ("KillShell", &["job_kill"]),
    ("ListMcpResourcesTool", &["list_mcp_resources"]),
    ("LS", &["ls"]),
    ("Read", &["view"]),
    ("ReadMcpResourceTool", &["read_mcp_resource"]),
    ("Task", &["agent"]),
    ("TodoWrite", &["todos"]),
    ("WebFetch", &["fetch", "agentic_fetch", "download", "web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Write", &["write"]),
];

/// The name, or pattern of names, that a rule's `name` has here. The result is in lower case.
pub(super) fn translate(name: &str) -> String {
    let name = name.to_lowercase();
    if let Some(rest) = name.strip_prefix(CLAUDE_MCP_PREFIX) {
        return match rest.split_once("__") {
            Some((server, tool)) => format!("{MCP_PREFIX}{server}_{tool}"),
            None if rest.ends_with('*') => format!("{MCP_PREFIX}{rest}"),
            None => format!("{MCP_PREFIX}{rest}_*"),
        };
    }
    match counterparts(&name).first() {
        Some(ours) => (*ours).to_owned(),
        None => name,
    }
}

/// The further tools that a deny or ask rule with Claude Code's `name` covers.
pub(super) fn family(name: &str) -> &'static [&'static str] {
    match name {
        "Edit" => &builtin::WRITERS,
        "Read" => &["glob", "grep", "ls"],
        // Our own `edit` covers that tool alone.
        "edit" => &[],
        _ => counterparts(name),
    }
}

fn counterparts(name: &str) -> &'static [&'static str] {
    let found = COUNTERPARTS.iter().find(|(theirs, _)| theirs.eq_ignore_ascii_case(name));
    found.map_or(&[], |(_, ours)| ours)
}

/// Claude Code's names for our `tool`. The names of the MCP `servers` show where a server's name ends.
pub(crate) fn of_tool<'a>(tool: &str, servers: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut names = Vec::new();
    for (theirs, ours) in COUNTERPARTS {
        if ours.contains(&tool) {
            names.push(theirs.to_owned());
        }
    }
    let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    for server in servers {
        let server = plain(server);
        if let Some(own_name) = plain(tool).strip_prefix(&format!("{MCP_PREFIX}{server}_")) {
            names.push(format!("{CLAUDE_MCP_PREFIX}{server}__{own_name}"));
        }
    }
    names
}
