//! Charm's Hyper provider: signing in with a device code, renewing the token, and reading the balance.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::json::str_of;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_domain::text;
use crush_net::Http;
use crush_ports::login::{Login, SignInCallback, SignInPrompt, Token};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::small_request::{self, SmallResponse};
use crate::target;

pub(crate) const ID: &str = "hyper";
pub(crate) const BASE_URL: &str = "https://hyper.charm.land";
const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_secs(5);
/// The user's consent is awaited no longer than this, however long the server says that its code lasts.
const MAX_CODE_LIFETIME_SECONDS: u64 = 900;

/// Signs in to Hyper with OAuth's device flow.
pub(crate) struct HyperLogin {
    http: Http,
    base_url: String,
}

impl HyperLogin {
    pub(crate) fn new(http: Http, base_url: String) -> Self {
        Self { http, base_url }
    }

    async fn request(&self, path: &str, body: Option<Value>) -> Result<SmallResponse, Failure> {
        let endpoint = Endpoint::new(ID, ProviderType::Hyper, &self.base_url);
        let url = target::url(&endpoint, path).map_err(|_| sign_in_failure("HYPER_URL is not a URL"))?;
        let response = small_request::send_authorized(&self.http, &endpoint, url, body, TIMEOUT).await;
        response.map_err(|cause| sign_in_failure(&cause))
    }

    /// Polls until the user has approved the sign-in in the browser, and returns the refresh token that this gives.
    async fn wait_for_consent(&self, device_code: &str, deadline: Instant) -> Result<Secret, Failure> {
        let path = format!("/device/auth/{}", target::encode_segment(device_code));
        while Instant::now() < deadline {
            let response = self.request(&path, None).await?;
            let state = response.json();
            let error = str_of(&state["error"]);
            if matches!(error, "authorization_pending" | "slow_down") {
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
            let refresh_token = str_of(&state["refresh_token"]);
            if !refresh_token.is_empty() {
                return Ok(Secret::new(refresh_token));
            }
            let causes = [str_of(&state["error_description"]), error];
            return Err(match causes.into_iter().find(|cause| !cause.is_empty()) {
                Some(cause) => sign_in_failure(cause),
                None => sign_in_failure(&response.describe_failure()),
            });
        }
        Err(sign_in_failure("the code has expired"))
    }
}

#[async_trait]
impl Login for HyperLogin {
    async fn sign_in(&self, show_prompt: SignInCallback<'_>) -> Result<Token, Failure> {
        let response = self.request("/device/auth", Some(json!({"device_name": "crush-rs"}))).await?;
        let device = response.json();
        let device_code = str_of(&device["device_code"]);
        let url = str_of(&device["verification_url"]);
        if device_code.is_empty() || url.is_empty() {
            return Err(sign_in_failure(&response.describe_failure()));
        }
        show_prompt(SignInPrompt { url: url.into(), code: str_of(&device["user_code"]).into() });

        let seconds = device["expires_in"].as_u64().unwrap_or(MAX_CODE_LIFETIME_SECONDS);
        let deadline = Instant::now() + Duration::from_secs(seconds.min(MAX_CODE_LIFETIME_SECONDS));
        let refresh_token = self.wait_for_consent(device_code, deadline).await?;
        let token = self.renew(&refresh_token).await?.ok_or_else(|| sign_in_failure("it refused its own token"))?;

        let introspection = self.request("/token/introspect", Some(json!({"token": token.access.expose()}))).await?;
        if introspection.json()["active"] != true {
            return Err(sign_in_failure("the new token is not active"));
        }
        Ok(token)
    }

    async fn renew(&self, refresh_token: &Secret) -> Result<Option<Token>, Failure> {
        let response = self.request("/token/exchange", Some(json!({"refresh_token": refresh_token.expose()}))).await?;
        if response.status.is_success()
            && let Some(token) = parse_token(&response.json(), refresh_token)
        {
            return Ok(Some(token));
        }
        if is_revoked(&response) {
            return Ok(None);
        }
        Err(sign_in_failure(&format!("it answered {}", response.status.as_u16())))
    }
}

/// Reads a renewed token. The old refresh token stays in use unless the server sends a new one.
fn parse_token(token: &Value, old_refresh_token: &Secret) -> Option<Token> {
    let access = Secret::new(token["access_token"].as_str()?);
    let refresh = token["refresh_token"].as_str().map_or_else(|| old_refresh_token.clone(), Secret::new);
    let expires_in = token["expires_in"].as_i64().unwrap_or(0);
    // A lifetime is preferred to a date, because the server's clock may differ from ours.
    let expires_at = if expires_in > 0 {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64);
        now.saturating_add(expires_in)
    } else {
        token["expires_at"].as_i64().unwrap_or(0)
    };
    Some(Token { access, refresh, expires_in, expires_at })
}

/// Whether a failed renewal means that the refresh token will never work again.
fn is_revoked(response: &SmallResponse) -> bool {
    let body = String::from_utf8_lossy(&response.body);
    matches!(response.status.as_u16(), 401 | 403) || body.contains("revoked") || body.contains("invalid_grant")
}

fn sign_in_failure(cause: &str) -> Failure {
    Failure::new(format!("cannot sign in to Hyper: {}", text::one_line(cause, 300))).hint("try again")
}

/// Returns the account's balance. It is `None` for any other provider, or if Hyper does not tell.
pub(crate) async fn credits(http: &Http, endpoint: &Endpoint) -> Option<f64> {
    if endpoint.kind != ProviderType::Hyper {
        return None;
    }
    let url = target::url(endpoint, "/v1/credits").ok()?;
    let response = small_request::send_authorized(http, endpoint, url, None, TIMEOUT).await.ok()?;
    response.json()["balance"].as_f64()
}
