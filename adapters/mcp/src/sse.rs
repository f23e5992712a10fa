//! The older HTTP transport, which rmcp lacks: one stream brings every message, and names where to post ours.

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

use crate::connection::McpError;
use crate::http::Client;

pub(crate) struct LegacySse {
    client: Client,
    config: StreamableHttpClientTransportConfig,
    endpoint: Arc<str>,
    /// Each event's name and data.
    events: BoxStream<'static, (String, String)>,
}

impl LegacySse {
    pub(crate) async fn open(client: Client, config: StreamableHttpClientTransportConfig) -> Result<Self, McpError> {
        let stream = client.get_stream(config.uri.clone(), None, None, None, config.custom_headers.clone()).await;
        let whole =
            stream.map_err(|error| McpError::from(&error))?.scan((), |(), event| std::future::ready(event.ok()));
        let mut events = whole.map(|event| (event.event.unwrap_or_default(), event.data.unwrap_or_default())).boxed();
        let named = loop {
            match events.next().await {
                Some((name, data)) if name == "endpoint" => break data,
                Some(_) => {}
                None => return Err(McpError::Broken("its stream named no endpoint; its type may be http".into())),
            }
        };
        // Our headers and token go there.
        let at_home = |base: Url| base.join(named.trim()).ok().filter(|url| url.origin() == base.origin());
        let endpoint = Url::parse(&config.uri).ok().and_then(at_home);
        let endpoint = endpoint.ok_or_else(|| McpError::Unusable("it named an endpoint on another host".into()))?;
        Ok(Self { client, config, endpoint: endpoint.as_str().into(), events })
    }
}

impl Transport<RoleClient> for LegacySse {
    type Error = StreamableHttpError<reqwest::Error>;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let (client, endpoint, headers) =
            (self.client.clone(), self.endpoint.clone(), self.config.custom_headers.clone());
        async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                // The answer comes on the stream, so any success will do.
                Ok(_) | Err(StreamableHttpError::UnexpectedContentType(_) | StreamableHttpError::Deserialize(_)) => {
                    Ok(())
                }
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.events.next().await?.1) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
