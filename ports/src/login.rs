//! Signing in to a provider with a code that the user confirms in a browser.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_domain::session::Timestamp;
use serde::{Deserialize, Serialize};

#[async_trait]
pub trait Login: Send + Sync {
    /// Waits until the user has confirmed, or the code has expired.
    async fn sign_in(&self, invite: SignInCallback<'_>) -> Result<Token, Failure>;

    /// A refresh token works once. `None` if the provider has ended the sign-in.
    async fn renew(&self, refresh_token: &Secret) -> Result<Option<Token>, Failure>;
}

/// How to sign in to each provider that has accounts, by the provider's id.
pub type Logins = BTreeMap<String, Arc<dyn Login>>;

/// Tells the user what to do.
pub type SignInCallback<'a> = &'a (dyn Fn(SignInPrompt) + Send + Sync);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignInPrompt {
    /// The page to open.
    pub url: String,
    /// What to enter there. It may be empty.
    pub code: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub access: Secret,
    pub refresh: Secret,
    /// Its whole life, in seconds.
    pub expires_in: i64,
    /// 0 if it is not known.
    pub expires_at: Timestamp,
}

impl Token {
    /// A tenth of its life before its end, and at least half a minute.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.expires_at > 0 && now >= self.expires_at.saturating_sub((self.expires_in / 10).max(30))
    }
}
