//! Reads other agents' files in turn, decides how much of each takes effect, and puts the result below our own config.

use std::path::Path;

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::permission::Rule;
use crush_domain::settings::import::Import;
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use super::found::{Layers, Location};
use super::json_file::JsonFile;
use super::plugins::{ChosenPlugin, OwnPlugins, PluginChooser, lost_guard};
use super::rules;
use crate::dirs::{Dirs, real_path};
use crate::expand::Expander;
use crate::json;
use crate::launch::Launch;
use crate::merged::{MergedConfig, Source};
use crate::sources::claude_mcp::{self, UserServers, Variables};
use crate::sources::claude_settings::{self, ClaudeSettings};
use crate::sources::plugins::claude_installs::PluginChoices;
use crate::sources::plugins::sets_guard;
use crate::sources::{SourceFile, codex};
use crate::trust::keys;
use crate::{file, hooks, mask};

/// Adds other agents' files to layers that already hold Crush's own, since those say what the user imports.
pub(super) struct ForeignReader<'a> {
    launch: &'a Launch,
    dirs: &'a Dirs,
    layers: &'a mut Layers,
    imports: Vec<Import>,
    /// What other agents' files set. A later file outranks an earlier one.
    merged: MergedConfig,
    /// The servers of `.mcp.json` that the user has refused in Claude Code.
    refused_servers: Vec<String>,
    are_hooks_disabled: bool,
    own_plugins: &'a OwnPlugins,
    /// What those of Claude Code's settings that are in force say about its plugins.
    claude_plugins: PluginChoices,
}

impl<'a> ForeignReader<'a> {
    pub(super) fn new(launch: &'a Launch, dirs: &'a Dirs, layers: &'a mut Layers, own_plugins: &'a OwnPlugins) -> Self {
        let configured = json::items_at(&layers.merged.object, &["options", "imports"]);
        let imports = configured.iter().filter_map(|name| Import::parse(name.as_str()?)).collect();
        let merged = MergedConfig::default();
        Self {
            launch,
            dirs,
            layers,
            imports,
            merged,
            refused_servers: Vec::new(),
            are_hooks_disabled: false,
            own_plugins,
            claude_plugins: PluginChoices::default(),
        }
    }

    pub(super) fn read_all(mut self) -> Result<(), Failure> {
        self.read_codex()?;
        self.read_claude_settings()?;
        self.read_claude_servers()?;
        if self.are_hooks_disabled {
            self.merged.object.shift_remove("hooks");
        }
        // Plugins are read last, since the settings choose among them, and rank below everything else.
        self.layers.merged.put_over(std::mem::take(&mut self.merged));
        self.read_plugins()?;
        self.layers.merged.put_over(self.merged);
        Ok(())
    }

    fn read_plugins(&mut self) -> Result<(), Failure> {
        if self.own_plugins.enabled.is_empty() && self.claude_plugins.enabled.is_empty() {
            return Ok(());
        }
        let env = self.variables_for_servers();
        let mut chooser = PluginChooser::new(self.dirs, &env, self.layers);
        chooser.add_own(self.own_plugins)?;
        chooser.add_imported(&self.claude_plugins, self.own_plugins, self.are_hooks_disabled)?;
        for chosen in chooser.finish() {
            self.add_plugin(chosen)?;
        }
        Ok(())
    }

    /// Adds a package, which has passed the check for trust as a whole.
    fn add_plugin(&mut self, ChosenPlugin { id, plugin }: ChosenPlugin) -> Result<(), Failure> {
        if let Err(error) = crush_files::create_private_dir(&plugin.data_dir) {
            self.layers
                .warnings
                .push(format!("cannot make {} for the plugin {id}: {error}", plugin.data_dir.display()));
        }
        self.layers.files.found.insert(plugin.root);
        self.layers.plugins.program_folders.extend(plugin.bin);
        for mut file in plugin.files {
            self.layers.watched.add(&file.path);
            self.layers.unused.append(&mut file.unused);
            self.layers.warnings.append(&mut file.warnings);
            let is_guard = sets_guard(&file);
            match self.apply(file) {
                Ok(()) => {}
                Err(failure) if is_guard => return Err(lost_guard(&id, &failure)),
                Err(failure) => self.layers.warnings.push(format!("{}; the file is left out", failure.message)),
            }
        }
        Ok(())
    }

