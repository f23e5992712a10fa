//! What both the HTTP transports and the OAuth sign-in need to reach a remote server.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::tool::integration::Remote;
use crush_net::{Http, Url};
use rmcp::transport::auth::{AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};

use crate::config::ServerConfig;
use crate::error::McpError;

const OAUTH_REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OAUTH_RESPONSE_BYTES: usize = 1 << 20;

/// Returns the server's expanded URL. The values in its query are treated as secrets from then on.
pub(crate) async fn url(config: &ServerConfig, remote: &Remote) -> Result<Url, McpError> {
    let expanded = config.expand("url", remote.url.expose()).await?;
    let url = match Url::parse(expanded.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => return Err(McpError::Permanent("its url does not start with http:// or https://".into())),
    };
    for (_, value) in url.query_pairs() {
        config.add_secret(Secret::new(value));
    }
    Ok(url)
}

/// Returns HTTP connections that use the workspace's proxy and private CA.
pub(crate) fn connections(config: &ServerConfig) -> Http {
    let env = config.setup.settings().own_env();
    Http::new(|name| env.get(name).map(str::to_owned))
}

/// Makes rmcp's OAuth client for the server at `url`.
pub(crate) async fn authorization_manager(url: &Url, http: &Http) -> Result<AuthorizationManager, String> {
    let client = Arc::new(OAuthHttp(http.clone()));
    AuthorizationManager::new_with_oauth_http_client(url.clone(), client).await.map_err(|error| error.to_string())
}

/// Sends OAuth's own requests over our connections, so that they go through the workspace's proxy too.
struct OAuthHttp(Http);

impl OAuthHttpClient for OAuthHttp {
    fn execute(&self, oauth_request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(oauth_request.request)?;
            *request.timeout_mut() = Some(oauth_request.timeout.unwrap_or(OAUTH_REQUEST_TIMEOUT));
            let client = self.0.client(request.url()).await?;
            let received =
                client.execute(request).await.map_err(|error| crush_net::root_cause(&error.without_url()))?;

            let mut response = http::Response::new(Vec::new());
            *response.status_mut() = received.status();
            *response.headers_mut() = received.headers().clone();
            *response.body_mut() = crush_net::read_all(received, MAX_OAUTH_RESPONSE_BYTES).await?;
            Ok(response)
        })
    }
}
