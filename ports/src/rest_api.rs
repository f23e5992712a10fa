//! The requests that only the REST API makes of a workspace.
//!
//! The server that handles them holds the workspace in its own process. So they are plain calls, and not part of the
//! protocol that front ends use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Message};
use crush_domain::session::{SessionId, Timestamp, Todo};
use crush_domain::tool::code::Diagnostic;
use serde_json::Value;

use crate::config::{Edit, Scope};
use crate::mcp::McpPrompt;
use crate::protocol::SkillView;
use crate::store::FileVersion;

/// What the REST API needs of a workspace, beyond a [`Connection`](crate::protocol::Connection).
#[async_trait]
pub trait RestApi: Send + Sync {
    /// Changes a session's title, cost or to-dos.
    async fn revise_session(&self, session: &SessionId, revision: SessionRevision) -> Result<(), Failure>;

    /// Records that the model has read the file as it is now.
    async fn mark_read(&self, session: &SessionId, path: &Path) -> Result<(), Failure>;

    /// The prompts of every top-level session, newest first.
    async fn user_messages(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure>;

    /// A session's edit history, of one file or of all, oldest first.
    async fn file_versions(&self, session: &SessionId, path: Option<&Path>) -> Result<Vec<FileVersion>, Failure>;

    /// The files that the model has read in a session, each with the time of its last read.
    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure>;

    /// The merged config as `crush.json` spells it, with secrets masked.
    fn config(&self) -> Value;

    /// Changes a file of saved settings, and applies the change at once.
    async fn edit_config(&self, scope: Scope, edit: Edit) -> Result<(), Failure>;

    /// Reads every config file again.
    async fn reload_config(&self) -> Result<(), Failure>;

    /// Runs a provider's key command again, or renews its token.
    async fn renew_key(&self, provider: &str) -> Result<(), Failure>;

    /// The skills that were found, valid or not.
    fn skills(&self) -> SkillList;

    /// The text of a skill's `SKILL.md`.
    fn skill_text(&self, location: &str) -> Result<String, Failure>;

    /// Starts the language servers that handle this file.
    fn start_language_servers(&self, path: &Path) -> Result<(), Failure>;

    /// Stops every language server.
    async fn stop_language_servers(&self);

    /// The errors and warnings that one language server last reported.
    fn diagnostics(&self, server: &str) -> Result<Vec<Diagnostic>, Failure>;

    /// Asks an MCP server again what it offers.
    fn refresh_mcp(&self, server: &str) -> Result<(), Failure>;

    /// The prompts that the MCP servers offer.
    fn mcp_prompts(&self) -> Vec<McpPrompt>;

    /// Fetches the text of an MCP server's prompt, with `values` as its arguments.
    async fn mcp_prompt(&self, server: &str, name: &str, values: BTreeMap<String, String>) -> Result<String, Failure>;

    /// Fetches the content of an MCP server's resource.
    async fn mcp_resource(&self, server: String, uri: String) -> Result<Vec<Attachment>, Failure>;
}

/// The fields of a session to change. Those that are `None` stay as they are.
#[derive(Debug, Clone, Default)]
pub struct SessionRevision {
    pub title: Option<String>,
    pub cost: Option<f64>,
    pub todos: Option<Vec<Todo>>,
}

/// The skills of a workspace.
#[derive(Debug, Clone)]
pub struct SkillList {
    pub enabled: Vec<SkillView>,
    /// The files that are not valid, each with the reason.
    pub invalid: Vec<(PathBuf, String)>,
}