    fn read_codex(&mut self) -> Result<(), Failure> {
        let is_imported = self.imports.contains(&Import::Codex);
        let mut locations = Vec::new();
        if let Some(folder) = codex::user_folder(&self.launch.env, self.dirs) {
            locations.push((folder.join("config.toml"), None));
        }
        locations.extend(self.dirs.project_dirs().into_iter().map(|dir| (dir.join(codex::PROJECT_FILE), Some(dir))));
        for (path, project_dir) in locations {
            if !is_imported {
                self.note_not_imported(&path, Import::Codex);
            } else if let Some(text) = self.read_optional(&path) {
                self.add(codex::read(SourceFile::new(&path, &text, project_dir)))?;
            }
        }
        Ok(())
    }

    fn read_claude_settings(&mut self) -> Result<(), Failure> {
        for location in claude_settings::locations(self.launch, self.dirs) {
            let Some(text) = self.layers.read_once(&location.path)? else { continue };
            let ClaudeSettings { mut file, disables_hooks, refused_servers, plugins } =
                claude_settings::read(&location, &text)?;
            self.refused_servers.extend(refused_servers);
            let is_imported = self.imports.contains(&Import::ClaudeCode);
            if location.project_dir.is_none() && !is_imported {
                self.add_restrictions(&mut file);
                if !file.layer.is_empty() || !plugins.enabled.is_empty() {
                    self.note_not_imported(&file.path, Import::ClaudeCode);
                }
                continue;
            }
            if !is_imported {
                self.note_plugins_not_imported(&plugins, &mut file);
            } else if !plugins.enabled.is_empty() {
                // Turning a plugin off needs trust too, since that may remove one of the user's guards.
                file.other_risks.push("enabledPlugins");
            }
            let is_in_force = self.add(file)?;
            if is_in_force && is_imported {
                self.claude_plugins.extend(plugins);
            }
            if is_in_force && let Some(disables_hooks) = disables_hooks {
                self.are_hooks_disabled = disables_hooks;
            }
        }
        Ok(())
    }

    fn read_claude_servers(&mut self) -> Result<(), Failure> {
        let env = self.variables_for_servers();
        let known = [("CLAUDE_PROJECT_DIR".to_owned(), self.dirs.root().to_string_lossy().into_owned())];
        let variables = Variables { env: &env, known: &known };
        let UserServers { everywhere, in_project, refused } = self.read_user_servers(&variables);
        self.refused_servers.extend(refused);

        self.add(everywhere)?;
        for dir in self.dirs.project_dirs() {
            let own = dir.join(claude_mcp::PROJECT_FILE);
            // A worktree follows the main checkout's file, as it does for Crush's own.
            let in_main = in_main_checkout(&own);
            let path = if in_main != own && in_main.is_file() { in_main } else { own };
            if let Some(text) = self.read_optional(&path) {
                let file = SourceFile::new(&path, &text, Some(dir));
                self.add(claude_mcp::read_project(file, &self.refused_servers, &variables))?;
            }
        }
        self.add(in_project)?;
        Ok(())
    }

    /// This file is not watched, since Claude Code writes its state to it all the time.
    fn read_user_servers(&mut self, variables: &Variables<'_>) -> UserServers {
        if !self.imports.contains(&Import::ClaudeCode) {
            return UserServers::default();
        }
        let Some(path) = claude_mcp::user_file(&self.launch.env, self.dirs) else { return UserServers::default() };
        match file::read(&path) {
            Ok(Some(text)) => claude_mcp::read_user(&path, &text, self.dirs, variables),
            Ok(None) => UserServers::default(),
            Err(failure) => {
                self.layers.warnings.push(format!("{}, so its servers are left out", failure.message));
                UserServers::default()
            }
        }
    }

    /// The user's variables, and those that any config sets. No command is run for them, so a variable whose value
    /// depends on one stands for itself, as `${NAME}`.
    fn variables_for_servers(&self) -> Environment {
        let mut env = self.launch.env.clone();
        for merged in [&self.merged, &self.layers.merged] {
            for (name, value) in merged.object.get("env").and_then(Value::as_object).into_iter().flatten() {
                let expander = Expander { env: &env, cwd: &self.dirs.cwd, shell: &self.launch.shell };
                let known = expander.without_commands(name, value.as_str().unwrap_or_default()).ok().flatten();
                env.set(name, known.unwrap_or_else(|| format!("${{{name}}}")));
            }
        }
        env
    }

