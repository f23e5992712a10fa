//! A server's OAuth token as it is saved, in the form that Go Crush reads too, and its conversion to and from rmcp's.

use crush_domain::json::{items, str_of};
use crush_domain::session::Digest;
use crush_net::Url;
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig, OAuthTokenResponse, StoredCredentials};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Go's numbers for the two places in which a client's secret can be sent.
const SECRET_IN_BODY: u8 = 1;
const SECRET_IN_HEADER: u8 = 2;
/// The key under which an authorization server lists the places that it accepts.
const AUTH_METHODS: &str = "token_endpoint_auth_methods_supported";

/// A token, with all that is needed to renew it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Grant {
    access_token: String,
    refresh_token: String,
    /// The token's lifetime in seconds, or 0 if that is not known.
    expires_in: u64,
    expires_at: u64,
    pub client: OAuthClient,
    pub scopes: Vec<String>,
    /// The scopes that the server has asked for since the token was granted.
    pub wanted_scopes: Vec<String>,
    /// A digest of the URL that the token is for, so that another server of the same name never gets it.
    #[serde(rename = "client_kind")]
    url_digest: String,
}

impl Grant {
    /// Makes a grant that has no token yet.
    pub(super) fn new(client: OAuthClient, url: &Url, scopes: Vec<String>) -> Self {
        Self { client, scopes, url_digest: url_digest(url), ..Self::default() }
    }

    /// Whether the token may be sent to `url`. One that was saved without a digest may go to any.
    pub(super) fn is_for(&self, url: &Url) -> bool {
        self.url_digest.is_empty() || self.url_digest == url_digest(url)
    }

    /// Takes over a new or renewed token. The scopes stay as they are unless the response names some.
    pub(super) fn set_token(&mut self, token: &OAuthTokenResponse) {
        // The fields are read as JSON, because their accessors belong to a trait of the `oauth2` crate.
        let token = json!(token);
        self.access_token = str_of(&token["access_token"]).into();
        self.refresh_token = str_of(&token["refresh_token"]).into();
        self.expires_in = token["expires_in"].as_u64().unwrap_or(0);
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        self.expires_at = if self.expires_in > 0 { now.saturating_add(self.expires_in) } else { 0 };
        if let Some(scope) = token["scope"].as_str() {
            self.scopes = split_scopes(scope);
        }
    }

    pub(super) fn into_credentials(self) -> Option<StoredCredentials> {
        let token = json!({
            "access_token": self.access_token,
            "token_type": "bearer",
            "refresh_token": non_empty(self.refresh_token),
            "expires_in": (self.expires_at > 0).then_some(self.expires_in),
        });
        let token = serde_json::from_value(token).ok()?;
        let received_at = self.expires_at.saturating_sub(self.expires_in);
        let credentials = StoredCredentials::new(self.client.client_id, Some(token), self.scopes, Some(received_at));
        Some(credentials.with_issuer(Some(self.client.token_url)))
    }
}

/// Who we are to an authorization server, and where its endpoints are.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct OAuthClient {
    pub client_id: String,
    pub client_secret: String,
    auth_url: String,
    token_url: String,
    auth_style: u8,
}

impl OAuthClient {
    /// Makes a client that has no id or secret yet.
    pub(super) fn new(metadata: &AuthorizationMetadata) -> Self {
        let methods = metadata.additional_fields.get(AUTH_METHODS);
        let accepts = |wanted: &str| methods.is_some_and(|methods| items(methods).any(|method| method == wanted));
        let accepts_only_body = accepts("client_secret_post") && !accepts("client_secret_basic");
        Self {
            auth_url: metadata.authorization_endpoint.clone(),
            token_url: metadata.token_endpoint.clone(),
            auth_style: if accepts_only_body { SECRET_IN_BODY } else { SECRET_IN_HEADER },
            ..Self::default()
        }
    }

    pub(super) fn secret(&self) -> Option<String> {
        non_empty(self.client_secret.clone())
    }

    /// Rebuilds as much of the authorization server's metadata as a renewal needs.
    ///
    /// A token that was saved without its client cannot be renewed. The endpoints are then never used, and
    /// `server_url` only fills their place.
    pub(super) fn metadata(&self, server_url: &Url) -> AuthorizationMetadata {
        let or_placeholder = |saved: &str| if saved.is_empty() { server_url.to_string() } else { saved.to_owned() };
        let mut metadata = AuthorizationMetadata::default();
        metadata.authorization_endpoint = or_placeholder(&self.auth_url);
        metadata.token_endpoint = or_placeholder(&self.token_url);
        if self.auth_style == SECRET_IN_BODY {
            metadata.additional_fields.insert(AUTH_METHODS.into(), json!(["client_secret_post"]));
        }
        metadata
    }

    /// Returns the client's configuration for a renewal, which never uses the redirect URL.
    pub(super) fn renewal_config(&self) -> OAuthClientConfig {
        let mut config = OAuthClientConfig::new(self.client_id.clone(), "http://localhost/callback");
        config.client_secret = self.secret();
        config
    }
}

/// Splits OAuth's `scope` parameter, in which spaces separate the scopes.
pub(super) fn split_scopes(scope: &str) -> Vec<String> {
    scope.split_whitespace().map(str::to_owned).collect()
}

fn url_digest(url: &Url) -> String {
    let without_query = format!("{}{}", url.origin().ascii_serialization(), url.path());
    format!("{:016x}", Digest::of(without_query.as_bytes()).0)
}

fn non_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}
