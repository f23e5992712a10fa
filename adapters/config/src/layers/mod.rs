//! Reading the config files in turn, lowest priority first.

mod claude_settings;
mod rules;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::permission::Rules;
use crush_domain::text;
use crush_domain::worktree::in_main_checkout;
use crush_ports::catalog::Catalog;
use serde_json::Value;

use crate::crushrc::{self, ScriptResult, SourcingPolicy};
use crate::dirs::{Dirs, real_path};
use crate::json::Object;
use crate::merged::{MergedConfig, Source};
use crate::record::ProjectRecord;
use crate::state::StateFile;
use crate::trust::TrustFilter;
use crate::watched::WatchedFiles;
use crate::{Launch, file, hooks, json, mask, scripts};

/// Lowest priority first.
pub(crate) const PROJECT_FILES: [&str; 4] = ["crush.json", ".crush.json", "crushrc", ".crushrc"];

/// All that the files say.
pub(crate) struct Layers {
    pub trust: TrustFilter,
    pub merged: MergedConfig,
    /// Each path pattern starts at its own file's folder.
    pub rules: Rules,
    /// The real paths of the config files, trusted or not.
    pub read: HashSet<PathBuf>,
    pub sourced: Vec<PathBuf>,
    pub in_force: Vec<PathBuf>,
    /// The real paths of the config files that may hold keys.
    pub secret_files: Vec<PathBuf>,
    /// The commands of the hooks that the project sets.
    pub project_hooks: HashSet<String>,
    pub data_dir: PathBuf,
    pub warnings: Vec<String>,
    pub watched: WatchedFiles,
}

struct Reader<'a> {
    launch: &'a Launch,
    dirs: &'a Dirs,
    catalog: &'a dyn Catalog,
    layers: Layers,
}

/// A place where a config file may be.
#[derive(Clone, Copy)]
struct Location<'a> {
    path: &'a Path,
    /// For a project's file, the folder where its path rules start and its hooks run. `None` for the user's own.
    anchor: Option<&'a Path>,
}

pub(crate) async fn read(launch: &Launch, dirs: &Dirs, catalog: &dyn Catalog) -> Result<Layers, Failure> {
    let layers = Layers {
        trust: TrustFilter::new(ProjectRecord::read(dirs)?, launch),
        merged: MergedConfig::default(),
        rules: Rules { home: dirs.home.clone(), ..Rules::default() },
        read: HashSet::new(),
        sourced: Vec::new(),
        in_force: Vec::new(),
        secret_files: Vec::new(),
        project_hooks: HashSet::new(),
        data_dir: PathBuf::new(),
        warnings: Vec::new(),
        watched: WatchedFiles::default(),
    };
    let mut reader = Reader { launch, dirs, catalog, layers };
    let users = [dirs.config.join("crush.json"), dirs.config.join("crushrc"), StateFile::new(dirs).path().to_owned()];
    for path in launch.system_file.iter().chain(&users) {
        reader.read(Location { path, anchor: None }).await?;
    }
    let project_dirs = dirs.project_dirs();
    for dir in &project_dirs {
        for name in PROJECT_FILES {
            reader.read_of_project(&dir.join(name), dir).await?;
        }
    }
    // Every layer but its own can move the data directory.
    let configured = json::at(&reader.layers.merged.object, &["options", "data_directory"]).and_then(Value::as_str);
    let chosen = launch.data_dir.clone().or(configured.filter(|dir| !dir.is_empty()).map(PathBuf::from));
    let data_dir = chosen.map_or_else(|| dirs.default_data_dir(), |dir| dirs.cwd.join(dir));
    let holder = project_dirs.iter().find(|dir| data_dir.parent() == Some(&in_main_checkout(dir)));
    let anchor = Some(holder.copied().unwrap_or(&dirs.cwd));
    reader.read(Location { path: &data_dir.join("crush.json"), anchor }).await?;

    let mut layers = Layers { data_dir, ..reader.layers };
    if !launch.skips_project_config {
        claude_settings::add_restrictions(&mut layers, launch, dirs)?;
    }
    Ok(layers)
}

