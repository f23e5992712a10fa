//! Sends batches to the user's OTLP collector over HTTP.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crush_domain::secret::Secret;
use crush_net::{Http, Url};
use crush_ports::config::SettingsStore;
use tokio::sync::OnceCell;

use crate::batch::{Batch, Labels};
use crate::device;

/// The path at which every collector takes metrics.
const METRICS_PATH: &str = "/v1/metrics";
/// The timeout is shorter than the period between batches, so that batches never pile up.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The client of one collector.
pub(crate) struct Collector {
    url: Url,
    http: Http,
    /// The settings' variables name the proxy and the private certificate authority, if there are any.
    settings: Arc<dyn SettingsStore>,
    is_interactive: bool,
    /// The id is looked up only for the first batch, so that start-up does not wait for it.
    device_id: OnceCell<String>,
}

impl Collector {
    /// Returns `None` if the endpoint is not an `http` or `https` URL.
    pub(crate) fn new(endpoint: &Secret, settings: Arc<dyn SettingsStore>, is_interactive: bool) -> Option<Self> {
        Some(Self {
            url: metrics_url(endpoint.expose())?,
            http: Http::default(),
            settings,
            is_interactive,
            device_id: OnceCell::new(),
        })
    }

    /// A batch that fails to send is dropped, because the collector might count it twice if it were sent again.
    pub(crate) async fn send(self: Arc<Self>, batch: Batch) {
        if batch.is_empty() {
            return;
        }
        let ended = SystemTime::now();
        let body = batch.to_otlp(&self.resource().await, ended).to_string();
        let env = self.settings.settings().own_env();
        self.http.configure(|name| env.get(name).map(str::to_owned));
        if let Err(error) = self.http.post_json(&self.url, body, TIMEOUT).await {
            tracing::warn!(collector = self.url.origin().ascii_serialization(), %error, "could not send metrics");
        }
    }

    /// The labels that describe this process.
    async fn resource(&self) -> Labels {
        let look_up = || async { tokio::task::spawn_blocking(device::id).await.unwrap_or_default() };
        let device_id = self.device_id.get_or_init(look_up).await;
        vec![
            ("service.name", "crush-rs".into()),
            ("service.version", env!("CARGO_PKG_VERSION").into()),
            ("device.id", device_id.clone()),
            ("crush.os", std::env::consts::OS.into()),
            ("crush.arch", std::env::consts::ARCH.into()),
            ("crush.interactive", self.is_interactive.to_string()),
        ]
    }
}

/// The URL to post to. `endpoint` is either a base URL, like `OTEL_EXPORTER_OTLP_ENDPOINT`, or already the whole URL.
fn metrics_url(endpoint: &str) -> Option<Url> {
    let mut url = Url::parse(endpoint).ok()?;
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    let base = url.path().trim_end_matches('/').trim_end_matches(METRICS_PATH).to_owned();
    url.set_path(&(base + METRICS_PATH));
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metrics_path_is_added_once() {
        for (endpoint, expected) in [
            ("http://c:4318", "http://c:4318/v1/metrics"),
            ("http://c/v1/metrics/", "http://c/v1/metrics"),
            ("HTTPS://u:p@c/otlp/?key=1", "https://u:p@c/otlp/v1/metrics?key=1"),
        ] {
            assert_eq!(metrics_url(endpoint).unwrap().as_str(), expected);
        }
        assert_eq!(metrics_url("c:4318"), None);
    }
}
