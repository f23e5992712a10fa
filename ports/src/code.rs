//! A workspace's language servers.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::tool::code::{Diagnostic, Location, Symbol};

use crate::servers::{ServerView, Watcher};
use crate::store::FileChange;
use crate::tool::ToolError;

/// A server starts when a file of its language is first named, and sees files as they are on disk.
#[async_trait]
pub trait CodeIntel: Send + Sync {
    fn watch(&self, watcher: Watcher);

    /// Whether any server is configured, or found for this project.
    fn is_available(&self) -> bool;

    fn servers(&self) -> Vec<ServerView>;

    /// Whether a server would take this file.
    fn serves(&self, path: &Path) -> bool;

    /// Shows servers a file that may soon be edited, and does not wait.
    fn open(&self, path: &Path);

    /// Waits until servers have judged these files, or else all that they have been shown.
    async fn check(&self, paths: &[PathBuf]);

    /// All that servers have last said.
    fn diagnostics(&self) -> Vec<Diagnostic>;

    /// With the name of what is there, where the server tells.
    async fn related(&self, at: &Location, relation: Relation) -> Result<Vec<(Location, String)>, ToolError>;

    /// In the order of the file, each before those within it.
    async fn symbols(&self, path: &Path) -> Result<Vec<Symbol>, ToolError>;

    /// What a rename would change. Nothing is written.
    async fn rename(&self, at: &Location, new_name: &str) -> Result<Vec<FileChange>, ToolError>;

    /// Restarts one server, or all that have been started. Returns their names.
    async fn restart(&self, name: Option<String>) -> Result<Vec<String>, ToolError>;

    async fn shut_down(&self);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Definition,
    References,
    Callers,
    Callees,
}
