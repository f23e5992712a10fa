//! Where batches go.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crush_domain::secret::Secret;
use crush_net::{Http, Url};
use crush_ports::config::SettingsStore;
use tokio::sync::OnceCell;

use crate::batch::{Batch, Labels};
use crate::device;

const SIGNAL_PATH: &str = "/v1/metrics";
/// Less than a period, so that batches never pile up.
const TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Collector {
    url: Url,
    http: Http,
    /// It names the proxy and the private CA.
    config: Arc<dyn SettingsStore>,
    is_interactive: bool,
    device: OnceCell<String>,
}

impl Collector {
    pub(crate) fn new(endpoint: &Secret, config: Arc<dyn SettingsStore>, is_interactive: bool) -> Option<Self> {
        Some(Self {
            url: metrics_url(endpoint.expose())?,
            http: Http::default(),
            config,
            is_interactive,
            device: OnceCell::new(),
        })
    }

    /// A batch that fails is dropped: sent again, it might be counted twice.
    pub(crate) async fn send(self: Arc<Self>, batch: Batch) {
        if batch.is_empty() {
            return;
        }
        let ended = SystemTime::now();
        let body = batch.to_otlp(&self.resource().await, ended).to_string();
        let env = self.config.settings().own_env();
        self.http.configure(|name| env.get(name).map(str::to_owned));
        if let Err(error) = self.http.post_json(&self.url, body, TIMEOUT).await {
            tracing::warn!(collector = self.url.origin().ascii_serialization(), %error, "could not send metrics");
        }
    }

    async fn resource(&self) -> Labels {
        let device =
            self.device.get_or_init(|| async { tokio::task::spawn_blocking(device::id).await.unwrap_or_default() });
        vec![
            ("service.name", "crush-rs".into()),
            ("service.version", env!("CARGO_PKG_VERSION").into()),
            ("device.id", device.await.clone()),
            ("crush.os", std::env::consts::OS.into()),
            ("crush.arch", std::env::consts::ARCH.into()),
            ("crush.interactive", self.is_interactive.to_string()),
        ]
    }
}

/// Takes a base URL, as `OTEL_EXPORTER_OTLP_ENDPOINT` is, or the whole one.
fn metrics_url(endpoint: &str) -> Option<Url> {
    let mut url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let base = url.path().trim_end_matches('/').trim_end_matches(SIGNAL_PATH).to_owned();
    url.set_path(&(base + SIGNAL_PATH));
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signals_path_is_added_once() {
        for (typed, used) in [
            ("http://c:4318", "http://c:4318/v1/metrics"),
            ("http://c/v1/metrics/", "http://c/v1/metrics"),
            ("HTTPS://u:p@c/otlp/?key=1", "https://u:p@c/otlp/v1/metrics?key=1"),
        ] {
            assert_eq!(metrics_url(typed).unwrap().as_str(), used);
        }
        assert_eq!(metrics_url("c:4318"), None);
    }
}
