//! Reads each of Crush's own config files in turn, and decides how much of it takes effect.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::permission::Rules;
use crush_domain::text;
use crush_domain::worktree::in_main_checkout;
use crush_ports::catalog::Catalog;
use serde_json::Value;

use super::foreign::ForeignReader;
use super::found::{ConfigFiles, Layers, Location};
use super::json_file::JsonFile;
use super::plugins::{LoadedPlugins, OwnPlugins, lost_guard};
use super::rules;
use crate::crushrc::{self, ScriptResult, SourcingPolicy};
use crate::dirs::{Dirs, real_path};
use crate::hooks;
use crate::json;
use crate::launch::{DATA_DIR_VARIABLE, Launch};
use crate::merged::{MergedConfig, Source};
use crate::sources::plugins::installed::{Content, InstalledPlugin};
use crate::state::StateFile;
use crate::trust::{ProjectRecord, TrustFilter, data_links, record, scripts};
use crate::watched::WatchedFiles;
use crate::{file, mask};

/// The names of the config files in a project's folder, with the lowest priority first.
pub(crate) const PROJECT_FILES: [&str; 4] = ["crush.json", ".crush.json", "crushrc", ".crushrc"];

/// Whether a file took effect. A file that is left out still contributes its deny and ask rules.
enum Outcome {
    Applied,
    LeftOut,
}

/// Builds the [`Layers`] of one load.
pub(crate) struct LayerReader<'a> {
    launch: &'a Launch,
    dirs: &'a Dirs,
    catalog: &'a dyn Catalog,
    state_file: StateFile,
    layers: Layers,
}

impl<'a> LayerReader<'a> {
    pub(crate) fn new(launch: &'a Launch, dirs: &'a Dirs, catalog: &'a dyn Catalog) -> Result<Self, Failure> {
        let mut watched = WatchedFiles::default();
        watched.add(&record::location(dirs));
        let layers = Layers {
            merged: MergedConfig::default(),
            rules: Rules { home: dirs.home.clone(), ..Rules::default() },
            project_commands: HashSet::new(),
            data_dir: PathBuf::new(),
            files: ConfigFiles::default(),
            trust: TrustFilter::new(ProjectRecord::read(dirs)?, launch),
            watched,
            places: Vec::new(),
            plugins: LoadedPlugins::default(),
            unused: Vec::new(),
            warnings: Vec::new(),
        };
        Ok(Self { launch, dirs, catalog, state_file: StateFile::new(dirs), layers })
    }

    pub(crate) async fn read_all(mut self) -> Result<Layers, Failure> {
        let config_dir = &self.dirs.config;
        let user_files = [config_dir.join("crush.json"), config_dir.join("crushrc"), self.state_file.path().to_owned()];
        if let Some(path) = &self.launch.system_file {
            self.read(Location { path, project_dir: None }).await?;
        }
        let plugins = OwnPlugins::find(self.dirs, &mut self.layers)?;
        for plugin in &plugins.enabled {
            self.run_plugin_scripts(plugin).await?;
        }
        for path in &user_files {
            self.read(Location { path, project_dir: None }).await?;
        }
        for dir in self.dirs.project_dirs() {
            for name in PROJECT_FILES {
                self.read_project_file(&dir.join(name), dir).await?;
            }
        }
        self.layers.data_dir = self.data_dir()?;
        self.read_data_dir_file().await?;
        if !self.launch.skips_project_config {
            ForeignReader::new(self.launch, self.dirs, &mut self.layers, &plugins).read_all()?;
        }
        for sourced in &self.layers.files.sourced {
            self.layers.watched.add(sourced);
        }
        Ok(self.layers)
    }

