//! Implements [`ServerSetup`]: what the MCP and language server adapters get of the configuration.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::secret;
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;
use crush_ports::servers::ServerSetup;
use serde_json::Value;

use crate::current::CurrentConfig;
use crate::known_secrets::KnownSecrets;
use crate::mask;
use crate::state::StateFile;
use crate::tokens::TokenLocks;
use crate::trust::FileKind;

/// Expands the servers' settings and stores their OAuth tokens.
pub struct ConfiguredServers {
    config: Arc<CurrentConfig>,
    state: StateFile,
    locks: TokenLocks,
    secrets: Arc<KnownSecrets>,
}

impl ConfiguredServers {
    pub(crate) fn new(config: Arc<CurrentConfig>, secrets: Arc<KnownSecrets>) -> Self {
        Self { state: StateFile::new(config.dirs()), locks: TokenLocks::new(config.dirs()), config, secrets }
    }
}

#[async_trait]
impl ServerSetup for ConfiguredServers {
    fn settings(&self) -> Arc<Settings> {
        self.config.settings()
    }

    async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure> {
        let value = self.config.expand(setting, template).await?;
        let last_key = setting.rsplit('.').next().unwrap_or_default();
        if secret::is_secret_name(last_key) {
            self.secrets.add(&value);
        }
        if setting.ends_with(".command") && value.starts_with("~/") {
            return Ok(self.config.dirs().locate(&value).to_string_lossy().into_owned());
        }
        Ok(value)
    }

    fn trusts_found_servers(&self) -> bool {
        let path = self.config.dirs().root().to_owned();
        let shown = UntrustedFile { path, reason: UntrustedFile::CODE.into(), content: String::new() };
        self.config.trust_filter().admit(shown, FileKind::Code, "language servers".into())
    }

    fn grant(&self, server: &str) -> Option<Value> {
        self.state.grant(server)
    }

    async fn save_grant(&self, server: &str, grant: Option<Value>) -> Result<(), Failure> {
        if let Some(grant) = &grant {
            for token in mask::secrets("", grant) {
                self.secrets.add(token.expose());
            }
        }
        let server = server.to_owned();
        self.state.write(move |state| state.save_grant(&server, grant)).await
    }

    async fn lock_grant(&self, server: &str) -> Result<Box<dyn Send>, Failure> {
        let name = format!("mcp-{}", server.replace('/', "_"));
        Ok(Box::new(self.locks.lock(&name).await?))
    }
}
