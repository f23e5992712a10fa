//! Finds the plugins that Claude Code has installed, and reads which of them its settings turn on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crush_domain::environment::Environment;
use crush_domain::failure::Failure;
use crush_domain::json::{items, str_of};
use crush_domain::worktree::in_main_checkout;
use serde_json::Value;

use super::{CLAUDE_MANIFEST, field, field_of, installed, names};
use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::json::{self, Object};
use crate::sources::{SourceFile, claude_settings};

/// What Claude Code's settings say about plugins. A plugin's id is `NAME@MARKETPLACE`.
#[derive(Default)]
pub(crate) struct PluginChoices {
    /// Whether each plugin is on, by id.
    pub enabled: BTreeMap<String, bool>,
    /// The values of each plugin's options, by id.
    pub configs: Object,
    /// The source of each marketplace, by name.
    pub marketplaces: Object,
}

impl PluginChoices {
    pub(crate) fn read_enabled(&mut self, plugins: &Object, file: &mut SourceFile) {
        for (id, value) in plugins {
            let is_id = id.split_once('@').is_some_and(|(name, market)| names::is_name(name) && names::is_name(market));
            match value {
                Value::Bool(is_enabled) if is_id => {
                    self.enabled.insert(id.clone(), *is_enabled);
                }
                _ => file.warn(&format!("{id} in enabledPlugins is left out; write \"NAME@MARKETPLACE\": true")),
            }
        }
    }

    /// Adds the choices of a file that outranks the earlier ones.
    pub(crate) fn extend(&mut self, higher: Self) {
        self.enabled.extend(higher.enabled);
        self.configs.extend(higher.configs);
        self.marketplaces.extend(higher.marketplaces);
    }

    pub(crate) fn options_of(&self, id: &str) -> &Value {
        field_of(field(&self.configs, id), "options")
    }

    /// Tells the user how to install a plugin for Crush.
    pub(crate) fn install_advice(&self, id: &str) -> String {
        let market = id.split_once('@').map_or("", |(_, market)| market);
        let source = field_of(field(&self.marketplaces, market), "source");
        let address = ["repo", "url", "path"].iter().find_map(|key| field_of(source, key).as_str());
        // An address with a user or a query may hold a token.
        let address = address.filter(|address| !address.contains(['@', '?']) && !address.contains(char::is_control));
        let quoted = address.and_then(|address| shlex::try_quote(address).ok()).unwrap_or("SOURCE".into());
        format!("run `crush plugin install {id}`, after `crush plugin marketplace add {quoted}` if that is new")
    }
}

/// Claude Code's list of what it has installed.
pub(crate) struct ClaudeInstalls {
    folder: PathBuf,
    plugins: Value,
}

/// One plugin of that list.
pub(crate) struct ClaudeInstall {
    /// The real path of the package.
    pub root: PathBuf,
    /// What the plugin's marketplace declares of it.
    pub entry: Option<Object>,
}

impl ClaudeInstalls {
    pub(crate) fn location(env: &Environment, dirs: &Dirs) -> Option<PathBuf> {
        let moved = env.path("CLAUDE_CODE_PLUGIN_CACHE_DIR");
        let folder = moved.or_else(|| Some(claude_settings::user_folder(env, dirs)?.join("plugins")))?;
        Some(folder.join("installed_plugins.json"))
    }

    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let list: Object = file::read_json(path)?;
        Ok(Self { folder: path.with_file_name(""), plugins: field(&list, "plugins").clone() })
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &String> {
        self.plugins.as_object().into_iter().flat_map(Object::keys)
    }

    /// The copy of a plugin that is installed for this project, or else the one for every project.
    pub(crate) fn find(&self, id: &str, dirs: &Dirs) -> Option<ClaudeInstall> {
        // The list's first version has one copy of each plugin, and its second a list of them.
        let copies = match field_of(&self.plugins, id) {
            Value::Array(copies) => copies.as_slice(),
            copy => std::slice::from_ref(copy),
        };
        let project_of = |copy: &Value| field_of(copy, "projectPath").as_str().map(|path| real_path(Path::new(path)));
        let folders: Vec<_> = dirs.project_dirs().into_iter().map(in_main_checkout).collect();
        let for_project = copies.iter().find(|copy| project_of(copy).is_some_and(|path| folders.contains(&path)));
        let copy = for_project.or_else(|| copies.iter().find(|copy| project_of(copy).is_none()))?;

        let root = real_path(&self.folder.join(field_of(copy, "installPath").as_str()?));
        if !root.is_dir() {
            return None;
        }
        let mut entry = field_of(copy, "entryDeclarations").as_object().cloned();
        if entry.is_none() && !root.join(CLAUDE_MANIFEST).is_file() {
            entry = self.entry_in_marketplace(id);
        }
        Some(ClaudeInstall { root, entry })
    }

    /// Older versions of Claude Code keep a plugin's entry only in their copy of its marketplace.
    fn entry_in_marketplace(&self, id: &str) -> Option<Object> {
        let (name, market) = id.split_once('@')?;
        let known: Object = file::read_json(&self.folder.join("known_marketplaces.json")).ok()?;
        let folder = json::at(&known, &[market, "installLocation"])?.as_str()?;
        let catalog: Object = file::read_json(&Path::new(folder).join(".claude-plugin/marketplace.json")).ok()?;
        items(field(&catalog, "plugins")).find(|entry| str_of(field_of(entry, "name")) == name)?.as_object().cloned()
    }
}

/// The data folder of one of Claude Code's plugins. It is Crush's own, since Claude Code's files are never changed.
pub(crate) fn data_dir(id: &str, dirs: &Dirs) -> PathBuf {
    installed::data_folders(dirs).join("claude-code").join(id)
}