    /// The project's data directory. Every layer can move it, except the one that is inside it.
    fn data_dir(&mut self) -> Result<PathBuf, Failure> {
        if let Some(dir) = self.launch.data_dir.clone().or_else(|| self.launch.env.path(DATA_DIR_VARIABLE)) {
            return Ok(self.dirs.cwd.join(dir));
        }
        let data_dir = match json::at(&self.layers.merged.object, &["options", "data_directory"]) {
            Some(Value::String(dir)) if !dir.is_empty() => self.dirs.cwd.join(dir),
            _ => self.dirs.default_data_dir(),
        };
        let is_in_project = data_dir.starts_with(in_main_checkout(self.dirs.root()));
        if !is_in_project || data_links::admit(&mut self.layers.trust, &data_dir, self.dirs) {
            return Ok(data_dir);
        }
        if self.launch.skips_project_config {
            let failure = Failure::new(format!("{} leads out of the project", data_dir.display()));
            return Err(failure.hint("review the link with `crush trust`"));
        }
        Ok(data_links::substitute_for(&data_dir, self.dirs))
    }

    async fn read_data_dir_file(&mut self) -> Result<(), Failure> {
        let data_dir = &self.layers.data_dir;
        let path = data_dir.join("crush.json");
        let parent = self.dirs.project_dirs().into_iter().find(|dir| data_dir.parent() == Some(&in_main_checkout(dir)));
        self.read(Location { path: &path, project_dir: Some(parent.unwrap_or(&self.dirs.cwd)) }).await
    }

    /// Reads one of the project's files. A worktree follows the main checkout's version, because git may not track the
    /// file, or may not have its latest version.
    async fn read_project_file(&mut self, path: &Path, dir: &Path) -> Result<(), Failure> {
        let location = Location { path, project_dir: Some(dir) };
        let in_main = in_main_checkout(path);
        if in_main == path || !in_main.is_file() {
            return self.read(location).await;
        }
        let own_text = file::read(path)?;
        if own_text == file::read(&in_main)? {
            return self.read(location).await;
        }
        if let Some(text) = own_text
            && !self.launch.skips_project_config
        {
            self.add_restrictions_only(location, &text)?;
        }
        self.read(Location { path: &in_main, ..location }).await
    }

    /// Runs a plugin's scripts, if it has any. One that fails costs only itself, unless it may set a guard.
    async fn run_plugin_scripts(&mut self, plugin: &InstalledPlugin) -> Result<(), Failure> {
        let Content::Scripts(scripts) = &plugin.content else { return Ok(()) };
        for path in scripts {
            let location = Location { path, project_dir: plugin.project_dir.as_deref() };
            let Err(failure) = self.read_as(location, Some(path)).await else { continue };
            if location.is_in_project() && self.launch.skips_project_config {
                return Err(failure);
            }
            let text = file::read_lossy(path, file::MAX_BYTES);
            if crushrc::needs_running_for_guards(&text) {
                return Err(lost_guard(&plugin.name, &failure));
            }
            self.add_restrictions_only(location, &text)?;
            self.layers
                .warnings
                .push(format!("a script of the plugin {} is left out: {}", plugin.name, failure.message));
        }
        Ok(())
    }

    async fn read(&mut self, location: Location<'_>) -> Result<(), Failure> {
        self.read_as(location, None).await
    }

    /// Reads a config file. `plugin_script` is its path, if it is the script of a plugin.
    async fn read_as(&mut self, location: Location<'_>, plugin_script: Option<&Path>) -> Result<(), Failure> {
        let path = location.path;
        // Other terminals save their choice of model in the state file, which must not change this one's model.
        let text =
            if path == self.state_file.path() { self.layers.read_unwatched(path) } else { self.layers.read_once(path) };
        let Some(text) = text? else { return Ok(()) };
        if location.is_in_project() && self.launch.skips_project_config {
            return check_can_be_skipped(path, &text);
        }
        // The user's own files often hold keys, and no work on a project needs to read them.
        let is_users_own = !location.is_in_project() && plugin_script.is_none();
        if is_users_own || mask::has_api_key(&text) {
            self.layers.files.with_secrets.push(real_path(path));
        }
        let outcome = if location.is_in_project() && !self.dirs.has_same_owner(path) {
            self.skip_foreign_file(path, &text)?;
            Outcome::LeftOut
        } else if file::is_json(path) {
            self.merge_json(location, &text)?
        } else if crushrc::is_blank(&text) {
            Outcome::Applied
        } else {
            self.run_crushrc(location, &text, plugin_script).await?
        };
        match outcome {
            Outcome::Applied => self.layers.files.applied.push(path.to_owned()),
            Outcome::LeftOut => self.add_restrictions_only(location, &text)?,
        }
        Ok(())
    }

