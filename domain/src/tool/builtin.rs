//! The built-in tools, by the part that they play.

/// Described to every model, however small its window.
pub const CORE: [&str; 8] = ["bash", "edit", "glob", "grep", "ls", "multiedit", "view", "write"];
/// Described unless the window is small.
const USUAL: [&str; 7] = ["agent", "fetch", "job_kill", "job_output", "question", RECALL, "todos"];
/// Only named, until a model asks for them.
pub const RARE: [&str; 13] = [
    "agentic_fetch",
    "crush_info",
    "crush_logs",
    "download",
    "lsp_call_hierarchy",
    "lsp_definition",
    "lsp_diagnostics",
    "lsp_references",
    "lsp_rename",
    "lsp_replace_symbol",
    "lsp_restart",
    "lsp_symbols",
    "sourcegraph",
];
const MCP_RESOURCES: [&str; 2] = ["list_mcp_resources", "read_mcp_resource"];
/// Only the sub-agent of `agentic_fetch` has them.
pub const BROWSING: [&str; 2] = ["web_fetch", "web_search"];
/// They name the files that they write.
pub const WRITERS: [&str; 7] = [PATCH, "download", "edit", "lsp_rename", "lsp_replace_symbol", "multiedit", "write"];
/// Described to the models that were trained on it.
pub const PATCH: &str = "apply_patch";
pub const RECALL: &str = "recall";
pub const SEARCH: &str = "tool_search";
pub(crate) const MCP_PREFIX: &str = "mcp_";

pub fn built_in() -> impl Iterator<Item = &'static str> {
    CORE.into_iter().chain(USUAL).chain(RARE).chain(MCP_RESOURCES).chain(BROWSING).chain([PATCH, SEARCH])
}
