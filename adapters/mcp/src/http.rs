//! What both HTTP transports are built on.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::secret::Secret;
use crush_domain::settings::integration::Remote;
use crush_net::{Http, Url};
use http::{HeaderName, HeaderValue};
use rmcp::transport::auth::{
    AuthClient, AuthorizationManager, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use crate::connection::McpError;
use crate::server::Server;
use crate::{lock, oauth};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OAUTH_BYTES: usize = 1 << 20;
/// The transport sets these itself, and would refuse or repeat them.
const OWN_HEADERS: [&str; 2] = ["accept", "content-type"];

/// It sends a token only if the server is configured for OAuth and has one.
pub(crate) type Client = AuthClient<reqwest::Client>;

pub(crate) async fn client(
    server: &Server,
    remote: &Remote,
) -> Result<(Client, StreamableHttpClientTransportConfig), McpError> {
    let (url, http) = (address(server, remote).await?, connections(server));
    let mut manager = manager(&url, &http).await.map_err(McpError::Unusable)?;
    let has_token = remote.oauth.is_some() && oauth::resume(server, &url, &mut manager).map_err(McpError::Unusable)?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).reinit_on_expired_session(true);
    for (name, template) in &remote.headers {
        let value = server.expand(&format!("headers.{name}"), template.expose()).await?;
        let header = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::from_str(value.trim()).ok());
        let (name, value) =
            header.ok_or_else(|| McpError::Unusable(format!("the header {name:?} is not valid in HTTP")))?;
        if !(value.is_empty() || OWN_HEADERS.contains(&name.as_str()) || (has_token && name == "authorization")) {
            config.custom_headers.insert(name, value);
        }
    }
    let client = http.client(&url).await.map_err(|error| McpError::Unusable(crush_net::root_cause(&error)))?;
    Ok((AuthClient::new(client, manager), config))
}

pub(crate) async fn address(server: &Server, remote: &Remote) -> Result<Url, McpError> {
    let url = Url::parse(server.expand("url", remote.url.expose()).await?.trim()).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| McpError::Unusable("its url does not start with http:// or https://".into()))?;
    lock(&server.secrets).extend(url.query_pairs().map(|(_, value)| Secret::new(value)));
    Ok(url)
}

pub(crate) fn connections(server: &Server) -> Http {
    let env = server.deps.setup.settings().own_env();
    Http::new(|name| env.get(name).map(str::to_owned))
}

pub(crate) async fn manager(url: &Url, http: &Http) -> Result<AuthorizationManager, String> {
    let made = AuthorizationManager::new_with_oauth_http_client(url.clone(), Arc::new(OAuthHttp(http.clone()))).await;
    made.map_err(|error| error.to_string())
}

/// Carries OAuth's own requests through the workspace's proxy.
struct OAuthHttp(Http);

impl OAuthHttpClient for OAuthHttp {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(asked.request)?;
            *request.timeout_mut() = Some(asked.timeout.unwrap_or(TIMEOUT));
            let sent = self.0.client(request.url()).await?.execute(request).await;
            let answer = sent.map_err(|error| crush_net::root_cause(&error.without_url()))?;
            let mut response = http::Response::new(Vec::new());
            (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
            *response.body_mut() = crush_net::read_all(answer, MAX_OAUTH_BYTES).await?;
            Ok(response)
        })
    }
}