    /// Warns that a file which belongs to another user is left out, since it must not run code here. This fails if
    /// the file sets a guard that would be lost.
    fn skip_foreign_file(&mut self, path: &Path, text: &str) -> Result<(), Failure> {
        let loses_guards = if file::is_json(path) {
            let layer = JsonFile { path, text }.layer_without_warnings()?;
            let has_hooks = layer.get("hooks").and_then(Value::as_object).is_some_and(|events| !events.is_empty());
            has_hooks || json::at(&layer, &["options", "sandbox"]).is_some_and(|mode| mode != "off")
        } else {
            crushrc::needs_running_for_guards(text)
        };
        if loses_guards {
            let problem =
                format!("{} may set hooks, rules or a sandbox, but its owner is not the workspace's", path.display());
            return Err(Failure::new(problem).hint("make the workspace's owner its owner, or remove it"));
        }
        let warning =
            format!("{} counts only for its deny and ask rules: its owner is not the workspace's", path.display());
        self.layers.warnings.push(warning);
        Ok(())
    }

    /// Adds the deny and ask rules of a file that is otherwise left out. They need no trust.
    fn add_restrictions_only(&mut self, location: Location<'_>, text: &str) -> Result<(), Failure> {
        let path = location.path;
        let layer = if file::is_json(path) {
            rules::restrictions(&JsonFile { path, text }.layer_without_warnings()?)
        } else {
            crushrc::literal_restrictions(text)
        };
        self.layers.add_rules(location, &layer, self.dirs)?;
        self.layers.merged.add(Source { origin: path.display().to_string(), layer });
        Ok(())
    }

    fn merge_json(&mut self, location: Location<'_>, text: &str) -> Result<Outcome, Failure> {
        let path = location.path;
        let mut layer = JsonFile { path, text }.layer(&mut self.layers.warnings, &mut self.layers.unused)?;
        self.layers.note_secrets(path, text, &layer);
        if let Some(dir) = location.project_dir {
            let trust = &mut self.layers.trust;
            let is_trusted = trust.admit_json(path, text, &rules::without_restrictions(&layer), self.dirs);
            let are_scripts_trusted = trust.admit_scripts(scripts::run_by_hooks(&layer, dir, self.dirs), path);
            if !is_trusted || !are_scripts_trusted {
                return Ok(Outcome::LeftOut);
            }
        }
        self.layers.add_rules(location, &layer, self.dirs)?;
        self.layers.note_tool_origins(location, &layer);
        for hook in hooks::entries(&mut layer) {
            self.layers.note_hook_origin(hook, location, self.dirs);
        }
        self.layers.merged.add(Source { origin: path.display().to_string(), layer });
        Ok(Outcome::Applied)
    }

