//! Sends the requests of `http` hooks. Their addresses are the user's own, so no permission rule judges them.

use std::time::Duration;

use async_trait::async_trait;
use crush_domain::extension::hook::HookEndpoint;
use crush_domain::settings::Settings;
use crush_net::{Http, Url};
use crush_ports::hooks::HookClient;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

/// The limit on a response, which is the same as that on a command's output.
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// Posts events over connections that are kept open between them.
#[derive(Default)]
pub struct HttpHooks {
    http: Http,
}

#[async_trait]
impl HookClient for HttpHooks {
    async fn post(
        &self,
        endpoint: HookEndpoint,
        body: String,
        time_limit: Duration,
        settings: &Settings,
    ) -> Result<String, String> {
        let url = Url::parse(&endpoint.url).map_err(|error| format!("has an invalid url: {error}"))?;
        let headers = parse_headers(endpoint.headers)?;
        let env = settings.own_env();
        self.http.configure(|name| env.get(name).map(str::to_owned));
        match tokio::time::timeout(time_limit, self.exchange(url, headers, body)).await {
            Ok(result) => result,
            Err(_) => Err(format!("gave no answer within {} s", time_limit.as_secs())),
        }
    }
}

impl HttpHooks {
    async fn exchange(&self, url: Url, headers: HeaderMap, body: String) -> Result<String, String> {
        let client = self.http.client(&url).await.map_err(|error| format!("failed: {error}"))?;
        let sent = client.post(url).headers(headers).body(body).send().await;
        let response = sent.map_err(|error| format!("failed: {}", crush_net::root_cause(&error.without_url())))?;
        if !response.status().is_success() {
            return Err(format!("answered with status {}", response.status().as_u16()));
        }
        let bytes = crush_net::read_all(response, MAX_RESPONSE_BYTES).await;
        Ok(String::from_utf8_lossy(&bytes.map_err(|error| format!("failed: {error}"))?).into_owned())
    }
}

fn parse_headers(headers: Vec<(String, String)>) -> Result<HeaderMap, String> {
    let mut parsed = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    for (name, value) in headers {
        let name = HeaderName::try_from(name).map_err(|_| "has a header with an invalid name")?;
        let value = HeaderValue::try_from(value).map_err(|_| format!("has an invalid value in its header {name}"))?;
        parsed.try_insert(name, value).map_err(|_| "has too many headers")?;
    }
    Ok(parsed)
}
