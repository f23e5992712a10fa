//! What MCP servers and language servers are given of the configuration.

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::secret;
use crush_domain::settings::Settings;
use crush_ports::protocol::UntrustedFile;
use crush_ports::servers::ServerSetup;
use serde_json::Value;

use crate::expand::Expander;
use crate::trust::Kind;
use crate::{Config, mask, providers, state};

#[async_trait]
impl ServerSetup for Config {
    fn in_force(&self) -> std::sync::Arc<Settings> {
        self.current().settings.clone()
    }

    async fn expand(&self, setting: &str, template: &str) -> Result<String, Failure> {
        let settings = self.in_force();
        let expander = Expander { env: &settings.own_env(), cwd: &settings.cwd, shell: &self.launch.shell };
        let value = expander.expand(setting, template).await?;
        if secret::is_secret_name(setting.rsplit('.').next().unwrap_or_default()) {
            self.resolved_secrets.note(&value);
        }
        let is_in_home = setting.ends_with(".command") && value.starts_with("~/");
        Ok(if is_in_home { self.dirs().locate(&value).to_string_lossy().into_owned() } else { value })
    }

    fn trusts_found_servers(&self) -> bool {
        let reason = UntrustedFile::CODE.into();
        let shown = UntrustedFile { path: self.dirs().root().to_owned(), reason, content: String::new() };
        self.current().gate.admit(shown, Kind::Code, "language servers".into())
    }

    fn grant(&self, server: &str) -> Option<Value> {
        state::grant(self.dirs(), server)
    }

    async fn keep_grant(&self, server: &str, grant: Option<Value>) -> Result<(), Failure> {
        for token in grant.iter().flat_map(|grant| mask::secrets("", grant)) {
            self.resolved_secrets.note(token.expose());
        }
        let server = server.to_owned();
        self.write(move |places| state::keep_grant(places, &server, grant)).await
    }

    async fn hold_grant(&self, server: &str) -> Result<Box<dyn Send>, Failure> {
        let name = format!("mcp-{}", server.replace('/', "_"));
        Ok(Box::new(providers::lock_token(self.dirs(), &name).await?))
    }
}
