//! What reading the config files finds, and the steps that are the same for a file of any format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::permission::Rules;
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use super::plugins::LoadedPlugins;
use super::rules;
use crate::dirs::{Dirs, real_path};
use crate::hooks::HookFolders;
use crate::json::Object;
use crate::merged::MergedConfig;
use crate::sources::ExtensionPlace;
use crate::trust::TrustFilter;
use crate::watched::WatchedFiles;
use crate::{file, mask};

/// Everything that reading the config files has found.
pub(crate) struct Layers {
    pub merged: MergedConfig,
    /// The permission rules. They are kept apart from `merged`, because each path pattern starts at its own file's
    /// folder.
    pub rules: Rules,
    /// The commands of the hooks and the custom tools that the project sets.
    pub project_commands: HashSet<String>,
    /// The folder that holds the project's sessions and logs.
    pub data_dir: PathBuf,
    pub files: ConfigFiles,
    pub trust: TrustFilter,
    pub watched: WatchedFiles,
    /// The skills, commands and sub-agents that plugins bring.
    pub places: Vec<ExtensionPlace>,
    pub plugins: LoadedPlugins,
    /// The files and keys that were found and are not used, each with the reason.
    pub unused: Vec<String>,
    pub warnings: Vec<String>,
}

/// The paths of the files that were read.
#[derive(Default)]
pub(crate) struct ConfigFiles {
    /// The real path of every config file, trusted or not, and of the folder of every plugin in use.
    pub found: HashSet<PathBuf>,
    /// The config files that took effect.
    pub applied: Vec<PathBuf>,
    /// The files that a crushrc sourced.
    pub sourced: Vec<PathBuf>,
    /// The real paths of the files that may hold API keys.
    pub with_secrets: Vec<PathBuf>,
}

/// A path at which a config file may be.
#[derive(Clone, Copy)]
pub(super) struct Location<'a> {
    pub path: &'a Path,
    /// The folder at which a project file's path rules start and its hooks run. It is `None` for the user's own files.
    pub project_dir: Option<&'a Path>,
}

impl Location<'_> {
    pub(super) fn is_in_project(self) -> bool {
        self.project_dir.is_some()
    }
}

impl Layers {
    /// Watches a path and reads its file. It is `None` if there is no file, or if it has been read by another path.
    pub(super) fn read_once(&mut self, path: &Path) -> Result<Option<String>, Failure> {
        self.watched.add(path);
        self.read_unwatched(path)
    }

    pub(super) fn read_unwatched(&mut self, path: &Path) -> Result<Option<String>, Failure> {
        let Some(text) = file::read(path)? else { return Ok(None) };
        let is_new = self.files.found.insert(real_path(path));
        Ok(is_new.then_some(text))
    }

    pub(super) fn add_rules(&mut self, location: Location<'_>, layer: &Object, dirs: &Dirs) -> Result<(), Failure> {
        rules::add(&mut self.rules, layer, location.project_dir, dirs)
            .map_err(|cause| Failure::new(format!("{}: {cause}", location.path.display())).hint("correct the rule"))
    }

    /// Records the commands of the custom tools that a project's file declares.
    pub(super) fn note_tool_origins(&mut self, location: Location<'_>, layer: &Object) {
        if !location.is_in_project() {
            return;
        }
        let Some(Value::Object(tools)) = layer.get("custom_tools") else { return };
        for tool in tools.values() {
            let actions = tool["actions"].as_object().into_iter().flat_map(Object::values);
            let commands = actions.chain([tool]).filter_map(|operation| operation["command"].as_str());
            self.project_commands.extend(commands.map(str::to_owned));
        }
    }

    /// Counts a file as a secret if one of the layer's secrets is written out in its text.
    pub(super) fn note_secrets(&mut self, path: &Path, text: &str, layer: &Object) {
        if mask::secrets_in(layer).iter().any(|secret| secret.redact(text) != text) {
            self.files.with_secrets.push(real_path(path));
        }
    }

    /// Records which file a hook came from, before merging loses that.
    pub(super) fn note_hook_origin(&mut self, hook: &mut Object, location: Location<'_>, dirs: &Dirs) {
        let workspace = &dirs.cwd;
        let Some(dir) = location.project_dir else {
            let config_dir = location.path.parent().unwrap_or(location.path).to_owned();
            HookFolders { workspace, working_dir: workspace, config_dir }.record_in(hook);
            return;
        };
        if let Some(Value::String(command)) = hook.get("command") {
            self.project_commands.insert(command.clone());
        }
        HookFolders { workspace, working_dir: dir, config_dir: in_main_checkout(dir) }.record_in(hook);
    }
}
