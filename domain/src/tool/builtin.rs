//! The table of built-in tools.
//!
//! Whatever depends on which tool a name stands for is read from here: when a model is told of the tool, whether it
//! writes files, how permission rules treat it, which sub-agents have it, and what Claude Code calls it. A new tool
//! takes one row of [`TOOLS`].

use self::Family::{Command, Fetch, Read, Write};
use self::Offer::{Core, Deferred, Standard, SubagentOnly};
use self::Subagent::{Browser, Custom, Explorer};
use self::Writes::{Download, OneFile, SeveralFiles};

/// The tool that hands a task to a sub-agent.
pub const AGENT: &str = "agent";
/// The tool that applies a patch. Only the models that were trained on it are given it.
pub const PATCH: &str = "apply_patch";
/// The tool that searches earlier sessions.
pub const RECALL: &str = "recall";
/// The tool with which a model asks for the descriptions of deferred tools.
pub const SEARCH: &str = "tool_search";
/// The name of every MCP server's tool starts with this.
pub const MCP_PREFIX: &str = "mcp_";
/// The result of a command that has succeeded and printed nothing.
pub const NO_OUTPUT: &str = "no output";

/// Every built-in tool. Where several share one of Claude Code's names, the closest to it comes first.
#[rustfmt::skip]
pub static TOOLS: &[BuiltinTool] = &[
    tool("bash", Core).family(Command).claude(&["Bash"]).granted_by(&["bash"]),
    tool("edit", Core).family(Write).writes(OneFile).claude(&["Edit"]).granted_by(&["edit"]),
    tool("glob", Core).harmless().family(Read).claude(&["Glob"]).granted_by(&["glob"]).used_by(&[Custom, Explorer]),
    tool("grep", Core).harmless().family(Read).claude(&["Grep"]).used_by(&[Custom, Explorer]),
    tool("ls", Core).harmless().family(Read).claude(&["LS"]).granted_by(&["glob"]).used_by(&[Custom, Explorer]),
    tool("multiedit", Core).family(Write).writes(OneFile).claude(&["MultiEdit", "Edit"]).granted_by(&["edit"]),
    tool("view", Core).harmless().family(Read).claude(&["Read"]).granted_by(&["read"]).used_by(&[Custom, Explorer]),
    tool("write", Core).family(Write).writes(OneFile).claude(&["Write"]),

    tool(AGENT, Standard).claude(&["Agent", "Task"]).used_by(&[]),
    tool("fetch", Standard).harmless().family(Fetch).claude(&["WebFetch"]).granted_by(&["webfetch"]),
    tool("job_kill", Standard).claude(&["KillShell"]).granted_by(&["bash", "killbash", "killshell"]),
    tool("job_output", Standard).harmless().claude(&["BashOutput"]).granted_by(&["bash", "bashoutput"]),
    tool("question", Standard).harmless().claude(&["AskUserQuestion"]).used_by(&[]),
    tool(RECALL, Standard).harmless(),
    tool("todos", Standard).harmless().claude(&["TodoWrite"]).granted_by(&["todowrite"]),

    tool("agentic_fetch", Deferred).harmless().family(Fetch).claude(&["WebFetch"]).used_by(&[]),
    tool("crush_info", Deferred).harmless(),
    tool("crush_logs", Deferred).harmless(),
    tool("download", Deferred).family(Write).writes(Download).claude(&["WebFetch"]),
    tool("lsp_call_hierarchy", Deferred).harmless().used_by(&[Custom, Explorer]),
    tool("lsp_definition", Deferred).harmless().used_by(&[Custom, Explorer]),
    tool("lsp_diagnostics", Deferred).harmless(),
    tool("lsp_references", Deferred).harmless().used_by(&[Custom, Explorer]),
    tool("lsp_rename", Deferred).writes(SeveralFiles),
    tool("lsp_replace_symbol", Deferred).writes(OneFile),
    tool("lsp_restart", Deferred),
    tool("lsp_symbols", Deferred).harmless().used_by(&[Custom, Explorer]),
    tool("sourcegraph", Deferred).harmless().used_by(&[Custom, Explorer, Browser]),
    tool("web_search", Deferred).harmless().claude(&["WebSearch"]).granted_by(&["websearch"])
        .used_by(&[Custom, Browser]),

    tool("list_mcp_resources", Standard).harmless().claude(&["ListMcpResourcesTool"]),
    tool("read_mcp_resource", Standard).harmless().claude(&["ReadMcpResourceTool"]),

    tool("web_fetch", SubagentOnly).harmless().claude(&["WebFetch"]).used_by(&[Browser]),

    tool(PATCH, Core).writes(SeveralFiles).granted_by(&["edit"]),
    tool(SEARCH, Core).harmless(),
];

