//! Finds and reads Claude Code's settings files.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::json::{items, str_of};
use crush_domain::permission::{Rule, claude_allow};
use crush_domain::text;
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use super::plugins::claude_installs::PluginChoices;
use super::{RuleList, SourceFile, entries, is_claude_account_variable, scalar_text};
use crate::dirs::Dirs;
use crate::json::{self, Object};
use crate::launch::Launch;
use crate::schema::{ALLOW, ASK, DENY, ListKey};
use crate::{expand, file};

const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// The folder in which an administrator puts settings for every user.
pub(crate) const MANAGED_FOLDER: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};
const NO_COUNTERPART: &str = "Crush has no such setting";

/// A path at which Claude Code's settings may be.
pub(crate) struct SettingsLocation {
    pub path: PathBuf,
    /// The folder that a project's file belongs to.
    pub project_dir: Option<PathBuf>,
    /// The folders at which the path patterns of its deny and ask rules may start.
    bases: Vec<PathBuf>,
}

/// A settings file, with the keys that decide about other files.
#[derive(Default)]
pub(crate) struct ClaudeSettings {
    pub file: SourceFile,
    pub disables_hooks: Option<bool>,
    /// The servers of `.mcp.json` that the user has refused.
    pub refused_servers: Vec<String>,
    pub plugins: PluginChoices,
}

/// The folder of the user's own files for Claude Code.
pub(crate) fn user_folder(env: &Environment, dirs: &Dirs) -> Option<PathBuf> {
    env.path("CLAUDE_CONFIG_DIR").or_else(|| Some(dirs.home.as_ref()?.join(".claude")))
}

/// The user's file, then the project's from its root down, then the administrator's. A later one outranks an earlier.
pub(crate) fn locations(launch: &Launch, dirs: &Dirs) -> Vec<SettingsLocation> {
    let folders = dirs.project_folders();
    let mut locations = Vec::new();
    if let Some(folder) = user_folder(&launch.env, dirs) {
        // In the user's settings, a pattern such as `/notes` starts at the folder of those settings.
        let bases = [&folders[..], std::slice::from_ref(&folder)].concat();
        locations.push(SettingsLocation { path: folder.join("settings.json"), project_dir: None, bases });
    }
    for (depth, folder) in folders.iter().enumerate() {
        for name in PROJECT_FILES {
            let own = folder.join(name);
            // A worktree follows the main checkout's file too, which git may not track.
            for path in [in_main_checkout(&own), own] {
                // A relative pattern starts wherever Claude Code is started, which is anywhere from this folder down.
                let bases = folders[depth..].to_vec();
                locations.push(SettingsLocation { path, project_dir: Some(folder.clone()), bases });
            }
        }
    }
    // A launch without a machine-wide file of Crush's reads nothing of the machine's. Windows never has such a file.
    if launch.system_file.is_some() || cfg!(windows) {
        for path in managed_files() {
            locations.push(SettingsLocation { path, project_dir: None, bases: folders.clone() });
        }
    }
    locations
}

fn managed_files() -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let mut files = file::list(&folder.join("managed-settings.d"));
    files.retain(|path| file::is_json(path));
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

/// Translates a settings file. It fails only if a deny or ask rule may be lost.
pub(crate) fn read(location: &SettingsLocation, text: &str) -> Result<ClaudeSettings, Failure> {
    let file = SourceFile::new(&location.path, text, location.project_dir.as_deref());
    let mut settings = ClaudeSettings { file, ..ClaudeSettings::default() };
    let object = match json::parse_merging_repeated_keys(&location.path, text) {
        Ok(object) => object,
        Err(failure) if may_hold_rules(text) => return Err(failure),
        Err(failure) => {
            settings.file.warnings.push(format!("{}; the file is left out", failure.message));
            return Ok(settings);
        }
    };
    for (key, written_key, value) in entries(&object) {
        let file = &mut settings.file;
        match (key.as_str(), value) {
            ("permissions", Value::Object(permissions)) => read_permissions(permissions, location, file)?,
            ("permissions", _) => return Err(invalid_guard(file, "permissions must be an object")),
            ("hooks", _) => file.set(&["hooks"], value.clone()),
            ("env", Value::Object(variables)) => read_env(variables, file),
            ("claudemdexcludes", Value::Array(_)) => file.set(&["options", "context_excludes"], value.clone()),
            ("disableallhooks", Value::Bool(is_on)) => {
                file.other_risks.push("disableAllHooks");
                settings.disables_hooks = Some(*is_on);
            }
            ("disabledmcpjsonservers", Value::Array(names)) => {
                settings.refused_servers.extend(names.iter().map(|name| str_of(name).to_owned()));
            }
            ("enabledplugins", Value::Object(plugins)) => settings.plugins.read_enabled(plugins, file),
            ("extraknownmarketplaces", Value::Object(known)) => settings.plugins.marketplaces.clone_from(known),
            // A project must not choose the values that go into the commands and addresses of the user's plugins.
            ("pluginconfigs", Value::Object(configs)) if location.project_dir.is_none() => {
                settings.plugins.configs.clone_from(configs);
            }
            ("includecoauthoredby", Value::Bool(false)) => turn_attribution_off(file),
            ("attribution", _) if value["commit"] == "" => turn_attribution_off(file),
            ("sandbox", _) if value["enabled"] == true => {
                file.warn("Claude Code's sandbox is not used; turn on Crush's with `option sandbox workspace`");
            }
            ("$schema", _) => {}
            ("enableallprojectmcpservers" | "enabledmcpjsonservers", _) => {
                file.note_unused(written_key, "`crush trust` decides about the servers of .mcp.json");
            }
            ("model", _) => file.note_unused(written_key, "choose Crush's model with `model large`"),
            ("env" | "claudemdexcludes" | "disableallhooks" | "disabledmcpjsonservers" | "enabledplugins", _) => {
                file.warn(&format!("{written_key} has a value of the wrong kind, and is left out"));
            }
            _ => {
                refuse_misspelt_guard(written_key, value, &["permissions", "hooks", "deny", "ask"], file)?;
                file.note_unused(written_key, NO_COUNTERPART);
            }
        }
    }
    Ok(settings)
}

