//! The deny and ask rules in Claude Code's settings files. They only restrict, so they need no trust.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::permission::Rule;
use crush_domain::worktree::in_main_checkout;
use serde::Deserialize;

use super::Layers;
use super::rules::{ASK, DENY, project_folders, push_new};
use crate::dirs::{Dirs, real_path};
use crate::merged::Source;
use crate::{Launch, file, json, mask};

const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// Where an administrator puts settings for every user.
const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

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

pub(super) fn add_restrictions(layers: &mut Layers, launch: &Launch, dirs: &Dirs) -> Result<(), Failure> {
    let project = project_folders(dirs);
    // A launch without a machine-wide file of our own reads nothing of the machine's, except on Windows, which has none.
    if launch.system_file.is_some() || cfg!(windows) {
        for path in managed_files() {
            add_file(layers, &path, &project)?;
        }
    }
    let users_folder = launch.env.path("CLAUDE_CONFIG_DIR").or_else(|| Some(dirs.home.as_ref()?.join(".claude")));
    if let Some(folder) = users_folder {
        // In the user's settings, a pattern such as `/notes` starts at their folder.
        let bases = [&project[..], std::slice::from_ref(&folder)].concat();
        add_file(layers, &folder.join("settings.json"), &bases)?;
    }
    let servers = dirs.root().join(".mcp.json");
    if servers.is_file() {
        let advice = "copy the ones that you rely on to crush.json";
        layers.warnings.push(format!("the MCP servers in {} are not started; {advice}", servers.display()));
    }
    for (depth, dir) in project.iter().enumerate() {
        // Claude Code's relative patterns start wherever it is started, which may be the file's folder or the workspace.
        let bases = &project[depth..];
        for path in PROJECT_FILES.map(|name| dir.join(name)) {
            add_file(layers, &path, bases)?;
            add_file(layers, &in_main_checkout(&path), bases)?;
        }
    }
    Ok(())
}

fn managed_files() -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let entries = folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| super::is_json(path)).collect();
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

fn add_file(layers: &mut Layers, path: &Path, bases: &[PathBuf]) -> Result<(), Failure> {
    layers.watched.add(path);
    let Some(text) = file::read(path)? else { return Ok(()) };
    if !layers.read.insert(real_path(path)) {
        return Ok(());
    }
    if mask::keys(&text) != text {
        layers.secret_files.push(real_path(path));
    }
    if ["\"PreToolUse\"", "\"UserPromptSubmit\""].iter().any(|event| text.contains(event)) {
        layers
            .warnings
            .push(format!("the hooks in {} are not run; copy the ones that you rely on to crush.json", path.display()));
    }
    // A fault in a file without restrictions is no concern of ours.
    if !["deny", "Deny", "ask", "Ask"].iter().any(|word| text.contains(word)) {
        return Ok(());
    }
    let settings: ClaudeSettings = json::parse(path, &text)?;
    let Restrictions { ask, deny } = settings.permissions.unwrap_or_default();
    if ask.is_none() && deny.is_none() {
        return Ok(());
    }
    for (key, texts, in_force) in [(DENY, deny, &mut layers.rules.deny), (ASK, ask, &mut layers.rules.ask)] {
        let rules = Rule::parse_claude_list(&texts.unwrap_or_default()).map_err(|failure| {
            Failure::new(format!("{}: {}", path.display(), failure.message)).hint("correct the rule, or remove it")
        })?;
        let texts = rules.iter().map(Rule::to_string).collect();
        layers.merged.add(Source::of(path.display().to_string(), &key, texts));
        for rule in rules {
            push_new(in_force, rule.anchored_at(bases));
        }
    }
    layers.in_force.push(path.to_owned());
    Ok(())
}