impl Reader<'_> {
    /// A worktree follows the main checkout's config, which git may not track or have the latest version of.
    async fn read_of_project(&mut self, path: &Path, dir: &Path) -> Result<(), Failure> {
        let location = Location { path, anchor: Some(dir) };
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
            self.keep_restrictions(location, &text)?;
        }
        self.read(Location { path: &in_main, ..location }).await
    }

    async fn read(&mut self, location: Location<'_>) -> Result<(), Failure> {
        let path = location.path;
        // Other terminals save their choice of model in the state file, which must not change this one's.
        if path != StateFile::new(self.dirs).path() {
            self.layers.watched.add(path);
        }
        let Some(text) = file::read(path)? else { return Ok(()) };
        if !self.layers.read.insert(real_path(path)) {
            return Ok(());
        }
        if location.anchor.is_some() && self.launch.skips_project_config {
            return check_dispensable(path, &text);
        }
        // The user's own files often hold keys, and no project's work needs them.
        if location.anchor.is_none() || mask::keys(&text) != text {
            self.layers.secret_files.push(real_path(path));
        }
        let is_in_force = if location.anchor.is_some() && !self.dirs.has_same_owner(path) {
            self.pass_over_foreign(path, &text)?;
            false
        } else if is_json(path) {
            self.merge_json(location, &text)?
        } else {
            crushrc::is_blank(&text) || self.run_crushrc(location, &text).await?
        };
        if is_in_force {
            self.layers.in_force.push(path.to_owned());
            return Ok(());
        }
        self.keep_restrictions(location, &text)
    }

    /// Another user's file must not run code here. If it sets a guard that would, Crush cannot go on without it.
    fn pass_over_foreign(&mut self, path: &Path, text: &str) -> Result<(), Failure> {
        let sets_other_guards = if is_json(path) {
            let layer = json::layer(path, text, &mut Vec::new())?;
            let has_hooks = layer.get("hooks").and_then(Value::as_object).is_some_and(|events| !events.is_empty());
            has_hooks || json::at(&layer, &["options", "sandbox"]).is_some_and(|mode| mode != "off")
        } else {
            crushrc::needs_running_for_guards(text)
        };
        if sets_other_guards {
            let problem =
                format!("{} may set hooks, rules or a sandbox, but its owner is not the workspace's", path.display());
            return Err(Failure::new(problem).hint("make the workspace's owner its owner, or remove it"));
        }
        let warning =
            format!("{} counts only for its deny and ask rules: its owner is not the workspace's", path.display());
        self.layers.warnings.push(warning);
        Ok(())
    }

    /// A restriction needs no trust, so it holds even if the rest of its file is left out.
    fn keep_restrictions(&mut self, location: Location<'_>, text: &str) -> Result<(), Failure> {
        let path = location.path;
        let layer = if is_json(path) {
            rules::restrictions(&json::layer(path, text, &mut Vec::new())?)
        } else {
            crushrc::literal_restrictions(text)
        };
        self.add_rules(location, &layer)?;
        self.layers.merged.add(Source { origin: path.display().to_string(), layer });
        Ok(())
    }

    fn add_rules(&mut self, location: Location<'_>, layer: &Object) -> Result<(), Failure> {
        rules::add(&mut self.layers.rules, layer, location.anchor, self.dirs)
            .map_err(|cause| Failure::new(format!("{}: {cause}", location.path.display())).hint("correct the rule"))
    }

    fn merge_json(&mut self, location: Location<'_>, text: &str) -> Result<bool, Failure> {
        let Location { path, anchor } = location;
        let mut layer = json::layer(path, text, &mut self.layers.warnings)?;
        self.note_keys(path, text, &layer);
        if let Some(anchor) = anchor {
            let trust = &mut self.layers.trust;
            let is_trusted = trust.admit_json(path, text, &rules::without_restrictions(&layer), self.dirs);
            let are_scripts_trusted = trust.admit_scripts(scripts::run_by_hooks(&layer, anchor, self.dirs), path);
            if !is_trusted || !are_scripts_trusted {
                return Ok(false);
            }
        }
        self.add_rules(location, &layer)?;
        for hook in hooks::entries(&mut layer) {
            self.note_hook(hook, location);
        }
        self.layers.merged.add(Source { origin: path.display().to_string(), layer });
        Ok(true)
    }

    async fn run_crushrc(&mut self, location: Location<'_>, text: &str) -> Result<bool, Failure> {
        let Location { path, anchor } = location;
        let Layers { trust, merged, .. } = &mut self.layers;
        let mut guard = None;
        if anchor.is_some() {
            if !trust.admit_crushrc(path, text, self.dirs) {
                return Ok(false);
            }
            let root = in_main_checkout(self.dirs.root());
            guard = Some(SourcingPolicy { root, hashes: trust.record.files.clone(), trusts_all: trust.trusts_all });
        }
        let mut outcome = crushrc::run(path, text.to_owned(), &merged.object, guard, self.launch).await?;
        let layer = outcome.layer();
        if let Some(anchor) = anchor {
            // Only running it shows the files whose paths it computes.
            let mut found = outcome.needing_trust.clone();
            found.extend(scripts::run_by(&layer, self.dirs));
            found.extend(scripts::run_by_hooks(&layer, anchor, self.dirs));
            if !trust.admit_scripts(found, path) || outcome.is_cut_short {
                self.add_rules(location, &rules::restrictions(&layer))?;
                return Ok(false);
            }
        }
        self.check_providers(&outcome)?;
        self.add_rules(location, &layer)?;
        self.note_keys(path, text, &layer);
        for sourced in &outcome.sourced {
            self.note_keys(sourced, &file::read(sourced)?.unwrap_or_default(), &layer);
        }
        for hook in outcome.added_hooks() {
            self.note_hook(hook, location);
        }
        outcome.apply(&mut self.layers.merged);
        self.layers.sourced.extend(outcome.sourced);
        self.layers.warnings.extend(outcome.warnings);
        Ok(true)
    }

    /// A file in which one of the layer's keys is written out is a secret.
    fn note_keys(&mut self, path: &Path, text: &str, layer: &Object) {
        let mut keys = layer.iter().flat_map(|(name, value)| mask::secrets(name, value));
        if keys.any(|key| key.redact(text) != text) {
            self.layers.secret_files.push(real_path(path));
        }
    }

    fn note_hook(&mut self, hook: &mut Object, Location { path, anchor }: Location<'_>) {
        if anchor.is_some() {
            self.layers.project_hooks.extend(hook.get("command").and_then(Value::as_str).map(str::to_owned));
        }
        let config_dir = anchor.map_or_else(|| path.parent().unwrap_or(path).to_owned(), in_main_checkout);
        let workspace = self.dirs.cwd.clone();
        hooks::Folders { dir: anchor.unwrap_or(&workspace).to_owned(), config_dir, workspace }.record_in(hook);
    }

    /// A model may be added to a provider of this script, a lower layer or the catalog.
    fn check_providers(&self, outcome: &ScriptResult) -> Result<(), Failure> {
        // The provider may be in a file that was left out.
        if self.layers.trust.files.iter().any(|file| !file.is_trusted) {
            return Ok(());
        }
        let lower = self.layers.merged.object.get("providers").and_then(Value::as_object);
        let mut known: Vec<_> = lower.into_iter().flatten().map(|(id, _)| id.clone()).collect();
        known.extend(outcome.added_providers().map(str::to_owned));
        if outcome.extended_providers().any(|(id, _)| known.iter().all(|known| known != id)) {
            known.extend(self.catalog.providers().into_iter().map(|provider| provider.id));
        }
        let Some((id, origin)) = outcome.extended_providers().find(|(id, _)| known.iter().all(|known| known != id))
        else {
            return Ok(());
        };
        let advice = text::nearest(id, known.iter().map(String::as_str))
            .map_or_else(|| "add it first, with `provider add`".to_owned(), |near| format!("did you mean {near}?"));
        Err(Failure::new(format!("{origin}: model: there is no provider {id:?}")).hint(advice))
    }
}

/// Without a file that moves the sessions or sets how long checkpoints last, a command would work on the wrong ones.
fn check_dispensable(path: &Path, text: &str) -> Result<(), Failure> {
    let text = text.to_lowercase().replace('-', "_");
    if ["checkpoint", "data_directory", "project_name", "storage"].iter().any(|key| text.contains(key)) {
        return Err(Failure::new(format!("{} may say how sessions are kept", path.display())));
    }
    Ok(())
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "json")
}
