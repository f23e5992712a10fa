//! Handles the requests that only the REST API makes. Most are a closer look at something that a port holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::command::Argument;
use crush_domain::extension::skill::Skill;
use crush_domain::failure::{Failure, Kind};
use crush_domain::session::message::{Attachment, Message};
use crush_domain::session::{SessionId, Timestamp};
use crush_domain::tool::code::Diagnostic;
use crush_ports::clock::Clock;
use crush_ports::code::CodeIntel;
use crush_ports::config::{CredentialStore, Edit, Scope, SettingsStore};
use crush_ports::mcp::{McpPrompt, McpResource, McpServers};
use crush_ports::protocol::SkillView;
use crush_ports::rest_api::{RestApi, SessionRevision, SkillList};
use crush_ports::store::{FileVersion, SessionStore};
use serde_json::Value;

use crate::attachments::{self, Attachments};
use crate::config_changes::ConfigChanges;
use crate::custom_commands::CustomCommands;
use crate::services::Services;
use crate::session::registry::SessionRegistry;
use crate::status::WorkspaceStatus;

pub(crate) struct RestHandler {
    settings: Arc<dyn SettingsStore>,
    credentials: Arc<dyn CredentialStore>,
    store: Arc<dyn SessionStore>,
    mcp: Arc<dyn McpServers>,
    code: Arc<dyn CodeIntel>,
    clock: Arc<dyn Clock>,
    status: Arc<WorkspaceStatus>,
    config: Arc<ConfigChanges>,
    sessions: Arc<SessionRegistry>,
    attachments: Arc<Attachments>,
    commands: Arc<CustomCommands>,
}

impl RestHandler {
    pub(crate) fn new(
        services: &Services,
        status: Arc<WorkspaceStatus>,
        config: Arc<ConfigChanges>,
        sessions: Arc<SessionRegistry>,
        attachments: Arc<Attachments>,
        commands: Arc<CustomCommands>,
    ) -> Self {
        Self {
            settings: services.settings.clone(),
            credentials: services.credentials.clone(),
            store: services.store.clone(),
            mcp: services.mcp.clone(),
            code: services.code.clone(),
            clock: services.clock.clone(),
            status,
            config,
            sessions,
            attachments,
            commands,
        }
    }
}

#[async_trait]
impl RestApi for RestHandler {
    async fn revise_session(&self, session: &SessionId, revision: SessionRevision) -> Result<(), Failure> {
        self.sessions.revise(session, revision).await
    }

    async fn mark_read(&self, session: &SessionId, path: &Path) -> Result<(), Failure> {
        let change = self.attachments.read_change(path, self.clock.now()).await?;
        self.sessions.commit(session, vec![change]).await
    }

    async fn user_messages(&self, count: usize) -> Result<Vec<(SessionId, Arc<Message>)>, Failure> {
        self.store.recent_prompts(count).await
    }

    async fn file_versions(&self, session: &SessionId, path: Option<&Path>) -> Result<Vec<FileVersion>, Failure> {
        self.store.file_versions(session, path).await
    }

    async fn reads(&self, session: &SessionId) -> Result<Vec<(PathBuf, Timestamp)>, Failure> {
        self.store.reads(session).await
    }

    fn config(&self) -> Value {
        self.settings.document()
    }

    async fn edit_config(&self, scope: Scope, edit: Edit) -> Result<(), Failure> {
        self.config.edit(scope, edit).await
    }

    async fn reload_config(&self) -> Result<(), Failure> {
        self.config.reload().await
    }

    async fn renew_key(&self, provider: &str) -> Result<(), Failure> {
        self.credentials.endpoint(provider, true).await?;
        Ok(())
    }

    fn skills(&self) -> SkillList {
        let settings = self.settings.settings();
        SkillList {
            enabled: settings.skills.enabled().map(skill_view).collect(),
            invalid: settings.invalid_skills.clone(),
        }
    }

    fn skill_text(&self, location: &str) -> Result<String, Failure> {
        let settings = self.settings.settings();
        let skill = settings.skills.enabled().find(|skill| skill.location == location);
        self.commands.skill_text(skill.ok_or_else(|| not_found("skill", location))?)
    }

    fn start_language_servers(&self, path: &Path) -> Result<(), Failure> {
        self.code.open(&attachments::locate(&self.settings.settings(), path)?);
        Ok(())
    }

    async fn stop_language_servers(&self) {
        self.code.shut_down().await;
        self.status.announce();
    }

    fn diagnostics(&self, server: &str) -> Result<Vec<Diagnostic>, Failure> {
        if self.code.servers().iter().all(|known| known.name != server) {
            return Err(not_found("language server", server));
        }
        let mut diagnostics = self.code.diagnostics();
        diagnostics.retain(|diagnostic| is_from_server(diagnostic, server));
        Ok(diagnostics)
    }

    fn refresh_mcp(&self, server: &str) -> Result<(), Failure> {
        self.mcp.refresh(server)
    }

    fn mcp_prompts(&self) -> Vec<McpPrompt> {
        self.mcp.offer().prompts.clone()
    }

    async fn mcp_prompt(&self, server: &str, name: &str, values: BTreeMap<String, String>) -> Result<String, Failure> {
        self.mcp.ready().await;
        let offer = self.mcp.offer();
        let prompt = offer.prompts.iter().find(|prompt| prompt.server == server && prompt.name == name);
        let prompt = prompt.ok_or_else(|| not_found("prompt", name))?;
        let arguments: Vec<_> =
            values.into_iter().map(|(name, value)| Argument { name, value: Some(value), is_optional: false }).collect();
        self.mcp.prompt(prompt, &arguments).await
    }

    async fn mcp_resource(&self, server: String, uri: String) -> Result<Vec<Attachment>, Failure> {
        self.mcp.ready().await;
        self.mcp.resource(&McpResource { server, name: uri.clone(), uri }).await
    }
}

fn skill_view(skill: &Skill) -> SkillView {
    SkillView {
        name: skill.name.clone(),
        description: skill.description.clone(),
        location: skill.location.clone(),
        source: skill.origin.source,
        is_user_invocable: skill.user_invocable,
    }
}

/// A diagnostic's source is the server's name, which a space and the name of one of its checks may follow.
fn is_from_server(diagnostic: &Diagnostic, server: &str) -> bool {
    diagnostic.source.strip_prefix(server).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn not_found(what: &str, name: &str) -> Failure {
    Failure::new(format!("there is no {what} {name:?}")).of(Kind::NotFound)
}
