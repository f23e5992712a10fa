//! Finds the plugins in the user's `plugins` folder and in the project's `.crush/plugins`.
//!
//! Each entry of such a folder is one plugin: a script, a folder of scripts or a package. `crush plugin install` adds
//! a record to the plugin's folder. It puts a package one level further down, because Crush 1.0 would take any `*.sh`
//! at the package's top for a plugin and run it.

use std::path::{Path, PathBuf};

use crush_domain::failure::Failure;
use crush_domain::worktree::in_main_checkout;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Package, has_components, has_manifest, names};
use crate::dirs::{Dirs, real_path};
use crate::file;
use crate::json::Object;

pub(crate) const IN_PROJECT: &str = ".crush/plugins";
pub(crate) const RECORD_FILE: &str = ".install.json";
pub(crate) const PACKAGE_FOLDER: &str = "package";

/// A folder that holds plugins.
#[derive(Debug, Clone)]
pub(crate) struct PluginsFolder {
    pub path: PathBuf,
    /// The folder that a project's plugins belong to. It is `None` for the user's own, which need no trust.
    pub project_dir: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub(crate) struct InstalledPlugin {
    pub name: String,
    /// The plugin's entry in its `plugins` folder.
    pub path: PathBuf,
    pub project_dir: Option<PathBuf>,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    /// The paths of the scripts, in the order in which they run.
    Scripts(Vec<PathBuf>),
    /// The package's folder.
    Package(PathBuf),
}

/// Where an installed plugin came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct InstallRecord {
    /// The source, in a form that `crush plugin install` takes. It is empty for a plugin that was put there otherwise.
    pub source: String,
    pub commit: Option<String>,
    /// The plugin's entry in its marketplace, which may declare parts of it.
    pub entry: Option<Object>,
}

/// The user's folder, and then the project's from its root down. A worktree uses those of the main checkout.
pub(crate) fn folders(dirs: &Dirs) -> Vec<PluginsFolder> {
    let mut folders = vec![PluginsFolder { path: dirs.config.join("plugins"), project_dir: None }];
    for dir in dirs.project_dirs() {
        let path = in_main_checkout(dir).join(IN_PROJECT);
        if path != folders[0].path {
            folders.push(PluginsFolder { path, project_dir: Some(dir.to_owned()) });
        }
    }
    folders
}

impl PluginsFolder {
    /// The plugins in this folder, in the order of their names.
    pub(crate) fn plugins(&self) -> Vec<InstalledPlugin> {
        visible_entries(&self.path).iter().filter_map(|path| self.plugin_at(path)).collect()
    }

    pub(crate) fn plugin_at(&self, path: &Path) -> Option<InstalledPlugin> {
        let content = content_of(path)?;
        let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
        let name = name?.to_string_lossy().into_owned();
        Some(InstalledPlugin { name, path: path.to_owned(), project_dir: self.project_dir.clone(), content })
    }
}

fn content_of(path: &Path) -> Option<Content> {
    if is_script(path) {
        return Some(Content::Scripts(vec![path.to_owned()]));
    }
    let package = path.join(PACKAGE_FOLDER);
    if package.is_dir() && path.join(RECORD_FILE).is_file() {
        return Some(Content::Package(package));
    }
    if has_manifest(path) {
        return Some(Content::Package(path.to_owned()));
    }
    let scripts = scripts_in(path);
    if !scripts.is_empty() {
        return Some(Content::Scripts(scripts));
    }
    has_components(path).then(|| Content::Package(path.to_owned()))
}

/// The scripts at the top of a folder, in the order of their names.
pub(crate) fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    visible_entries(folder).into_iter().filter(|path| is_script(path)).collect()
}

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sh")) && path.is_file()
}

fn visible_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = file::list(folder);
    paths.retain(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
    paths.sort();
    paths
}

impl InstalledPlugin {
    /// What stands for this plugin in the user's [choices](super::state::PluginState).
    pub(crate) fn key(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub(crate) fn record(&self) -> Result<InstallRecord, Failure> {
        file::read_json(&self.path.join(RECORD_FILE))
    }

    /// The folder that holds the plugin's own files.
    pub(crate) fn files_folder(&self) -> &Path {
        match &self.content {
            Content::Package(root) => root,
            Content::Scripts(_) => &self.path,
        }
    }

    /// Opens a plugin that is a package.
    pub(crate) fn open(&self) -> Result<Package, Failure> {
        let root = real_path(self.files_folder());
        Package::open(&root, &names::name_from(&self.name), self.record()?.entry.as_ref())
    }

    /// The folder in which the plugin keeps what must outlast an update. A project's plugin does not share it with
    /// another plugin of the same name.
    pub(crate) fn data_dir(&self, dirs: &Dirs) -> PathBuf {
        if self.project_dir.is_none() {
            return data_folders(dirs).join("user").join(&self.name);
        }
        let hash = format!("{:x}", Sha256::digest(self.key()));
        data_folders(dirs).join("projects").join(&hash[..32])
    }
}

/// The folder below which every plugin's data lies.
pub(super) fn data_folders(dirs: &Dirs) -> PathBuf {
    dirs.data.join("crush-rs/plugin-data")
}
