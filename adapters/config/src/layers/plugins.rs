//! Chooses the packages that take effect: those that are turned on, are trusted, can be read, and are not outranked by
//! another of the same name.

use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use serde_json::Value;

use super::found::Layers;
use crate::dirs::Dirs;
use crate::file;
use crate::sources::plugins::claude_installs::{self, ClaudeInstalls, PluginChoices};
use crate::sources::plugins::installed::{self, Content, InstalledPlugin, RECORD_FILE};
use crate::sources::plugins::review::Review;
use crate::sources::plugins::state::PluginState;
use crate::sources::plugins::{Package, Plugin, Surroundings, may_hold_guard, translate};
use crate::trust;

/// What is known of the plugins after a load, besides their settings.
#[derive(Default)]
pub(crate) struct LoadedPlugins {
    /// The folders that join the `PATH` of commands.
    pub program_folders: Vec<PathBuf>,
    /// The plugins that Claude Code has installed and turned on, each with its id and its folder.
    pub imported: Vec<(String, PathBuf)>,
}

/// The plugins in Crush's own folders.
#[derive(Default)]
pub(super) struct OwnPlugins {
    /// The ones that are turned on, with the lowest priority first.
    pub enabled: Vec<InstalledPlugin>,
    names: Vec<String>,
}

impl OwnPlugins {
    pub(super) fn find(dirs: &Dirs, layers: &mut Layers) -> Result<Self, Failure> {
        let mut plugins = Vec::new();
        for folder in installed::folders(dirs) {
            layers.watched.add(&folder.path);
            plugins.extend(folder.plugins());
        }
        if plugins.is_empty() {
            return Ok(Self::default());
        }
        let state = read_state(dirs, layers)?;
        let names = plugins.iter().map(|plugin| plugin.name.clone()).collect();
        plugins.retain(|plugin| !state.disabled.contains(&plugin.key()));
        Ok(Self { enabled: plugins, names })
    }

    /// Whether the plugin that Claude Code calls `id` is among these.
    pub(super) fn has(&self, id: &str) -> bool {
        self.names.iter().any(|name| name == name_in(id))
    }
}

fn read_state(dirs: &Dirs, layers: &mut Layers) -> Result<PluginState, Failure> {
    layers.watched.add(&PluginState::location(dirs));
    PluginState::read(dirs)
}

fn name_in(id: &str) -> &str {
    id.split_once('@').map_or(id, |(name, _)| name)
}

/// The failure for a plugin whose guard cannot be honoured. `name` is what `crush plugin` calls it.
pub(super) fn lost_guard(name: &str, failure: &Failure) -> Failure {
    Failure::new(format!("the plugin {name} may be meant to restrict the agent, and is broken: {}", failure.message))
        .hint(format!("correct or update it, or run `crush plugin disable {name}`"))
}

/// A package that takes effect, with the name by which `crush plugin` knows it.
pub(super) struct ChosenPlugin {
    pub id: String,
    pub plugin: Plugin,
}

/// Collects packages, from the highest priority to the lowest.
pub(super) struct PluginChooser<'a> {
    dirs: &'a Dirs,
    env: &'a Environment,
    layers: &'a mut Layers,
    chosen: Vec<ChosenPlugin>,
}

impl<'a> PluginChooser<'a> {
    pub(super) fn new(dirs: &'a Dirs, env: &'a Environment, layers: &'a mut Layers) -> Self {
        Self { dirs, env, layers, chosen: Vec::new() }
    }

    /// The packages that take effect, with the lowest priority first.
    pub(super) fn finish(mut self) -> Vec<ChosenPlugin> {
        self.chosen.reverse();
        self.chosen
    }

    pub(super) fn add_own(&mut self, own: &OwnPlugins) -> Result<(), Failure> {
        for installed in own.enabled.iter().rev() {
            if matches!(installed.content, Content::Package(_)) {
                self.add_installed(installed)?;
            }
        }
        Ok(())
    }

