//! Installs, updates and removes plugins, and keeps the list of marketplaces. `sources::plugins` reads what is here.
//!
//! A `source` is opened as an `origin`, directly or through a `marketplace`. Its files become a `candidate`, which the
//! user sees as a [`Proposal`] and which the `store` then installs. None of this loads the config, so it works while a
//! plugin is broken.

mod candidate;
mod copy;
mod edits;
mod listing;
mod marketplace;
mod origin;
mod proposal;
mod source;
mod store;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::text;
use crush_ports::repositories::Repositories;

use self::candidate::Candidate;
pub use self::listing::ListedPlugin;
use self::marketplace::{Marketplace, PluginLocation};
use self::origin::Origin;
pub use self::proposal::Proposal;
use self::source::Source;
use crate::dirs::Dirs;
use crate::launch::Launch;
use crate::sources::plugins::claude_installs::ClaudeInstalls;
use crate::sources::plugins::installed::{self, InstalledPlugin, PluginsFolder};
use crate::sources::plugins::state::PluginState;

/// The plugins of the user and of one project.
pub struct Plugins {
    launch: Launch,
    dirs: Dirs,
    repositories: Arc<dyn Repositories>,
}

/// Names one plugin.
#[derive(Debug, Clone)]
pub struct PluginName {
    /// The plugin's name, or the source that it was installed from.
    pub name: String,
    /// Whether the project's plugin is meant, even if the user has one of the same name.
    pub is_in_project: bool,
}

impl Plugins {
    pub fn new(launch: Launch, repositories: Arc<dyn Repositories>) -> Result<Self, Failure> {
        Ok(Self { dirs: Dirs::find(&launch)?, launch, repositories })
    }

    /// Crush's own plugins, and then the `imported` ones, which only a loaded config knows.
    pub fn list(&self, imported: Vec<(String, PathBuf)>) -> Result<Vec<ListedPlugin>, Failure> {
        let disabled = PluginState::read(&self.dirs)?.disabled;
        let mut listed = Vec::new();
        for plugin in self.installed() {
            let is_trusted = store::is_trusted(&plugin, &self.launch, &self.dirs)?;
            listed.push(ListedPlugin::of_installed(&plugin, !disabled.contains(&plugin.key()), is_trusted));
        }
        for (id, root) in imported {
            let is_enabled = !disabled.contains(&id);
            listed.push(ListedPlugin::of_imported(id, root, is_enabled));
        }
        Ok(listed)
    }

    /// Fetches and inspects a plugin. Nothing is installed or run yet.
    pub async fn propose_install(&self, source: &str, is_for_project: bool) -> Result<Proposal, Failure> {
        let source = Source::parse(source, &self.dirs)?;
        let folder = self.target_folder(is_for_project)?;
        let candidate = self.fetch(&source).await?;
        let place = folder.path.join(&candidate.name);
        if place.symlink_metadata().is_ok() {
            let is_the_same =
                |plugin: &InstalledPlugin| self.source_of(plugin).is_ok_and(|old| old.has_same_origin(&source));
            let Some(installed) = folder.plugin_at(&place).filter(is_the_same) else {
                return Err(Failure::new(format!("{} holds another plugin of that name", place.display()))
                    .hint(format!("run `crush plugin uninstall {}` first", candidate.name)));
            };
            check_unedited(&installed)?;
        }
        Ok(Proposal::new(candidate, folder, None))
    }

    /// The plugins that `crush plugin install` has put in place, and that can therefore be updated.
    pub fn updatable(&self) -> Vec<PluginName> {
        let mut plugins = self.installed();
        plugins.retain(|plugin| plugin.path.join(installed::RECORD_FILE).is_file());
        let name_of =
            |plugin: InstalledPlugin| PluginName { is_in_project: plugin.project_dir.is_some(), name: plugin.name };
        plugins.into_iter().map(name_of).collect()
    }