    async fn run_crushrc(
        &mut self,
        location: Location<'_>,
        text: &str,
        plugin_script: Option<&Path>,
    ) -> Result<Outcome, Failure> {
        let path = location.path;
        let mut policy = None;
        if location.is_in_project() {
            let is_trusted = self.layers.trust.admit_crushrc(path, text, self.dirs);
            if !is_trusted {
                return Ok(Outcome::LeftOut);
            }
            policy = Some(SourcingPolicy::new(&self.layers.trust, self.dirs));
        }
        let mut launch = Cow::Borrowed(self.launch);
        for (name, value) in plugin_script.into_iter().flat_map(plugin_variables) {
            launch.to_mut().env.set(name, value);
        }
        let mut result = crushrc::run(path, text, &self.layers.merged.object, policy, &launch).await?;
        let layer = result.layer();

        if let Some(dir) = location.project_dir {
            // Only running the script shows the files whose paths it computes.
            let mut found = result.needing_trust.clone();
            found.extend(scripts::run_by(&layer, self.dirs));
            found.extend(scripts::run_by_hooks(&layer, dir, self.dirs));
            let are_scripts_trusted = self.layers.trust.admit_scripts(found, path);
            if !are_scripts_trusted || result.stopped_for_trust {
                self.layers.add_rules(location, &rules::restrictions(&layer), self.dirs)?;
                return Ok(Outcome::LeftOut);
            }
        }

        // A plugin runs before the user's files, which may define the provider.
        if plugin_script.is_none() {
            self.layers.warnings.extend(self.unknown_provider_warning(&result));
        }
        self.layers.add_rules(location, &layer, self.dirs)?;
        self.layers.note_secrets(path, text, &layer);
        for sourced in &result.sourced {
            self.layers.note_secrets(sourced, &file::read(sourced)?.unwrap_or_default(), &layer);
        }
        self.layers.note_tool_origins(location, &layer);
        for hook in result.added_hooks() {
            self.layers.note_hook_origin(hook, location, self.dirs);
        }
        result.apply(&mut self.layers.merged);
        if let Some(script) = plugin_script {
            self.give_tools_their_plugin(&layer, script);
        }
        self.layers.files.sourced.extend(result.sourced);
        self.layers.warnings.extend(result.warnings);
        Ok(Outcome::Applied)
    }

    /// Lets the custom tools that a plugin's script has declared find that plugin's files.
    fn give_tools_their_plugin(&mut self, layer: &json::Object, script: &Path) {
        let Some(Value::Object(tools)) = layer.get("custom_tools") else { return };
        for tool in tools.keys() {
            for (name, path) in plugin_variables(script) {
                let value = crate::expand::escape(&path.to_string_lossy()).into();
                let origin = script.display().to_string();
                self.layers.merged.add(Source::single(origin, &["custom_tools", tool, "env", name], value));
            }
        }
    }

    /// Returns a warning if a crushrc adds a model to a provider that is not in the script, a lower layer or the catalog.
    fn unknown_provider_warning(&self, result: &ScriptResult) -> Option<String> {
        // The provider may be in a file that was left out.
        if self.layers.trust.untrusted().next().is_some() {
            return None;
        }
        let mut known = Vec::new();
        if let Some(Value::Object(providers)) = self.layers.merged.object.get("providers") {
            known.extend(providers.keys().cloned());
        }
        known.extend(result.added_providers());
        // The catalog is asked last, because parsing it takes time.
        result.model_of_other_provider(&known)?;
        known.extend(self.catalog.providers().into_iter().map(|provider| provider.id));
        let model = result.model_of_other_provider(&known)?;

        let advice = match text::nearest(model.provider, known.iter().map(String::as_str)) {
            Some(near) => format!("did you mean {near}?"),
            None => "add it first, with `provider add`".to_owned(),
        };
        Some(format!("{}: model: there is no provider {:?}; {advice}", model.origin, model.provider))
    }
}

/// The variables that tell a plugin's script where it is.
fn plugin_variables(script: &Path) -> [(&'static str, &Path); 2] {
    [("CRUSH_PLUGIN_FILE", script), ("CRUSH_PLUGIN_DIR", script.parent().unwrap_or(script))]
}

/// Fails if a file may move the sessions or set how long checkpoints last. Without that file, a command would work on
/// the wrong ones.
fn check_can_be_skipped(path: &Path, text: &str) -> Result<(), Failure> {
    let text = text.to_lowercase().replace('-', "_");
    if ["checkpoint", "data_directory", "project_name", "storage"].iter().any(|key| text.contains(key)) {
        return Err(Failure::new(format!("{} may say how sessions are kept", path.display())));
    }
    Ok(())
}