    fn add_installed(&mut self, installed: &InstalledPlugin) -> Result<(), Failure> {
        let project_dir = installed.project_dir.as_deref();
        let mut project_hash = None;
        if project_dir.is_some() {
            match trust::plugins::fingerprint_of(installed, self.dirs) {
                Ok(hash) => project_hash = Some(hash),
                Err(failure) if self.layers.trust.has_recorded(&installed.path) => {
                    return self.skip_installed(installed, &failure);
                }
                Err(failure) => {
                    self.warn_left_out(&installed.name, &failure);
                    return Ok(());
                }
            }
        }

        let opened = installed.open();
        let mut is_trusted = true;
        if let Some(hash) = project_hash {
            let review = match &opened {
                Ok(package) => Review::of_package(package).lines(),
                Err(failure) => vec![failure.message.clone()],
            };
            is_trusted = trust::plugins::admit_folder(&mut self.layers.trust, &installed.path, hash, &review);
        }
        let package = match opened {
            Ok(package) => package,
            Err(failure) if is_trusted => return self.skip_installed(installed, &failure),
            Err(_) => return Ok(()),
        };
        let plugin = self.translate(package, project_dir, installed.data_dir(self.dirs), &Value::Null);
        if let Some(dir) = project_dir {
            is_trusted &= trust::plugins::admit_scripts(&mut self.layers.trust, &plugin, dir, self.dirs);
        }
        if is_trusted {
            self.choose(&installed.name, plugin);
        }
        Ok(())
    }

    /// Adds the plugins that the `choices` of Claude Code's settings turn on.
    pub(super) fn add_imported(
        &mut self,
        choices: &PluginChoices,
        own: &OwnPlugins,
        are_hooks_disabled: bool,
    ) -> Result<(), Failure> {
        if !choices.enabled.values().any(|is_enabled| *is_enabled) {
            return Ok(());
        }
        let Some(list) = ClaudeInstalls::location(self.env, self.dirs) else { return Ok(()) };
        self.layers.watched.add(&list);
        self.layers.files.found.insert(crate::dirs::real_path(&list));
        let installs = ClaudeInstalls::read(&list)?;
        let state = read_state(self.dirs, self.layers)?;

        for (id, is_enabled) in &choices.enabled {
            if !is_enabled {
                continue;
            }
            let Some(install) = installs.find(id, self.dirs) else {
                if !own.has(id) && !state.disabled.contains(id) {
                    let advice = choices.install_advice(id);
                    self.layers.warnings.push(format!("the plugin {id} is enabled and not installed; {advice}"));
                }
                continue;
            };
            self.layers.plugins.imported.push((id.clone(), install.root.clone()));
            if state.disabled.contains(id) {
                continue;
            }
            match Package::open(&install.root, name_in(id), install.entry.as_ref()) {
                Ok(mut package) => {
                    if are_hooks_disabled {
                        package.hooks.clear();
                    }
                    let data_dir = claude_installs::data_dir(id, self.dirs);
                    let plugin = self.translate(package, None, data_dir, choices.options_of(id));
                    self.choose(id, plugin);
                }
                Err(failure) => self.skip(id, &install.root, &Value::from(install.entry).to_string(), &failure)?,
            }
        }
        Ok(())
    }

    fn translate(&self, package: Package, project_dir: Option<&Path>, data_dir: PathBuf, options: &Value) -> Plugin {
        translate(
            package,
            Surroundings { env: self.env, project_root: self.dirs.root(), project_dir, data_dir, options },
        )
    }

    fn choose(&mut self, id: &str, plugin: Plugin) {
        if let Some(higher) = self.chosen.iter().find(|higher| higher.plugin.name == plugin.name) {
            let (unused, used) = (plugin.root.display(), higher.plugin.root.display());
            self.layers.unused.push(format!("{unused} is not used: the plugin in {used} has the same name"));
            return;
        }
        self.chosen.push(ChosenPlugin { id: id.to_owned(), plugin });
    }

    fn skip_installed(&mut self, installed: &InstalledPlugin, failure: &Failure) -> Result<(), Failure> {
        let record_text = file::read_lossy(&installed.path.join(RECORD_FILE), file::MAX_BYTES);
        self.skip(&installed.name, installed.files_folder(), &record_text, failure)
    }

    /// Goes on without a package that cannot be opened, unless it may hold a guard.
    fn skip(&mut self, id: &str, root: &Path, entry_text: &str, failure: &Failure) -> Result<(), Failure> {
        if may_hold_guard(root, entry_text) {
            return Err(lost_guard(id, failure));
        }
        self.warn_left_out(id, failure);
        Ok(())
    }

    fn warn_left_out(&mut self, id: &str, failure: &Failure) {
        self.layers.warnings.push(format!("the plugin {id} is left out: {}", failure.message));
    }
}
