//! One server's settings: expanding them, and keeping the secrets that they hold out of messages.

use std::sync::Arc;

use crush_domain::secret::{self, Secret};
use crush_domain::text;
use crush_domain::tool::integration::{McpServer, Remote, Transport};
use crush_ports::servers::ServerSetup;
use parking_lot::Mutex;

use crate::error::McpError;

const MAX_MESSAGE_CHARS: usize = 800;

/// A server as the user configured it.
pub(crate) struct ServerConfig {
    pub name: String,
    pub settings: McpServer,
    /// The workspace's configuration, which expands templates and stores OAuth tokens.
    pub setup: Arc<dyn ServerSetup>,
    /// The secrets that the settings have expanded to so far.
    secrets: Mutex<Vec<Secret>>,
}

impl ServerConfig {
    pub(crate) fn new(name: &str, settings: McpServer, setup: Arc<dyn ServerSetup>) -> Self {
        Self { name: name.into(), settings, setup, secrets: Mutex::default() }
    }

    /// Returns the settings of a server that is reached over HTTP.
    pub(crate) fn remote(&self) -> Option<&Remote> {
        match &self.settings.transport {
            Transport::Http(remote) | Transport::Sse(remote) => Some(remote),
            Transport::Stdio(_) => None,
        }
    }

    pub(crate) fn uses_oauth(&self) -> bool {
        self.remote().is_some_and(|remote| remote.oauth.is_some())
    }

    /// Whether `enabled_tools` and `disabled_tools` let the tool be offered.
    pub(crate) fn allows_tool(&self, name: &str) -> bool {
        let is_in = |list: &[String]| list.iter().any(|listed| listed == name);
        let McpServer { enabled_tools, disabled_tools, .. } = &self.settings;
        (enabled_tools.is_empty() || is_in(enabled_tools)) && !is_in(disabled_tools)
    }

    /// Expands the variables and commands in this server's setting `key`, and remembers the value if it may be secret.
    pub(crate) async fn expand(&self, key: &str, template: &str) -> Result<String, McpError> {
        let setting = format!("mcp.{}.{key}", self.name);
        let value =
            self.setup.expand(&setting, template).await.map_err(|failure| McpError::Permanent(failure.message))?;
        // Whatever a variable or a command gives may be a secret, unless it names the program.
        let was_expanded = value != template && key != "command";
        if key.starts_with("headers.") || secret::is_secret_name(key) || was_expanded {
            self.add_secret(Secret::new(value.trim()));
        }
        Ok(value)
    }

    pub(crate) fn add_secret(&self, secret: Secret) {
        let mut secrets = self.secrets.lock();
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }

    /// Masks the secrets that the server was given, in text that comes from it or is about it.
    pub(crate) fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in self.secrets.lock().iter() {
            text = secret.redact(&text);
        }
        secret::scrub(&text, &self.setup.settings().own_env())
    }

    /// Masks the secrets in an error's text, and shortens it to one line.
    pub(crate) fn redact_to_line(&self, text: &str) -> String {
        text::one_line(&self.redact(text), MAX_MESSAGE_CHARS)
    }
}