/// Whether a text that cannot be parsed may hold deny or ask rules. UTF-16 without a byte order mark has NULs in it.
fn may_hold_rules(text: &str) -> bool {
    let letters = text.replace('\0', "").to_lowercase();
    ["deny", "ask"].iter().any(|word| letters.contains(word))
}

/// Fails if a key that is not known holds a list or an object, and looks like one of `guards`.
fn refuse_misspelt_guard(key: &str, value: &Value, guards: &[&str], file: &SourceFile) -> Result<(), Failure> {
    let Some(guard) = guards.iter().copied().find(|guard| text::is_almost(key, guard)) else { return Ok(()) };
    if !value.is_array() && !value.is_object() {
        return Ok(());
    }
    let meant = if ["deny", "ask"].contains(&guard) { format!("permissions.{guard}") } else { guard.to_owned() };
    let problem = format!("{}: the key {key} would have no effect; did you mean {meant}?", file.path.display());
    Err(Failure::new(problem).hint("correct the key, or remove it"))
}

fn read_permissions(permissions: &Object, location: &SettingsLocation, file: &mut SourceFile) -> Result<(), Failure> {
    for (key, written_key, value) in entries(permissions) {
        match (key.as_str(), value) {
            ("deny", _) => read_restrictions(DENY, value, location, file)?,
            ("ask", _) => read_restrictions(ASK, value, location, file)?,
            ("allow", Value::Array(rules)) => read_allow_rules(rules, location, file),
            ("additionaldirectories", Value::Array(_)) => {
                for folder in items(value) {
                    match folder.as_str() {
                        Some(folder) => file.set(&ALLOW, vec![claude_allow::for_reading_folder(folder)]),
                        None => file.warn(&format!("{folder} in {written_key} is not a path, and is left out")),
                    }
                }
            }
            ("defaultmode", _) if value == "default" => {}
            ("defaultmode", _) if value == "acceptEdits" => file.set(&ALLOW, vec!["edit(**)"]),
            ("defaultmode", _) if value == "plan" => file.warn("defaultMode is not used; start Crush with --plan"),
            ("defaultmode", _) => file.note_unused("permissions.defaultMode", "only a flag or a key lifts the prompts"),
            ("allow" | "additionaldirectories", _) => {
                file.warn(&format!("permissions.{written_key} is not a list, and is left out"));
            }
            _ => {
                refuse_misspelt_guard(written_key, value, &["deny", "ask"], file)?;
                file.note_unused(&format!("permissions.{written_key}"), NO_COUNTERPART);
            }
        }
    }
    Ok(())
}

fn read_restrictions(
    key: ListKey,
    list: &Value,
    location: &SettingsLocation,
    file: &mut SourceFile,
) -> Result<(), Failure> {
    let texts: Vec<String> = serde_json::from_value(list.clone())
        .map_err(|_| invalid_guard(file, "permissions.deny and permissions.ask must be lists of rules"))?;
    let parsed = Rule::parse_claude_list(&texts).map_err(|failure| invalid_guard(file, &failure.message))?;
    for text in texts.iter().filter(|text| claude_allow::names_missing_tool(text)) {
        file.note_unused(&format!("the rule {text}"), "Crush has no such tool");
    }
    let rules = parsed.into_iter().map(|rule| rule.anchored_at(&location.bases)).collect();
    file.restrictions.push(RuleList { key, rules });
    Ok(())
}

fn read_allow_rules(rules: &[Value], location: &SettingsLocation, file: &mut SourceFile) {
    let slash_base = if location.project_dir.is_none() { location.path.parent() } else { None };
    for rule in rules {
        match claude_allow::translate(str_of(rule), slash_base) {
            Ok(ours) => file.set(&ALLOW, ours),
            Err(reason) => file.note_unused(&format!("the allow rule {rule}"), &reason),
        }
    }
}

fn read_env(variables: &Object, file: &mut SourceFile) {
    for (name, value) in variables {
        match scalar_text(value) {
            _ if is_claude_account_variable(name) => {
                file.note_unused(&format!("env.{name}"), "it is for Claude Code's own account");
            }
            Some(text) => file.set(&["env", name], expand::escape(&text)),
            None => file.warn(&format!("env.{name} is not text, and is left out")),
        }
    }
}

fn turn_attribution_off(file: &mut SourceFile) {
    file.set(&["options", "attribution", "trailer_style"], "none");
    file.set(&["options", "attribution", "generated_with"], false);
}

fn invalid_guard(file: &SourceFile, problem: &str) -> Failure {
    Failure::new(format!("{}: {problem}", file.path.display())).hint("correct the rule, or remove it")
}
