//! The task that reads a workspace's events and hands them to the broadcaster.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::provider::SignInMethod;
use crush_domain::session::SessionId;
use crush_ports::protocol::{self, Account, Connection, ServerView, SessionEvent, SignInStep, WorkspaceView};

use super::broadcaster::Broadcaster;
use crate::payload::event::Change::{Created, Updated};
use crate::payload::event::{AgentEvent, Event, ServerEvent, SkillsEvent};
use crate::payload::session::File;
use crate::payload::skill::skill_states;
use crate::workspace::engine::EngineHandle;

/// The API sends a streaming reply whole each time that it grows. The relay pauses to stay below this rate, so that a
/// long reply cannot crowd out all other work. The engine merges the deltas that arrive meanwhile.
const DRAFT_BYTES_PER_SECOND: f64 = 16e6;
const MAX_PAUSE: Duration = Duration::from_millis(500);

/// Turns the engine's events into the REST API's.
pub(crate) struct EventRelay {
    workspace_id: String,
    engine: Arc<EngineHandle>,
    broadcaster: Arc<Broadcaster>,
    /// The engine sends whole views of the workspace, and the API reports how each differs from the last.
    last_view: Option<WorkspaceView>,
}

impl EventRelay {
    pub(crate) fn new(workspace_id: String, engine: Arc<EngineHandle>, broadcaster: Arc<Broadcaster>) -> Self {
        Self { workspace_id, engine, broadcaster, last_view: None }
    }

    /// Relays the events of `listener` until the workspace has closed.
    pub(crate) async fn run(mut self, listener: Arc<dyn Connection>) {
        loop {
            let events = listener.events().await;
            if events.is_empty() {
                return;
            }
            for event in events {
                if let Err(failure) = self.handle_event(event).await {
                    tracing::warn!(error = %failure.message, "could not describe an event");
                }
            }
            let bytes_sent = self.broadcaster.publish_drafts();
            if bytes_sent > 0 {
                let pause = Duration::from_secs_f64(bytes_sent as f64 / DRAFT_BYTES_PER_SECOND);
                tokio::time::sleep(pause.min(MAX_PAUSE)).await;
            }
        }
    }

    async fn handle_event(&mut self, event: protocol::Event) -> Result<(), Failure> {
        match event {
            protocol::Event::Workspace(view) => {
                if let Some(before) = &self.last_view {
                    self.publish_workspace_changes(before, &view);
                }
                self.last_view = Some(view);
            }
            protocol::Event::SignIn { account, step } => {
                self.broadcaster.record_sign_in(&account, &step);
                if let Account::Provider(provider) = account {
                    self.publish_sign_in(provider, step).await?;
                }
            }
            protocol::Event::Session { session, event: SessionEvent::Edited(path) } => {
                self.publish_file_versions(&session, &path).await?;
            }
            protocol::Event::Session { session, event } => {
                if matches!(event, SessionEvent::TurnEnded { .. }) {
                    self.look_up_title(&session).await;
                }
                self.broadcaster.publish_session_event(session, event);
            }
            _ => {}
        }
        Ok(())
    }

    fn publish_workspace_changes(&self, before: &WorkspaceView, now: &WorkspaceView) {
        let mut events = Vec::new();
        for server in &now.language_servers {
            for kind in server_changes(&before.language_servers, server) {
                events.push(Event::Lsp(Updated(ServerEvent { kind, server: server.into() })));
            }
        }
        for server in &now.mcp_servers {
            for kind in server_changes(&before.mcp_servers, server) {
                events.push(Event::Mcp(Updated(ServerEvent { kind, server: server.into() })));
            }
        }
        if before.skills != now.skills {
            let states = skill_states(self.engine.rest_api().skills());
            events.push(Event::Skills(Updated(SkillsEvent { states })));
        }
        self.broadcaster.publish(events);
        if before.model != now.model || before.small_model != now.small_model || before.preferences != now.preferences {
            self.broadcaster.publish_config_changed(&self.workspace_id);
        }
    }

    /// The API reports each step of a sign-in that runs a command, which it knows as AWS SSO. Of any other sign-in it
    /// reports only the start.
    async fn publish_sign_in(&self, provider_id: String, step: SignInStep) -> Result<(), Failure> {
        let providers = self.engine.usable_providers().await?;
        let provider = providers.iter().find(|provider| provider.id == provider_id);
        let runs_command = provider.is_some_and(|provider| provider.sign_in == Some(SignInMethod::Command));
        let event = if runs_command {
            aws_sso_event(step)
        } else if matches!(step, SignInStep::Started) {
            AgentEvent { kind: "re_authenticate", ..AgentEvent::default() }
        } else {
            return Ok(());
        };
        self.broadcaster.publish(vec![Event::Agent(Created(AgentEvent { provider_id: Some(provider_id), ..event }))]);
        Ok(())
    }

    /// Sends the versions of a file that an edit has just stored.
    async fn publish_file_versions(&self, session: &SessionId, path: &Path) -> Result<(), Failure> {
        if !self.broadcaster.has_subscribers() {
            return Ok(());
        }
        let versions = self.engine.rest_api().file_versions(session, Some(path)).await?;
        // A file's first edit stores two versions, since it also stores the original. A later edit stores one.
        let already_sent = if versions.len() > 2 { versions.len() - 1 } else { 0 };
        let files = versions.into_iter().skip(already_sent).map(|version| File::new(session, version));
        self.broadcaster.publish(files.map(|file| Event::File(Created(file))).collect());
        Ok(())
    }

    /// The end of a turn is reported with the session's title. A turn that did not update its session has not sent it.
    async fn look_up_title(&self, session: &SessionId) {
        if !self.broadcaster.needs_title(session) {
            return;
        }
        if let Ok(view) = self.engine.session(session.clone()).await {
            self.broadcaster.set_title(session, view.session.title);
        }
    }
}

/// The API's name for each way in which a server differs from its entry in `earlier_servers`.
fn server_changes(earlier_servers: &[ServerView], now: &ServerView) -> Vec<&'static str> {
    let before = earlier_servers.iter().find(|server| server.name == now.name).cloned().unwrap_or_default();
    let mut kinds = Vec::new();
    if before.state != now.state {
        kinds.push("state_changed");
    }
    if before.errors != now.errors || before.warnings != now.warnings {
        kinds.push("diagnostics_changed");
    }
    if before.tools != now.tools {
        kinds.push("tools_list_changed");
    }
    if before.prompts != now.prompts {
        kinds.push("prompts_list_changed");
    }
    if before.resources != now.resources {
        kinds.push("resources_list_changed");
    }
    kinds
}

fn aws_sso_event(step: SignInStep) -> AgentEvent {
    let progress = |aws_sso_url| AgentEvent { kind: "aws_sso_auth", aws_sso_url, ..AgentEvent::default() };
    let result = |error| AgentEvent { kind: "aws_sso_auth_result", error, ..AgentEvent::default() };
    match step {
        SignInStep::Started => progress(None),
        SignInStep::Invited(prompt) => progress(Some(prompt.url)),
        SignInStep::Done => result(None),
        SignInStep::Cancelled => result(Some("cancelled".into())),
        SignInStep::Failed(failure) => result(Some(failure.message)),
    }
}