/// What is known of a built-in tool outside the module that implements it.
#[derive(Debug, Clone, Copy)]
pub struct BuiltinTool {
    pub name: &'static str,
    pub offer: Offer,
    pub writes: Writes,
    pub family: Family,
    /// Whether a call can do no damage, so that it may run without an argument that the tool does not take.
    pub is_harmless: bool,
    /// Claude Code's tools whose work this one does. Permission rules and hook matchers may use these names.
    pub claude_names: &'static [&'static str],
    /// The entries, in lower case, of an agent definition's tool list that bring this tool. Its own name does so too.
    pub granted_by: &'static [&'static str],
    /// The kinds of sub-agent that may have this tool.
    pub used_by: &'static [Subagent],
}

/// When a model is given a tool's description. A deferred tool is only named, until the model asks for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    /// The tool is never deferred, however small the context window is.
    Core,
    /// The tool is deferred only if the context window is small.
    Standard,
    /// The tool is always deferred.
    Deferred,
    /// The main agent does not have the tool.
    SubagentOnly,
}

/// The files that a tool names and writes. A tool that runs commands does not count, as it cannot name them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    /// The tool changes the text of one file, and its result holds one diff.
    OneFile,
    /// The tool may change the text of several files in one call.
    SeveralFiles,
    /// The tool saves what it has fetched, and its result holds no diff.
    Download,
}

/// What the pattern in a permission rule `tool(pattern)` is matched against.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// The pattern is matched against a shell command.
    Command,
    /// The pattern is matched against a path that is read.
    Read,
    /// The pattern is matched against a path that is written.
    Write,
    /// The pattern is matched against a host.
    Fetch,
    /// The tool has no pattern of its own.
    Other,
}

/// A kind of sub-agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subagent {
    /// The built-in sub-agent that searches and reads the project.
    Explorer,
    /// The built-in sub-agent of `agentic_fetch`, which reads the web.
    Browser,
    /// A sub-agent that the user defines, or the built-in one for any task.
    Custom,
}

/// Starts a row of the table, for a tool that writes nothing and that Claude Code lacks.
const fn tool(name: &'static str, offer: Offer) -> BuiltinTool {
    BuiltinTool {
        name,
        offer,
        writes: Writes::Nothing,
        family: Family::Other,
        is_harmless: false,
        claude_names: &[],
        granted_by: &[],
        used_by: &[Custom],
    }
}

impl BuiltinTool {
    const fn writes(self, writes: Writes) -> Self {
        Self { writes, ..self }
    }

    const fn harmless(self) -> Self {
        Self { is_harmless: true, ..self }
    }

    const fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    const fn claude(self, claude_names: &'static [&'static str]) -> Self {
        Self { claude_names, ..self }
    }

    const fn granted_by(self, granted_by: &'static [&'static str]) -> Self {
        Self { granted_by, ..self }
    }

    const fn used_by(self, used_by: &'static [Subagent]) -> Self {
        Self { used_by, ..self }
    }
}

/// The row of the built-in tool with this name, if there is one.
pub fn find(name: &str) -> Option<&'static BuiltinTool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// The names of all built-in tools.
pub fn names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tool| tool.name)
}

/// How the tool is offered. A name that is not in the table counts as [`Offer::Standard`].
pub fn offer(name: &str) -> Offer {
    find(name).map_or(Standard, |tool| tool.offer)
}

/// What the tool writes. A name that is not in the table writes nothing that it names.
pub fn writes(name: &str) -> Writes {
    find(name).map_or(Writes::Nothing, |tool| tool.writes)
}

/// The kind of pattern that permission rules take for the tool.
pub fn family(name: &str) -> Family {
    find(name).map_or(Family::Other, |tool| tool.family)
}

/// Whether the tool writes files that it names.
pub fn writes_files(name: &str) -> bool {
    writes(name) != Writes::Nothing
}

/// Whether the tool changes the text of files, so that its result can be shown as a diff.
pub fn edits_files(name: &str) -> bool {
    matches!(writes(name), OneFile | SeveralFiles)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_tool_has_one_row() {
        assert_eq!(names().collect::<BTreeSet<_>>().len(), TOOLS.len());
    }

    #[test]
    fn a_download_writes_a_file_without_editing_it() {
        assert!(writes_files("download") && !edits_files("download"));
        assert!(writes_files(PATCH) && edits_files(PATCH));
        assert!(!writes_files("bash") && !writes_files("mcp_db_query"));
    }
}