    /// Fetches and inspects the newest version of a plugin. It is `None` if that is the one that is installed.
    pub async fn propose_update(&self, name: &PluginName, discards_edits: bool) -> Result<Option<Proposal>, Failure> {
        let installed = self.find(name)?;
        if !discards_edits {
            check_unedited(&installed)?;
        }
        // A clone chooses the source in its plugins' records, so that is not even contacted without trust.
        if !store::is_trusted(&installed, &self.launch, &self.dirs)? {
            return Err(Failure::new(format!("the project's plugin {} is not trusted", installed.name))
                .hint("read it and run `crush trust`, or uninstall it and install it again"));
        }
        let mut source = self.source_of(&installed)?;
        if let Ok(named @ Source::Git(_)) = Source::parse(&name.name, &self.dirs)
            && name.name.contains(['@', '#'])
            && named.has_same_origin(&source)
        {
            source = named;
        }

        let mut candidate = self.fetch(&source).await?;
        candidate.name.clone_from(&installed.name);
        let is_current = candidate.record == installed.record()?
            && edits::fingerprints(&candidate.files) == edits::recorded(&installed)?
            && edits::edited_files(&installed)?.is_empty();
        if is_current {
            return Ok(None);
        }
        let folder =
            PluginsFolder { path: installed.path.with_file_name(""), project_dir: installed.project_dir.clone() };
        Ok(Some(Proposal::new(candidate, folder, Some(&installed))))
    }

    /// Carries out a proposal. A project's plugin is trusted by this.
    pub fn install(&self, proposal: &Proposal) -> Result<(), Failure> {
        let Proposal { candidate, folder, replaced } = proposal;
        if folder.project_dir.is_some() {
            store::check_stays_in_project(&folder.path, &self.dirs)?;
        }
        if replaced.is_none() {
            let key = folder.path.join(&candidate.name).to_string_lossy().into_owned();
            PluginState::set_enabled(&self.dirs, key, !candidate.starts_disabled)?;
        }
        let installed = store::put(candidate, folder)?;
        if installed.project_dir.is_some() {
            store::trust(&installed, &self.launch, &self.dirs)?;
        }
        Ok(())
    }

    /// Removes a plugin and its data, and returns where it was.
    pub fn uninstall(&self, name: &PluginName) -> Result<PathBuf, Failure> {
        let installed = self.find(name)?;
        store::remove(&installed, &self.dirs)?;
        PluginState::set_enabled(&self.dirs, installed.key(), true)?;
        Ok(installed.path)
    }

    /// Turns a plugin on or off. For one of Claude Code's, that holds only in Crush.
    pub fn set_enabled(&self, name: &PluginName, is_enabled: bool) -> Result<(), Failure> {
        let key = match self.find(name) {
            Ok(installed) => installed.key(),
            Err(failure) => self.claude_code_id(&name.name).ok_or(failure)?,
        };
        PluginState::set_enabled(&self.dirs, key, is_enabled)
    }

    /// Takes a plugin's files, as they are now, for the installed version, which an update may replace.
    pub fn accept_edits(&self, name: &PluginName) -> Result<(), Failure> {
        let installed = self.find(name)?;
        self.source_of(&installed)?;
        if installed.project_dir.is_some() {
            store::check_stays_in_project(&installed.path.join(edits::FINGERPRINTS_FILE), &self.dirs)?;
        }
        edits::accept(&installed)
    }

    /// The source of each marketplace, by name.
    pub fn marketplaces(&self) -> Result<BTreeMap<String, String>, Failure> {
        Ok(PluginState::read(&self.dirs)?.marketplaces)
    }

    /// Adds a marketplace, and returns its name and how many plugins it lists.
    pub async fn add_marketplace(&self, source: &str) -> Result<(String, usize), Failure> {
        let source = Source::parse(source, &self.dirs)?;
        let marketplace = Marketplace::open(&source, &*self.repositories).await?;
        let name = marketplace.name.clone();
        if let Some(known) = self.marketplaces()?.get(&name)
            && !Source::parse(known, &self.dirs).is_ok_and(|known| known.has_same_origin(&source))
        {
            return Err(Failure::new(format!("there is a marketplace called {name} already, from {known}"))
                .hint(format!("run `crush plugin marketplace remove {name}` first")));
        }
        PluginState::update(&self.dirs, |state| {
            state.marketplaces.insert(name.clone(), source.to_string());
        })?;
        Ok((name, marketplace.entries().count()))
    }

    /// Forgets a marketplace. The plugins that came from it stay.
    pub fn remove_marketplace(&self, name: &str) -> Result<(), Failure> {
        self.marketplace_source(name)?;
        PluginState::update(&self.dirs, |state| {
            state.marketplaces.remove(name);
        })
    }

