//! Finds and parses Claude Code's settings files. Crush takes only their deny and ask rules, which need no trust.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::permission::Rule;
use crush_domain::worktree::in_main_checkout;
use serde::Deserialize;

use super::rules::{ASK, DENY, ListKey, project_folders};
use crate::dirs::Dirs;
use crate::launch::Launch;
use crate::{file, json};

const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// The folder in which an administrator puts settings for every user.
const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// A path at which Claude Code's settings may be.
pub(super) struct ClaudeFile {
    pub path: PathBuf,
    /// The folders at which the file's path patterns may start.
    pub bases: Vec<PathBuf>,
}

/// The rules of one list in a file, and the list of `crush.json` that they belong in.
pub(super) struct RuleList {
    pub key: ListKey,
    pub rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudeSettings {
    #[serde(alias = "Permissions")]
    permissions: Option<Restrictions>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Restrictions {
    #[serde(alias = "Ask")]
    ask: Option<Vec<String>>,
    #[serde(alias = "Deny")]
    deny: Option<Vec<String>>,
}

/// The administrator's files, then the user's.
pub(super) fn outside_project(launch: &Launch, dirs: &Dirs) -> Vec<ClaudeFile> {
    let mut files = Vec::new();
    let mut bases = project_folders(dirs);
    // A launch without a machine-wide file of Crush's reads nothing of the machine's. Windows never has such a file.
    if launch.system_file.is_some() || cfg!(windows) {
        for path in managed_files() {
            files.push(ClaudeFile { path, bases: bases.clone() });
        }
    }
    let user_folder = launch.env.path("CLAUDE_CONFIG_DIR").or_else(|| Some(dirs.home.as_ref()?.join(".claude")));
    if let Some(folder) = user_folder {
        let path = folder.join("settings.json");
        // In the user's settings, a pattern such as `/notes` starts at the folder of those settings.
        bases.push(folder);
        files.push(ClaudeFile { path, bases });
    }
    files
}

/// The project's files, from its root down. In a worktree, those of the main checkout count too.
pub(super) fn in_project(dirs: &Dirs) -> Vec<ClaudeFile> {
    let folders = project_folders(dirs);
    let mut files = Vec::new();
    for (depth, folder) in folders.iter().enumerate() {
        // A relative pattern starts wherever Claude Code is started, which is anywhere from this folder down.
        let bases = &folders[depth..];
        for name in PROJECT_FILES {
            let path = folder.join(name);
            let in_main = in_main_checkout(&path);
            files.push(ClaudeFile { path, bases: bases.to_vec() });
            files.push(ClaudeFile { path: in_main, bases: bases.to_vec() });
        }
    }
    files
}

fn managed_files() -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let mut files = file::list(&folder.join("managed-settings.d"));
    files.retain(|path| file::is_json(path));
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

/// A warning if the project has MCP servers for Claude Code, which Crush does not start.
pub(super) fn mcp_servers_warning(dirs: &Dirs) -> Option<String> {
    let path = dirs.root().join(".mcp.json");
    if !path.is_file() {
        return None;
    }
    Some(format!("the MCP servers in {} are not started; copy the ones that you rely on to crush.json", path.display()))
}

/// A warning if a file has hooks that could refuse something, which Crush does not run.
pub(super) fn hooks_warning(path: &Path, text: &str) -> Option<String> {
    if !text.contains("\"PreToolUse\"") && !text.contains("\"UserPromptSubmit\"") {
        return None;
    }
    Some(format!("the hooks in {} are not run; copy the ones that you rely on to crush.json", path.display()))
}

/// A file's deny rules and its ask rules. It is `None` if the file has neither list.
pub(super) fn parse_restrictions(path: &Path, text: &str) -> Result<Option<[RuleList; 2]>, Failure> {
    // A file without restrictions is not parsed, so that a mistake in it does not stop Crush.
    if !["deny", "Deny", "ask", "Ask"].iter().any(|word| text.contains(word)) {
        return Ok(None);
    }
    let settings: ClaudeSettings = json::parse(path, text)?;
    let Restrictions { ask, deny } = settings.permissions.unwrap_or_default();
    if ask.is_none() && deny.is_none() {
        return Ok(None);
    }
    Ok(Some([parse_list(path, DENY, deny)?, parse_list(path, ASK, ask)?]))
}

fn parse_list(path: &Path, key: ListKey, texts: Option<Vec<String>>) -> Result<RuleList, Failure> {
    let rules = Rule::parse_claude_list(&texts.unwrap_or_default()).map_err(|failure| {
        Failure::new(format!("{}: {}", path.display(), failure.message)).hint("correct the rule, or remove it")
    })?;
    Ok(RuleList { key, rules })
}
