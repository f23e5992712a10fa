//! The older HTTP transport, which rmcp lacks. One stream of server-sent events brings all the server's messages, and
//! its first event names the endpoint to which ours are posted.

use std::future::ready;
use std::sync::Arc;

use crush_net::Url;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
};

use crate::error::McpError;
use crate::http::Client;

/// An open connection over the older transport.
pub(crate) struct LegacySse {
    client: Client,
    config: StreamableHttpClientTransportConfig,
    /// The URL to which our messages are posted.
    endpoint: Arc<str>,
    /// The server's events. They end at the first error of the stream.
    events: BoxStream<'static, Event>,
}

struct Event {
    name: String,
    data: String,
}

impl LegacySse {
    /// Opens the stream, and waits until it names the endpoint.
    pub(crate) async fn open(client: Client, config: StreamableHttpClientTransportConfig) -> Result<Self, McpError> {
        let opened = client.get_stream(config.uri.clone(), None, None, None, config.custom_headers.clone()).await;
        let mut events = opened
            .map_err(|error| McpError::from(&error))?
            .take_while(|result| ready(result.is_ok()))
            .filter_map(|result| ready(result.ok()))
            .map(|event| Event { name: event.event.unwrap_or_default(), data: event.data.unwrap_or_default() })
            .boxed();
        while let Some(event) = events.next().await {
            if event.name != "endpoint" {
                continue;
            }
            let Some(endpoint) = resolve_endpoint(&config.uri, event.data.trim()) else {
                return Err(McpError::Permanent("it named an endpoint on another host".into()));
            };
            return Ok(Self { client, config, endpoint: endpoint.as_str().into(), events });
        }
        Err(McpError::Transient("its stream named no endpoint; its type may be http".into()))
    }
}

/// Returns `None` unless the endpoint has the stream's own origin, because our headers and token are sent to it.
fn resolve_endpoint(stream_url: &str, endpoint: &str) -> Option<Url> {
    let stream_url = Url::parse(stream_url).ok()?;
    let endpoint = stream_url.join(endpoint).ok()?;
    (endpoint.origin() == stream_url.origin()).then_some(endpoint)
}

impl Transport<RoleClient> for LegacySse {
    type Error = StreamableHttpError<reqwest::Error>;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let client = self.client.clone();
        let endpoint = self.endpoint.clone();
        let headers = self.config.custom_headers.clone();
        async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                Ok(_) => Ok(()),
                // The answer comes on the stream, so it does not matter what the body of a successful post holds.
                Err(StreamableHttpError::UnexpectedContentType(_) | StreamableHttpError::Deserialize(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    /// Returns the next message, and skips any event that is not one.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(event) = self.events.next().await {
            if let Ok(message) = serde_json::from_str(&event.data) {
                return Some(message);
            }
        }
        None
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
