//! The state that all sessions share: the engine's latest snapshot of the workspace, and what follows from it.

use std::mem;
use std::path::PathBuf;

use crush_domain::permission::Mode;
use crush_domain::settings::preferences::Preferences;
use crush_domain::tool::integration::DOCKER;
use crush_ports::protocol::{ModelView, ServerView, WorkspaceView};

use crate::keys::Keymap;
use crate::widgets::text::BaseDirs;

/// The workspace as the interface last heard of it. It has default values until the first snapshot arrives.
pub(crate) struct WorkspaceState {
    view: Option<WorkspaceView>,
    preferences: Preferences,
    keys: Keymap,
    base_dirs: BaseDirs,
    /// The workspace's own warnings, followed by the mistakes in the user's theme and keys.
    warnings: Vec<String>,
    /// The warnings that no screen has shown yet.
    unseen_warnings: Vec<String>,
}

impl WorkspaceState {
    pub(crate) fn new(home: Option<PathBuf>) -> Self {
        Self {
            view: None,
            preferences: Preferences::default(),
            keys: Keymap::default(),
            base_dirs: BaseDirs { cwd: None, home },
            warnings: Vec::new(),
            unseen_warnings: Vec::new(),
        }
    }

    /// Takes a new snapshot. `theme_warnings` says what is wrong with the theme that its preferences name.
    pub(crate) fn update(&mut self, view: WorkspaceView, theme_warnings: Vec<String>) {
        self.base_dirs.cwd = Some(view.cwd.clone());
        self.preferences = view.preferences.clone();

        let mut warnings = view.warnings.clone();
        warnings.extend(view.server_warnings("type /mcp"));
        warnings.extend(theme_warnings);
        self.keys = Keymap::new(&self.preferences.keys, &mut warnings);
        for warning in &warnings {
            if !self.warnings.contains(warning) {
                self.unseen_warnings.push(warning.clone());
            }
        }
        self.warnings = warnings;
        self.view = Some(view);
    }

    /// Returns a copy for another session to show until its own first snapshot arrives. The warnings are not repeated.
    pub(crate) fn copy_for_another(&self) -> Self {
        Self {
            view: self.view.clone().map(|view| WorkspaceView { untrusted: None, ..view }),
            preferences: self.preferences.clone(),
            keys: self.keys.clone(),
            base_dirs: self.base_dirs.clone(),
            warnings: self.warnings.clone(),
            unseen_warnings: Vec::new(),
        }
    }

    /// Applies a chosen theme before the engine has saved it, so that the old one does not flash back in between.
    pub(crate) fn set_theme(&mut self, name: String) {
        self.preferences.theme = name;
    }

    /// Returns the warnings that have not been shown yet, and counts them as shown.
    pub(crate) fn take_unseen_warnings(&mut self) -> Vec<String> {
        mem::take(&mut self.unseen_warnings)
    }

    pub(crate) fn view(&self) -> Option<&WorkspaceView> {
        self.view.as_ref()
    }

    pub(crate) fn preferences(&self) -> &Preferences {
        &self.preferences
    }

    pub(crate) fn keys(&self) -> &Keymap {
        &self.keys
    }

    pub(crate) fn base_dirs(&self) -> &BaseDirs {
        &self.base_dirs
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn mode(&self) -> Mode {
        self.view().map(|view| view.mode).unwrap_or_default()
    }

    /// Returns the model of a session that has not chosen its own.
    pub(crate) fn default_model(&self) -> Option<&ModelView> {
        self.view()?.model.as_ref().ok()
    }

    pub(crate) fn mcp_servers(&self) -> &[ServerView] {
        self.view().map_or(&[], |view| &view.mcp_servers)
    }

    pub(crate) fn has_docker_mcp(&self) -> bool {
        self.mcp_servers().iter().any(|server| server.name == DOCKER)
    }
}
