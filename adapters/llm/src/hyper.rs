//! Charm's Hyper: signing in with a device code, renewing the token, and the balance.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::json::str_of;
use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_domain::secret::Secret;
use crush_net::Http;
use crush_ports::login::{Login, SignInCallback, SignInPrompt, Token};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::small_request::{self, SmallResponse};
use crate::target;

pub(crate) const ID: &str = "hyper";
pub(crate) const BASE_URL: &str = "https://hyper.charm.land";
const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_secs(5);
const LONGEST_CODE_SECONDS: u64 = 900;

pub(crate) struct Hyper {
    pub http: Http,
    pub base_url: String,
}

impl Hyper {
    async fn ask(&self, path: &str, body: Option<Value>) -> Result<SmallResponse, Failure> {
        let endpoint = Endpoint::new(ID, ProviderType::Hyper, &self.base_url);
        let url = target::url(&endpoint, path).map_err(|_| failure("HYPER_URL is not a URL"))?;
        small_request::ask(&self.http, &endpoint, url, body, TIMEOUT).await.map_err(|cause| failure(&cause))
    }

    /// The refresh token that the user's consent gives.
    async fn consent(&self, device_code: &str, deadline: Instant) -> Result<Secret, Failure> {
        while Instant::now() < deadline {
            let answer = self.ask(&format!("/device/auth/{}", target::segment(device_code)), None).await?;
            let state = answer.json();
            match (str_of(&state["refresh_token"]), str_of(&state["error"])) {
                (_, "authorization_pending" | "slow_down") => tokio::time::sleep(POLL_EVERY).await,
                ("", error) => {
                    let said = [str_of(&state["error_description"]), error].into_iter().find(|said| !said.is_empty());
                    return Err(failure(&said.map_or_else(|| answer.describe_failure(), str::to_owned)));
                }
                (token, _) => return Ok(Secret::new(token)),
            }
        }
        Err(failure("the code has expired"))
    }
}

fn failure(cause: &str) -> Failure {
    Failure::new(format!("cannot sign in to Hyper: {}", crush_domain::text::one_line(cause, 300))).hint("try again")
}

#[async_trait]
impl Login for Hyper {
    async fn sign_in(&self, invite: SignInCallback<'_>) -> Result<Token, Failure> {
        let answer = self.ask("/device/auth", Some(json!({"device_name": "crush-rs"}))).await?;
        let start = answer.json();
        let [device_code, code, url] = ["device_code", "user_code", "verification_url"].map(|key| str_of(&start[key]));
        if device_code.is_empty() || url.is_empty() {
            return Err(failure(&answer.describe_failure()));
        }
        invite(SignInPrompt { url: url.into(), code: code.into() });
        let seconds = start["expires_in"].as_u64().unwrap_or(LONGEST_CODE_SECONDS).min(LONGEST_CODE_SECONDS);
        let consent = self.consent(device_code, Instant::now() + Duration::from_secs(seconds)).await?;
        let token = self.renew(&consent).await?.ok_or_else(|| failure("it refused its own token"))?;
        let verdict = self.ask("/token/introspect", Some(json!({"token": token.access.expose()}))).await?;
        if verdict.json()["active"] == true { Ok(token) } else { Err(failure("the new token is not active")) }
    }

    async fn renew(&self, refresh_token: &Secret) -> Result<Option<Token>, Failure> {
        let answer = self.ask("/token/exchange", Some(json!({"refresh_token": refresh_token.expose()}))).await?;
        let (token, said) = (answer.json(), String::from_utf8_lossy(&answer.body));
        let Some(access) = token["access_token"].as_str().filter(|_| answer.status.is_success()) else {
            let is_ended = matches!(answer.status.as_u16(), 401 | 403)
                || said.contains("revoked")
                || said.contains("invalid_grant");
            return if is_ended { Ok(None) } else { Err(failure(&format!("it answered {}", answer.status.as_u16()))) };
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
        let expires_in = token["expires_in"].as_i64().unwrap_or(0);
        let by_our_clock = (expires_in > 0).then(|| now.saturating_add(expires_in));
        Ok(Some(Token {
            access: Secret::new(access),
            refresh: token["refresh_token"].as_str().map_or_else(|| refresh_token.clone(), Secret::new),
            expires_in,
            expires_at: by_our_clock.or(token["expires_at"].as_i64()).unwrap_or(0),
        }))
    }
}

pub(crate) async fn credits(http: &Http, endpoint: &Endpoint) -> Option<f64> {
    let url = target::url(endpoint, "/v1/credits").ok().filter(|_| endpoint.kind == ProviderType::Hyper)?;
    small_request::ask(http, endpoint, url, None, TIMEOUT).await.ok()?.json()["balance"].as_f64()
}
