//! Finds the tool that a call's name stands for.

use super::KnownTool;
use crate::tool::builtin;

/// Namespaces that some models and servers put before a tool's name.
const NAMESPACES: [&str; 4] = ["functions.", "default_api.", "default_api:", "tools."];

/// Other agents' names for our tools, as [`simplify`] writes them. Claude Code's are in the table of built-in tools.
const OTHER_NAMES: [(&str, &[&str]); 13] = [
    ("agent", &["subagent"]),
    (
        "bash",
        &["shell", "shellcommand", "execcommand", "executecommand", "runshellcommand", "runterminalcmd", "writestdin"],
    ),
    ("edit", &["editfile", "replace", "strreplace"]),
    ("fetch", &["fetchurl"]),
    ("glob", &["findfiles"]),
    ("grep", &["grepfiles", "grepsearch", "searchfilecontent"]),
    ("job_kill", &["killbash", "taskstop"]),
    ("job_output", &["taskoutput"]),
    ("ls", &["list", "listdir", "listdirectory", "listfiles"]),
    ("todos", &["updateplan", "writetodos"]),
    ("view", &["readfile", "viewfile", "viewimage"]),
    ("web_search", &["googlewebsearch", "searchweb"]),
    ("write", &["createfile", "writefile", "writetofile"]),
];

/// Reduces a name to its letters and digits in lower case, so that `filePath` and `file_path` are the same.
pub(super) fn simplify(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ' | '.')).flat_map(char::to_lowercase).collect()
}

/// Returns the one tool that `written` can mean.
pub(super) fn resolve<'t, 'a>(written: &str, tools: &'t [KnownTool<'a>]) -> Option<&'t KnownTool<'a>> {
    let find = |name: &str| tools.iter().find(|tool| tool.name == name);
    let name = without_decoration(written);
    if let Some(tool) = find(written).or_else(|| find(name)) {
        return Some(tool);
    }

    let simple = simplify(name);
    let mut matches: Vec<_> = tools.iter().filter(|tool| simplify(tool.name) == simple).collect();
    if matches.is_empty() {
        matches = tools.iter().filter(|tool| is_short_name(&simple, tool)).collect();
    }
    match matches[..] {
        [tool] => Some(tool),
        [] => find(our_name(&simple)?),
        _ => None,
    }
}

/// Removes white space, a namespace, and any of the model's special tokens that the server has left in the name.
fn without_decoration(written: &str) -> &str {
    let name = written.split("<|").next().unwrap_or_default().trim();
    NAMESPACES.iter().find_map(|namespace| name.strip_prefix(namespace)).unwrap_or(name)
}

/// Whether `simple` is the name of a server's tool without our prefix, or without the server's name too.
fn is_short_name(simple: &str, tool: &KnownTool<'_>) -> bool {
    if tool.server.is_empty() {
        return false;
    }
    let full = simplify(tool.name);
    let Some(with_server) = full.strip_prefix(&simplify(builtin::MCP_PREFIX)) else { return false };
    with_server == simple || with_server.strip_prefix(&simplify(tool.server)) == Some(simple)
}

fn our_name(simple: &str) -> Option<&'static str> {
    for (ours, others) in OTHER_NAMES {
        if others.contains(&simple) {
            return Some(ours);
        }
    }
    let is_claudes_name = |name: &&str| name.eq_ignore_ascii_case(simple);
    builtin::TOOLS.iter().find(|tool| tool.claude_names.iter().any(is_claudes_name)).map(|tool| tool.name)
}
