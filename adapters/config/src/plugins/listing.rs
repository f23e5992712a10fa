//! What `crush plugin list` shows of a plugin.

use std::path::PathBuf;

use serde::Serialize;

use crate::sources::plugins::Package;
use crate::sources::plugins::installed::{Content, InstalledPlugin};

#[derive(Debug, Serialize)]
pub struct ListedPlugin {
    pub name: String,
    /// `user`, `project`, or `claude-code` for one that is imported.
    pub scope: &'static str,
    /// `claude-code`, `agent-plugins` or `scripts`. It is `None` if the plugin cannot be read.
    pub format: Option<&'static str>,
    pub version: Option<String>,
    pub source: Option<String>,
    pub commit: Option<String>,
    pub enabled: bool,
    pub trusted: bool,
    /// The folder that holds the plugin's files, or its only script.
    pub path: String,
    /// Why the plugin cannot be read.
    pub error: Option<String>,
}

impl ListedPlugin {
    pub(super) fn of_installed(plugin: &InstalledPlugin, enabled: bool, trusted: bool) -> Self {
        let record = plugin.record().unwrap_or_default();
        let mut listed = Self {
            name: plugin.name.clone(),
            scope: if plugin.project_dir.is_some() { "project" } else { "user" },
            format: None,
            version: None,
            source: Some(record.source).filter(|source| !source.is_empty()),
            commit: record.commit,
            enabled,
            trusted,
            path: plugin.files_folder().display().to_string(),
            error: None,
        };
        if matches!(plugin.content, Content::Scripts(_)) {
            listed.format = Some("scripts");
            return listed;
        }
        match plugin.open() {
            Ok(package) => {
                listed.format = Some(package.format_name());
                listed.version = package.version;
            }
            Err(failure) => listed.error = Some(failure.message),
        }
        listed
    }

    pub(super) fn of_imported(id: String, root: PathBuf, enabled: bool) -> Self {
        let package = Package::open(&root, "plugin", None).ok();
        Self {
            name: id.clone(),
            scope: "claude-code",
            format: Some("claude-code"),
            version: package.and_then(|package| package.version),
            source: Some(id),
            commit: None,
            enabled,
            trusted: true,
            path: root.display().to_string(),
            error: None,
        }
    }
}
