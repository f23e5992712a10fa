//! The port to a workspace's language servers, which find errors, definitions and references in code.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crush_domain::tool::code::{Diagnostic, FileCheck, Location, Symbol};

use crate::servers::{ServerView, Watcher};
use crate::store::FileChange;
use crate::tool::ToolError;

/// The language servers of one workspace. A server starts when a file of its language is first named, and sees files as
/// they are on disk.
#[async_trait]
pub trait CodeIntel: Send + Sync {
    /// Registers a callback for changes in the state of any server.
    fn watch(&self, watcher: Watcher);

    /// Whether any server is configured, or found for this project.
    fn is_available(&self) -> bool;

    /// The state of each server, for a front end to show.
    fn servers(&self) -> Vec<ServerView>;

    /// Whether any server handles this file.
    fn serves(&self, path: &Path) -> bool;

    /// Opens a file in its servers, because it may soon be edited. This does not wait for them.
    fn open(&self, path: &Path);

    /// Waits until the servers have checked these files. With no paths, it waits for all the files that they have open.
    /// The result says which server has checked which file, and leaves out a file that no server was asked about.
    async fn check(&self, paths: &[PathBuf]) -> Vec<FileCheck>;

    /// The errors and warnings that the servers last reported.
    fn diagnostics(&self) -> Vec<Diagnostic>;

    /// Finds the places that have this relation to the symbol `at` a location. Each comes with the name of what is
    /// there, if the server gives one.
    async fn related(&self, at: &Location, relation: Relation) -> Result<Vec<(Location, String)>, QueryError>;

    /// A file's symbols in the order in which they appear, with each before those nested in it.
    async fn symbols(&self, path: &Path) -> Result<Vec<Symbol>, ToolError>;

    /// Works out what renaming a symbol would change. Nothing is written.
    async fn rename(&self, at: &Location, new_name: &str) -> Result<Vec<FileChange>, ToolError>;

    /// Restarts one server, or all that have been started. Returns their names.
    async fn restart(&self, name: Option<String>) -> Result<Vec<String>, ToolError>;

    /// Stops every server, as the workspace closes.
    async fn shut_down(&self);
}

/// Why no language server answered a question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueryError {
    /// The explanation for the model.
    pub message: String,
    /// Whether a server let the time for an answer pass.
    pub has_timed_out: bool,
}

impl From<String> for QueryError {
    fn from(message: String) -> Self {
        Self { message, has_timed_out: false }
    }
}

impl From<QueryError> for String {
    fn from(error: QueryError) -> Self {
        error.message
    }
}

/// What [`CodeIntel::related`] looks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// The place where the symbol is defined.
    Definition,
    /// The places where the symbol is used.
    References,
    /// The functions that call this function.
    Callers,
    /// The functions that this function calls.
    Callees,
}
