//! The port for signing in to a provider with a code that the user confirms in a browser.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use crush_domain::session::Timestamp;
use serde::{Deserialize, Serialize};

/// Gets and renews the tokens of one provider's accounts. It saves nothing.
#[async_trait]
pub trait Login: Send + Sync {
    /// Shows the user a code, and waits until they have confirmed it or it has expired.
    async fn sign_in(&self, show_prompt: SignInCallback<'_>) -> Result<Token, Failure>;

    /// Trades a refresh token, which works only once, for a new token. The result is `None` if the provider has ended
    /// the sign-in.
    async fn renew(&self, refresh_token: &Secret) -> Result<Option<Token>, Failure>;
}

/// How to sign in to each provider that has accounts, by the provider's id.
pub type Logins = BTreeMap<String, Arc<dyn Login>>;

/// Shows the user a [`SignInPrompt`]. It may be called again with a more complete one.
pub type SignInCallback<'a> = &'a (dyn Fn(SignInPrompt) + Send + Sync);

/// What the user must do to sign in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignInPrompt {
    /// The page to open.
    pub url: String,
    /// The code to enter on that page. It is empty if none is needed.
    pub code: String,
}

/// The OAuth token of an account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    /// The secret that is sent as the API key.
    pub access: Secret,
    /// The secret with which the token is renewed.
    pub refresh: Secret,
    /// The token's whole lifetime, in seconds.
    pub expires_in: i64,
    /// When the token expires, or 0 if that is not known.
    pub expires_at: Timestamp,
}

impl Token {
    /// Whether the token should be renewed. That is so in the last tenth of its lifetime, and at least in its last
    /// half minute.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let margin = (self.expires_in / 10).max(30);
        self.expires_at > 0 && now >= self.expires_at.saturating_sub(margin)
    }
}
