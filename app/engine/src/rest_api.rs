//! The requests that only the REST API makes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::session::message::{Attachment, Message};
use crush_domain::session::{SessionId, Timestamp};
use crush_domain::tool::code::Diagnostic;
use crush_ports::config::{Edit, Scope};
use crush_ports::mcp::McpPrompt;
use crush_ports::rest_api::{RestApi, SessionRevision, SkillList};
use crush_ports::store::FileVersion;
use serde_json::Value;

use crate::workspace::Shared;

pub(crate) struct RestRequests(pub Arc<Shared>);

#[async_trait]
impl RestApi for RestRequests {
    async fn revise_session(&self, session: &SessionId, revision: SessionRevision) -> Result<(), Failure> {
        self.0.revise(session, revision.title, revision.cost, revision.todos).await
    }

    async fn mark_read(&self, session: &SessionId, path: &Path) -> Result<(), Failure> {
        self.0.mark_read(session, path).await
    }

    async fn user_messages(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.0.store.recent_prompts(count).await
    }

    async fn file_versions(&self, session: &SessionId, path: Option<&Path>) -> Result<Vec<FileVersion>, Failure> {
        self.0.store.file_versions(session, path).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        self.0.store.reads(session).await
    }

    fn config(&self) -> Value {
        self.0.settings.document()
    }

    async fn edit_config(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        self.0.settings.edit(scope, edit.clone()).await?;
        self.0.yield_to(&edit);
        self.0.follow_settings();
        Ok(())
    }

    async fn reload_config(&self) -> Result<(), Failure> {
        self.0.settings.reload().await?;
        self.0.follow_settings();
        Ok(())
    }

    async fn renew_key(&self, provider: &str) -> Result<(), Failure> {
        self.0.credentials.endpoint(provider, true).await?;
        Ok(())
    }

    fn skills(&self) -> SkillList {
        self.0.skills()
    }

    fn skill_text(&self, location: &str) -> Result<String, Failure> {
        self.0.skill_at(location)
    }

    fn start_language_servers(&self, path: &Path) -> Result<(), Failure> {
        self.0.code.open(&self.0.locate(path)?);
        Ok(())
    }

    async fn stop_language_servers(&self) {
        self.0.code.shut_down().await;
        self.0.announce();
    }

    fn diagnostics(&self, server: &str) -> Result<Vec<Diagnostic>, Failure> {
        self.0.diagnostics_of(server)
    }

    fn refresh_mcp(&self, server: &str) -> Result<(), Failure> {
        self.0.mcp.refresh(server)
    }

    fn mcp_prompts(&self) -> Vec<McpPrompt> {
        self.0.mcp.offer().prompts.clone()
    }

    async fn mcp_prompt(&self, server: &str, name: &str, values: BTreeMap<String, String>) -> Result<String, Failure> {
        self.0.mcp_prompt(server, name, values).await
    }

    async fn mcp_resource(&self, server: String, uri: String) -> Result<Vec<Attachment>, Failure> {
        Ok(self.0.mcp_resource(server, uri).await?.attachments)
    }
}
