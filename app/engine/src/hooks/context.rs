//! What the hooks of one event may need from the session and the client behind it.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::hook::{HookOrigin, PromptHook, Transcript};
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_domain::session::message::Message;
use crush_domain::settings::Settings;
use crush_domain::tool::masking::Masker;
use crush_ports::config::CredentialStore;

/// Puts the question of a `prompt` hook to a model.
#[async_trait]
pub(crate) trait HookModel: Send + Sync {
    /// Returns the model's answer about the JSON `event`. It is also shown the end of the `conversation`, if there is
    /// one.
    async fn ask(&self, hook: &PromptHook, event: &str, conversation: Option<Transcript>) -> Result<String, Failure>;
}

pub(crate) struct HookContext<'a> {
    pub settings: Arc<Settings>,
    pub origin: HookOrigin<'a>,
    /// The messages of the session that the user sees.
    pub messages: Arc<Vec<Arc<Message>>>,
    /// The messages of the sub-agent, if the event happens in one.
    pub subagent_messages: Arc<Vec<Arc<Message>>>,
    /// The credentials that only the client or the session knows.
    pub credentials: Vec<Secret>,
    pub model: Option<&'a dyn HookModel>,
    /// Shows the user what a slow hook is doing.
    pub show_status: Option<&'a (dyn Fn(String) + Sync)>,
}

impl<'a> HookContext<'a> {
    /// The context of an event in a session that has no messages yet.
    pub(crate) fn new(settings: Arc<Settings>, origin: HookOrigin<'a>) -> Self {
        Self {
            settings,
            origin,
            messages: Arc::default(),
            subagent_messages: Arc::default(),
            credentials: Vec::new(),
            model: None,
            show_status: None,
        }
    }

    pub(super) fn masker(&self, store: &dyn CredentialStore) -> Masker {
        let mut credentials = store.credentials();
        credentials.extend_from_slice(&self.credentials);
        Masker::new(&credentials, self.origin.session)
    }

    /// The conversation that the user sees.
    pub(super) fn transcript(&self, masker: &Arc<Masker>) -> Transcript {
        Transcript {
            session: self.origin.session.clone(),
            is_of_subagent: false,
            messages: self.messages.clone(),
            cwd: self.settings.cwd.clone(),
            mcp_servers: self.settings.integrations.mcp.keys().cloned().collect(),
            masker: masker.clone(),
        }
    }

    /// The conversation of the agent in whose work the event happens, which may be a sub-agent.
    pub(super) fn own_transcript(&self, masker: &Arc<Masker>) -> Transcript {
        let mut transcript = self.transcript(masker);
        if let Some(subagent) = self.origin.subagent {
            transcript.session = subagent.session.clone();
            transcript.is_of_subagent = true;
            transcript.messages = self.subagent_messages.clone();
        }
        transcript
    }
}