    /// Reads a file that holds no guard, so that a failure to read it is only a warning.
    fn read_optional(&mut self, path: &Path) -> Option<String> {
        self.layers.read_once(path).unwrap_or_else(|failure| {
            self.layers.warnings.push(failure.message);
            None
        })
    }

    fn note_not_imported(&mut self, path: &Path, import: Import) {
        if path.is_file() {
            let exception = if import == Import::ClaudeCode { ", except for its deny and ask rules" } else { "" };
            let advice = format!("add `option import {}` to your crushrc to use it", import.name());
            self.layers.unused.push(format!("{} is not used{exception}: {advice}", path.display()));
        }
    }

    fn note_plugins_not_imported(&self, plugins: &PluginChoices, file: &mut SourceFile) {
        for (id, is_enabled) in &plugins.enabled {
            if *is_enabled && !self.own_plugins.has(id) {
                let advice = format!("{}; or add `option import claude-code`", plugins.install_advice(id));
                file.note_unused(&format!("the plugin {id}"), &advice);
            }
        }
    }

    /// Adds a file's restrictions, and the rest of it if that is trusted. Returns whether the rest is in force.
    fn add(&mut self, mut file: SourceFile) -> Result<bool, Failure> {
        self.add_restrictions(&mut file);
        self.layers.unused.append(&mut file.unused);
        self.layers.unused.extend(hooks::remove_foreign_events(&mut file.layer, &file.path));
        self.layers.warnings.append(&mut file.warnings);
        if file.layer.is_empty() && file.other_risks.is_empty() && file.places.is_empty() {
            return Ok(true);
        }
        if !self.admit(&file) {
            return Ok(false);
        }
        self.apply(file)?;
        Ok(true)
    }

    /// Makes a file take effect.
    fn apply(&mut self, file: SourceFile) -> Result<(), Failure> {
        let SourceFile { path, text, project_dir, layer, places, .. } = file;
        let location = Location { path: &path, project_dir: project_dir.as_deref() };
        let mut layer = JsonFile { path: &path, text: &text }.checked(layer, &mut self.layers.warnings)?;
        self.layers.note_secrets(&path, &text, &layer);
        self.layers.add_rules(location, &layer, self.dirs)?;
        for hook in hooks::entries(&mut layer) {
            self.layers.note_hook_origin(hook, location, self.dirs);
        }
        self.layers.places.extend(places);
        self.merged.add_replacing_servers(Source { origin: path.display().to_string(), layer });
        self.note_applied(&path);
        Ok(())
    }

    fn admit(&mut self, file: &SourceFile) -> bool {
        let Some(dir) = &file.project_dir else { return true };
        let mut risks = keys::needing_trust(&file.layer);
        risks.extend(file.other_risks.iter().map(|key| (*key).to_owned()));
        if risks.is_empty() {
            return true;
        }
        if !self.dirs.has_same_owner(&file.path) {
            let path = file.path.display();
            let warning = format!("{path} counts only for its deny and ask rules: its owner is not the workspace's");
            self.layers.warnings.push(warning);
            return false;
        }
        self.layers.trust.admit_foreign(file, &risks, dir, self.dirs)
    }

    fn add_restrictions(&mut self, file: &mut SourceFile) {
        if mask::has_api_key(&file.text) {
            self.layers.files.with_secrets.push(real_path(&file.path));
        }
        if file.restrictions.is_empty() {
            return;
        }
        for list in std::mem::take(&mut file.restrictions) {
            let texts = list.rules.iter().map(Rule::to_string).collect();
            self.merged.add(Source::single(file.path.display().to_string(), &list.key, texts));
            for rule in list.rules {
                rules::add_restriction(&mut self.layers.rules, list.key, rule);
            }
        }
        self.note_applied(&file.path);
    }

    fn note_applied(&mut self, path: &Path) {
        if !self.layers.files.applied.iter().any(|applied| applied == path) {
            self.layers.files.applied.push(path.to_owned());
        }
    }
}
