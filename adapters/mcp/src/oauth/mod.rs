//! OAuth for remote servers: signing in through the user's browser, and using the token that this saves.

mod callback;
mod grant;
mod sign_in;
mod store;

use crush_net::Url;
use rmcp::transport::auth::{AuthorizationManager, WWWAuthenticateParams};

use self::grant::split_scopes;
pub(crate) use self::sign_in::sign_in;
use self::store::GrantStore;
use crate::config::ServerConfig;

/// Makes `manager` send and renew the saved token, without discovering the endpoints again. Returns whether there is
/// a token for the server at `url`.
pub(crate) fn use_saved_token(
    config: &ServerConfig,
    url: &Url,
    manager: &mut AuthorizationManager,
) -> Result<bool, String> {
    let store = GrantStore::new(config);
    let Some(grant) = store.read_for(url) else { return Ok(false) };
    manager.set_credential_store(store);
    manager.set_metadata(grant.client.metadata(url));
    manager.configure_client(grant.client.renewal_config()).map_err(|error| error.to_string())?;
    Ok(true)
}

/// Whether a server that uses OAuth has no token, or has asked for more scopes than its token has.
pub(crate) fn needs_new_token(config: &ServerConfig) -> bool {
    config.uses_oauth() && GrantStore::new(config).read().is_none_or(|grant| !grant.wanted_scopes.is_empty())
}

/// Saves the scopes that a `challenge` asks for, so that the next sign-in requests them, in whichever process it runs.
pub(crate) async fn remember_wanted_scopes(config: &ServerConfig, challenge: &str) {
    // The parser needs a base for relative URLs, which are not read here.
    let Ok(base) = Url::parse("http://localhost") else { return };
    let scope = WWWAuthenticateParams::parse(challenge, &base).scope;
    let store = GrantStore::new(config);
    let _token_lock = store.lock().await;
    let Some(scope) = scope else { return };
    let Some(mut grant) = store.read() else { return };
    grant.wanted_scopes = split_scopes(&scope);
    if let Err(failure) = store.write(&grant).await {
        tracing::warn!(error = failure.message);
    }
}