    fn marketplace_source(&self, name: &str) -> Result<String, Failure> {
        self.marketplaces()?.remove(name).ok_or_else(|| {
            Failure::new(format!("there is no marketplace {}", text::one_line(name, 80)))
                .hint("`crush plugin marketplace list` shows them, and `crush plugin marketplace add SOURCE` adds one")
        })
    }

    async fn fetch(&self, source: &Source) -> Result<Candidate, Failure> {
        let repositories = &*self.repositories;
        let location = if let Source::Listed { name, marketplace } = source {
            let marketplace = Source::parse(&self.marketplace_source(marketplace)?, &self.dirs)?;
            Marketplace::open(&marketplace, repositories).await?.locate(name, repositories).await?
        } else {
            PluginLocation { origin: Origin::open(source, repositories).await?, folder: PathBuf::new(), entry: None }
        };
        Candidate::fetch(source, location, &self.launch, &self.dirs).await
    }

    /// The user's `plugins` folder, or the one in the project's nearest `.crush`.
    fn target_folder(&self, is_for_project: bool) -> Result<PluginsFolder, Failure> {
        let parent = if is_for_project { self.dirs.default_data_dir() } else { self.dirs.config.clone() };
        let found = installed::folders(&self.dirs).into_iter().find(|folder| folder.path == parent.join("plugins"));
        found.ok_or_else(|| Failure::new("the project has no place for plugins").hint("leave out --project"))
    }

    fn installed(&self) -> Vec<InstalledPlugin> {
        installed::folders(&self.dirs).iter().flat_map(PluginsFolder::plugins).collect()
    }

    fn find(&self, wanted: &PluginName) -> Result<InstalledPlugin, Failure> {
        let mut plugins = self.installed();
        plugins.retain(|plugin| !wanted.is_in_project || plugin.project_dir.is_some());
        let source = Source::parse(&wanted.name, &self.dirs).ok();
        let comes_from_source = |plugin: &&InstalledPlugin| {
            let Some(source) = &source else { return false };
            let is_from_crush_1 = matches!(source, Source::Git(_)) && plugin.name == source.scripts_name();
            is_from_crush_1 || self.source_of(plugin).is_ok_and(|own| own.has_same_origin(source))
        };
        let by_name = plugins.iter().find(|plugin| plugin.name == wanted.name);
        if let Some(plugin) = by_name.or_else(|| plugins.iter().find(comes_from_source)) {
            return Ok(plugin.clone());
        }
        let hint = match text::nearest(&wanted.name, plugins.iter().map(|plugin| plugin.name.as_str())) {
            Some(near) => format!("did you mean {near}?"),
            None => "`crush plugin list` shows the plugins; Claude Code updates and removes its own".to_owned(),
        };
        // A name that is no source may be a URL with a token in it.
        let shown = if source.is_none() && wanted.name.contains(':') { "of that name" } else { &wanted.name };
        Err(Failure::new(format!("Crush has installed no plugin {}", text::one_line(shown, 200))).hint(hint))
    }

    fn source_of(&self, plugin: &InstalledPlugin) -> Result<Source, Failure> {
        let source = plugin.record()?.source;
        if source.is_empty() {
            return Err(Failure::new(format!("the source of the plugin {} is not known", plugin.name))
                .hint("uninstall it, and install it with `crush plugin install`"));
        }
        Source::parse(&source, &self.dirs)
    }

    /// The id of the plugin of Claude Code's that `name` stands for, with or without its marketplace.
    fn claude_code_id(&self, name: &str) -> Option<String> {
        let installs = ClaudeInstalls::read(&ClaudeInstalls::location(&self.launch.env, &self.dirs)?).ok()?;
        installs.ids().find(|id| *id == name || id.split('@').next() == Some(name)).cloned()
    }
}

fn check_unedited(plugin: &InstalledPlugin) -> Result<(), Failure> {
    if !plugin.path.join(installed::RECORD_FILE).is_file() {
        return Ok(());
    }
    let edited = edits::edited_files(plugin)?;
    if edited.is_empty() {
        return Ok(());
    }
    let name = &plugin.name;
    Err(Failure::new(format!("the plugin {name} has local edits, in {}", text::one_line(&edited.join(", "), 200)))
        .hint(format!("`crush plugin update {name} --force` discards them")))
}
