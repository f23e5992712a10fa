//! The part of the settings that decides what a tool call may do.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};

use super::rules::Rules;
use crate::tool::integration::McpServer;

/// The names of Crush's own config files.
pub(super) const CONFIG_FILES: [&str; 4] = ["crush.json", ".crush.json", "crushrc", ".crushrc"];

/// The files and folders that need special care in this workspace, beyond those that are known by their names.
#[derive(Debug, Clone, Default)]
pub struct ProtectedPaths {
    /// Files and folders that configure Crush or keep its keys.
    pub own: Vec<PathBuf>,
    /// Files and folders that hold secrets.
    pub secret: Vec<PathBuf>,
    /// The config files that the settings were read from, lowest priority first.
    pub config_files: Vec<PathBuf>,
    /// The folder that keeps this project's long output, with links resolved. It may be read without asking.
    pub saved_output: Option<PathBuf>,
}

/// Files outside the workspace that may be read without asking.
pub trait ReadablePaths: Debug + Sync {
    /// Whether `path`, whose links are already resolved, is one of these files.
    fn holds(&self, path: &Path) -> bool;
}

/// A borrowed view of the settings that permission verdicts depend on.
#[derive(Debug, Clone, Copy)]
pub struct PermissionSettings<'a> {
    pub cwd: &'a Path,
    pub git_root: Option<&'a Path>,
    pub rules: &'a Rules,
    pub paths: &'a ProtectedPaths,
    /// The servers' names show where the server's part of an MCP tool's name ends.
    pub mcp_servers: &'a BTreeMap<String, McpServer>,
    /// The files of the enabled skills.
    pub skills: &'a dyn ReadablePaths,
}
