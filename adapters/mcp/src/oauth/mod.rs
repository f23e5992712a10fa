//! Signing in to a server through the user's browser.

mod callback;
mod grant;

use std::time::Duration;

use crush_domain::settings::integration::{OAuth, Transport};
use crush_ports::login::{SignInCallback, SignInPrompt};
use rmcp::transport::auth::{AuthError, AuthorizationRequest, AuthorizationSession, WWWAuthenticateParams};

use self::callback::Callback;
use self::grant::{Client, Grant};
pub(crate) use self::grant::{is_incomplete, remember_wanted_scopes, resume};
use crate::http;
use crate::server::Server;

const TIMEOUT: Duration = Duration::from_secs(300);

/// `challenge` is what the server has just answered a request with.
pub(crate) async fn sign_in(
    server: &Server,
    challenge: Option<&str>,
    invite: SignInCallback<'_>,
) -> Result<(), String> {
    let (Transport::Http(remote) | Transport::Sse(remote)) = &server.config.transport else { return Ok(()) };
    let Some(settings) = &remote.oauth else { return Ok(()) };
    let said = |error: AuthError| error.to_string();
    let url = http::address(server, remote).await.map_err(|fault| fault.to_string())?;
    let mut manager = http::manager(&url, &http::connections(server)).await?;
    let challenge = challenge.filter(|challenge| !challenge.is_empty());
    let metadata = manager.resolve_metadata_from_challenge(challenge).await.map_err(said)?.metadata;
    manager.set_metadata(metadata.clone());

    let earlier = Grant::read(server, &url).unwrap_or_default();
    let mut scopes = manager.select_initial_scopes(&[]).await;
    let asked = challenge.and_then(|challenge| WWWAuthenticateParams::parse(challenge, &url).scope);
    if !earlier.wanted_scopes.is_empty() {
        // A step up keeps what was granted, and asks for no more than the server did.
        scopes = [earlier.scopes, earlier.wanted_scopes].concat();
        scopes.extend(asked.iter().flat_map(|it| it.split_whitespace()).map(str::to_owned));
        scopes.sort();
        scopes.dedup();
    }

    let callback = Callback::listen(settings.callback_port).await?;
    let mut client = Client::new(&metadata);
    let takes_documents =
        metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|it| it == true);
    match (configured_client(server, settings).await?, &settings.client_metadata_url) {
        (Some((id, secret)), _) => (client.client_id, client.client_secret) = (id, secret),
        (None, Some(document)) if takes_documents => client.client_id.clone_from(document),
        (None, _) => {
            let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
            let registered = manager.register_client("crush-rs", &callback.address, &scopes).await;
            let registered = registered.map_err(|error| format!("{error}; it may need an oauth_client_id"))?;
            (client.client_id, client.client_secret) =
                (registered.client_id, registered.client_secret.unwrap_or_default());
        }
    }

    let mut request = AuthorizationRequest::new(&callback.address).with_preregistered_client(&client.client_id);
    request.client_secret = Some(client.client_secret.clone()).filter(|secret| !secret.is_empty());
    (request.scopes, request.use_initial_scopes) = (scopes.clone(), true);
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| said(error))?;
    invite(SignInPrompt { url: session.auth_url.clone(), code: String::new() });
    let returned = tokio::time::timeout(TIMEOUT, callback.returned(&session.auth_url)).await;
    let returned = returned.map_err(|_| "the browser did not come back in five minutes")??;
    let token = session.handle_callback_url(&returned).await.map_err(said)?;
    Grant { scopes, ..Grant::new(client, &url) }.with(&token).keep(server).await
}

async fn configured_client(server: &Server, settings: &OAuth) -> Result<Option<(String, String)>, String> {
    let expand = async |key, template: Option<&str>| {
        let value = server.expand(key, template.unwrap_or_default()).await.map_err(|fault| fault.to_string())?;
        Ok::<_, String>(value.trim().to_owned())
    };
    let id = expand("oauth_client_id", settings.client_id.as_deref()).await?;
    let secret = expand("oauth_client_secret", settings.client_secret.as_ref().map(|it| it.expose())).await?;
    Ok((!id.is_empty()).then_some((id, secret)))
}
