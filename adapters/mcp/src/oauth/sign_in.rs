//! The steps of a sign-in: finding the authorization server, identifying ourselves to it, and sending the user there.

use std::time::Duration;

use crush_domain::tool::integration::OAuth;
use crush_net::Url;
use crush_ports::login::{SignInCallback, SignInPrompt};
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession, WWWAuthenticateParams,
};

use super::callback::CallbackServer;
use super::grant::{Grant, OAuthClient, split_scopes};
use super::store::GrantStore;
use crate::config::ServerConfig;
use crate::remote;

const BROWSER_TIMEOUT: Duration = Duration::from_secs(300);

/// Signs in and saves the token. `challenge` is the `WWW-Authenticate` header with which the server last refused us.
pub(crate) async fn sign_in(
    config: &ServerConfig,
    challenge: Option<&str>,
    show_prompt: SignInCallback<'_>,
) -> Result<(), String> {
    let Some(remote_settings) = config.remote() else { return Ok(()) };
    let Some(settings) = &remote_settings.oauth else { return Ok(()) };
    let challenge = challenge.filter(|challenge| !challenge.is_empty());
    let store = GrantStore::new(config);

    let url = remote::url(config, remote_settings).await.map_err(|error| error.to_string())?;
    let mut manager = remote::authorization_manager(&url, &remote::connections(config)).await?;
    let discovered = manager.resolve_metadata_from_challenge(challenge).await.map_err(|error| error.to_string())?;
    let metadata = discovered.metadata;
    manager.set_metadata(metadata.clone());

    let previous = store.read_for(&url).unwrap_or_default();
    let mut scopes = manager.select_initial_scopes(&[]).await;
    if !previous.wanted_scopes.is_empty() {
        scopes = step_up_scopes(previous, challenge, &url);
    }

    let callback = CallbackServer::listen(settings.callback_port).await?;
    let client = match configured_client(config, settings, &metadata).await? {
        Some(client) => client,
        None => register_client(&mut manager, &metadata, &callback.redirect_url, &scopes).await?,
    };

    let mut request = AuthorizationRequest::new(&callback.redirect_url).with_preregistered_client(&client.client_id);
    request.client_secret = client.secret();
    request.scopes = scopes.clone();
    request.use_initial_scopes = true;
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error.to_string())?;
    show_prompt(SignInPrompt { url: session.auth_url.clone(), code: String::new() });

    let redirect = tokio::time::timeout(BROWSER_TIMEOUT, callback.wait_for_redirect(&session.auth_url)).await;
    let redirect_url = redirect.map_err(|_| "the browser did not come back in five minutes")??;
    let token = session.handle_callback_url(&redirect_url).await.map_err(|error| error.to_string())?;
    let mut grant = Grant::new(client, &url, scopes);
    grant.set_token(&token);
    store.write(&grant).await.map_err(|failure| failure.message)
}

/// Returns the scopes for a token that proved too narrow: those that it had, and only those that the server asked for.
fn step_up_scopes(previous: Grant, challenge: Option<&str>, url: &Url) -> Vec<String> {
    let mut scopes = previous.scopes;
    scopes.extend(previous.wanted_scopes);
    if let Some(challenge) = challenge
        && let Some(scope) = WWWAuthenticateParams::parse(challenge, url).scope
    {
        scopes.extend(split_scopes(&scope));
    }
    scopes.sort();
    scopes.dedup();
    scopes
}

/// Returns the client that the settings name, by an id or by the URL of a document that describes it.
async fn configured_client(
    config: &ServerConfig,
    settings: &OAuth,
    metadata: &AuthorizationMetadata,
) -> Result<Option<OAuthClient>, String> {
    let id = expand(config, "oauth_client_id", settings.client_id.as_deref()).await?;
    let secret_template = settings.client_secret.as_ref().map(|secret| secret.expose());
    let secret = expand(config, "oauth_client_secret", secret_template).await?;

    let mut client = OAuthClient::new(metadata);
    if !id.is_empty() {
        client.client_id = id;
        client.client_secret = secret;
        return Ok(Some(client));
    }
    let document_support = metadata.additional_fields.get("client_id_metadata_document_supported");
    if let Some(document_url) = &settings.client_metadata_url
        && document_support.is_some_and(|is_supported| is_supported == true)
    {
        client.client_id.clone_from(document_url);
        return Ok(Some(client));
    }
    Ok(None)
}

async fn expand(config: &ServerConfig, key: &str, template: Option<&str>) -> Result<String, String> {
    let value = config.expand(key, template.unwrap_or_default()).await.map_err(|error| error.to_string())?;
    Ok(value.trim().to_owned())
}

/// Asks the authorization server for a new client id, which OAuth calls dynamic registration.
async fn register_client(
    manager: &mut AuthorizationManager,
    metadata: &AuthorizationMetadata,
    redirect_url: &str,
    scopes: &[String],
) -> Result<OAuthClient, String> {
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
    let registered = manager
        .register_client("crush-rs", redirect_url, &scopes)
        .await
        .map_err(|error| format!("{error}; it may need an oauth_client_id"))?;
    let mut client = OAuthClient::new(metadata);
    client.client_id = registered.client_id;
    client.client_secret = registered.client_secret.unwrap_or_default();
    Ok(client)
}
