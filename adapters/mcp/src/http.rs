//! Sets up the client that both HTTP transports use, with the user's headers and any saved OAuth token.

use crush_domain::tool::integration::Remote;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderName, HeaderValue};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::config::ServerConfig;
use crate::error::McpError;
use crate::{oauth, remote};

/// An HTTP client that sends a token if the server is configured for OAuth and a token has been saved.
pub(crate) type Client = AuthClient<reqwest::Client>;

/// Returns the client for a remote server, and the URL and headers with which a transport should use it.
pub(crate) async fn client(
    config: &ServerConfig,
    settings: &Remote,
) -> Result<(Client, StreamableHttpClientTransportConfig), McpError> {
    let url = remote::url(config, settings).await?;
    let connections = remote::connections(config);
    let mut manager = remote::authorization_manager(&url, &connections).await.map_err(McpError::Permanent)?;
    let mut has_token = false;
    if settings.oauth.is_some() {
        has_token = oauth::use_saved_token(config, &url, &mut manager).map_err(McpError::Permanent)?;
    }

    let mut transport = StreamableHttpClientTransportConfig::with_uri(url.as_str()).reinit_on_expired_session(true);
    for (name, template) in &settings.headers {
        let value = config.expand(&format!("headers.{name}"), template.expose()).await?;
        let invalid = || McpError::Permanent(format!("the header {name:?} is not valid in HTTP"));
        let name = HeaderName::try_from(name.trim()).map_err(|_| invalid())?;
        let value = HeaderValue::from_str(value.trim()).map_err(|_| invalid())?;
        // The transport would refuse or repeat a header that it sets itself.
        let is_set_by_transport = name == ACCEPT || name == CONTENT_TYPE || (has_token && name == AUTHORIZATION);
        if !value.is_empty() && !is_set_by_transport {
            transport.custom_headers.insert(name, value);
        }
    }
    let client = connections.client(&url).await.map_err(|error| McpError::Permanent(crush_net::root_cause(&error)))?;
    Ok((AuthClient::new(client, manager), transport))
}
