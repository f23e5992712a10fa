//! A server's token as it is saved, in the form that Go Crush reads too.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::json::{items, str_of};
use crush_domain::session::Digest;
use crush_net::Url;
use crush_ports::servers::ServerSetup;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    OAuthTokenResponse, StoredCredentials, WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::server::Server;

/// Go's numbers for where a client's secret is sent.
const IN_BODY: u8 = 1;
const IN_HEADER: u8 = 2;
const METHODS: &str = "token_endpoint_auth_methods_supported";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Grant {
    pub access_token: String,
    pub refresh_token: String,
    pub expires_in: u64,
    pub expires_at: u64,
    pub client: Client,
    pub scopes: Vec<String>,
    /// What the server has since asked for.
    pub wanted_scopes: Vec<String>,
    /// A digest of the address that it is for, so that another server of the same name never gets it.
    pub client_kind: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Client {
    pub client_id: String,
    pub client_secret: String,
    auth_url: String,
    token_url: String,
    auth_style: u8,
}

impl Client {
    pub(super) fn new(metadata: &AuthorizationMetadata) -> Self {
        let takes =
            |method: &str| metadata.additional_fields.get(METHODS).is_some_and(|all| items(all).any(|it| it == method));
        let auth_style = if takes("client_secret_post") && !takes("client_secret_basic") { IN_BODY } else { IN_HEADER };
        let (auth_url, token_url) = (metadata.authorization_endpoint.clone(), metadata.token_endpoint.clone());
        Self { auth_url, token_url, auth_style, ..Self::default() }
    }
}

fn client_kind(url: &Url) -> String {
    format!("{:016x}", Digest::of(format!("{}{}", url.origin().ascii_serialization(), url.path()).as_bytes()).0)
}

impl Grant {
    pub(super) fn new(client: Client, url: &Url) -> Self {
        Self { client, client_kind: client_kind(url), ..Self::default() }
    }

    fn saved(setup: &dyn ServerSetup, server: &str) -> Option<Self> {
        serde_json::from_value(setup.grant(server)?).ok()
    }

    pub(super) fn read(server: &Server, url: &Url) -> Option<Self> {
        Self::saved(&*server.deps.setup, &server.name)
            .filter(|it| it.client_kind.is_empty() || it.client_kind == client_kind(url))
    }

    pub(super) fn with(self, token: &OAuthTokenResponse) -> Self {
        let token = json!(token);
        let expires_in = token["expires_in"].as_u64().unwrap_or(0);
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        Self {
            access_token: str_of(&token["access_token"]).into(),
            refresh_token: str_of(&token["refresh_token"]).into(),
            expires_in,
            expires_at: if expires_in > 0 { now.saturating_add(expires_in) } else { 0 },
            scopes: token["scope"]
                .as_str()
                .map_or(self.scopes, |it| it.split_whitespace().map(str::to_owned).collect()),
            ..self
        }
    }

    pub(super) async fn keep(&self, server: &Server) -> Result<(), String> {
        server.deps.setup.keep_grant(&server.name, Some(json!(self))).await.map_err(|failure| failure.message)
    }

    fn credentials(self) -> Option<StoredCredentials> {
        let token = json!({
            "access_token": self.access_token,
            "token_type": "bearer",
            "refresh_token": Some(self.refresh_token).filter(|it| !it.is_empty()),
            "expires_in": (self.expires_at > 0).then_some(self.expires_in),
        });
        let (token, received_at) =
            (serde_json::from_value(token).ok()?, self.expires_at.saturating_sub(self.expires_in));
        let stored = StoredCredentials::new(self.client.client_id, Some(token), self.scopes, Some(received_at));
        Some(stored.with_issuer(Some(self.client.token_url)))
    }
}

/// Whether it has no token, or has asked for more than its token allows.
pub(crate) fn is_incomplete(server: &Server) -> bool {
    server.takes_oauth()
        && Grant::saved(&*server.deps.setup, &server.name).is_none_or(|it| !it.wanted_scopes.is_empty())
}

/// The next sign-in asks for them, in whichever process it happens.
pub(crate) async fn remember_wanted_scopes(server: &Server, challenge: &str) {
    let scope =
        Url::parse("http://localhost").ok().and_then(|base| WWWAuthenticateParams::parse(challenge, &base).scope);
    let _held = server.deps.setup.hold_grant(&server.name).await;
    if let Some((scope, grant)) = scope.zip(Grant::saved(&*server.deps.setup, &server.name)) {
        let wanted_scopes = scope.split_whitespace().map(str::to_owned).collect();
        let _ = Grant { wanted_scopes, ..grant }.keep(server).await.inspect_err(|error| tracing::warn!(error));
    }
}

/// Has `manager` use and renew the saved token, with no discovery. Says whether there is one.
pub(crate) fn resume(server: &Server, url: &Url, manager: &mut AuthorizationManager) -> Result<bool, String> {
    let Some(Grant { client, .. }) = Grant::read(server, url) else { return Ok(false) };
    manager.set_credential_store(Store { setup: server.deps.setup.clone(), server: server.name.clone() });
    let mut metadata = AuthorizationMetadata::default();
    // A token without its client cannot be renewed, and these two are then never used.
    let or_own = |saved: String| if saved.is_empty() { url.to_string() } else { saved };
    (metadata.authorization_endpoint, metadata.token_endpoint) = (or_own(client.auth_url), or_own(client.token_url));
    if client.auth_style == IN_BODY {
        metadata.additional_fields.insert(METHODS.into(), json!(["client_secret_post"]));
    }
    manager.set_metadata(metadata);
    let mut config = OAuthClientConfig::new(client.client_id, "http://localhost/callback");
    config.client_secret = Some(client.client_secret).filter(|secret| !secret.is_empty());
    manager.configure_client(config).map(|()| true).map_err(|error| error.to_string())
}

struct Store {
    setup: Arc<dyn ServerSetup>,
    server: String,
}

impl Store {
    async fn keep(&self, grant: Option<Grant>) -> Result<(), AuthError> {
        let kept = self.setup.keep_grant(&self.server, grant.map(|grant| json!(grant))).await;
        kept.map_err(|failure| AuthError::CredentialStoreError(failure.message))
    }
}

#[async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(Grant::saved(&*self.setup, &self.server).and_then(Grant::credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let renewed = Grant::saved(&*self.setup, &self.server).zip(credentials.token_response);
        self.keep(renewed.map(|(grant, token)| grant.with(&token))).await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.keep(None).await
    }

    async fn on_refresh_token_rejected(&self, _: &StoredCredentials) -> Result<(), AuthError> {
        self.keep(None).await
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let held = self.setup.hold_grant(&self.server).await;
        held.map(|held| Some(CredentialRefreshGuard::new(held)))
            .map_err(|it| AuthError::CredentialStoreError(it.message))
    }
}
