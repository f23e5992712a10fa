//! Builds and shares HTTP clients, and keeps their requests from being redirected to another server.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, StatusCode, Url};
use tokio::sync::OnceCell;

use crate::error::error_without_url;
use crate::network::{Network, Route};

const MAX_REDIRECTS: usize = 5;

/// A pool of connections, which its clones share. Creating one costs nothing, because all set-up waits for the first
/// request.
#[derive(Clone, Default)]
pub struct Http(Arc<Mutex<Arc<Pool>>>);

/// The clients for one set of network settings. reqwest fixes root certificates and proxies when a client is built, so
/// each [`Route`] gets its own client when it is first used.
#[derive(Default)]
struct Pool {
    network: Arc<Network>,
    /// The clients, indexed by a [`Route`]'s `needs_roots` and then by its `is_local`.
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Http {
    /// Creates a pool that uses the proxies and the private root certificates that these environment variables name.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let http = Self::default();
        http.configure(variable);
        http
    }

    /// Makes later requests use the proxies and the private roots that these variables name. Open connections are
    /// kept if nothing has changed.
    pub fn configure(&self, variable: impl Fn(&str) -> Option<String>) {
        let network = Network::new(variable);
        let mut pool = self.0.lock();
        if *pool.network != network {
            *pool = Arc::new(Pool { network: Arc::new(network), ..Pool::default() });
        }
    }

    fn pool(&self) -> Arc<Pool> {
        self.0.lock().clone()
    }

    /// Returns the shared client for requests to `url`'s origin. It follows no redirect to another origin.
    pub async fn client(&self, url: &Url) -> io::Result<Client> {
        let pool = self.pool();
        let network = Arc::clone(&pool.network);
        let route = network.route(url, is_local(url));
        let slot = &pool.clients[usize::from(route.needs_roots)][usize::from(route.is_local)];
        slot.get_or_try_init(|| build_pooled_client(network, route)).await.cloned()
    }

    /// Builds a client for one request, which connects only to `addresses` and follows no redirect.
    pub async fn pinned(&self, url: &Url, addresses: Vec<SocketAddr>) -> io::Result<Client> {
        let network = Arc::clone(&self.pool().network);
        let route = network.route(url, is_local(url));
        let host = url.host_str().unwrap_or_default().to_owned();
        let build = move || {
            let builder = network.builder(route)?.redirect(Policy::none());
            builder.resolve_to_addrs(&host, &addresses).build().map_err(io::Error::other)
        };
        tokio::task::spawn_blocking(build).await?
    }

    /// Sends `body`, with any user and password in `url` as basic authentication, and ignores the
    /// answer unless its status is a failure. An error never quotes the URL.
    pub async fn post_json(&self, url: &Url, body: String, timeout: Duration) -> io::Result<()> {
        let request = self.client(url).await?.post(url.clone()).header(CONTENT_TYPE, "application/json");
        let sent = request.body(body).timeout(timeout).send().await;
        let status = sent.map_err(error_without_url)?.status();
        if !status.is_success() {
            return Err(io::Error::other(format!("status {status}")));
        }
        Ok(())
    }
}

async fn build_pooled_client(network: Arc<Network>, route: Route) -> io::Result<Client> {
    let build = move || network.builder(route)?.redirect(Policy::custom(redirect)).build().map_err(io::Error::other);
    if route.needs_roots {
        // Reading the system's root certificates takes tens of milliseconds, so it is done on another thread.
        tokio::task::spawn_blocking(build).await?
    } else {
        build()
    }
}

/// Decides whether to follow a redirect. Any header may be a key, and the body is private too, so a request never
/// leaves its origin. Only the statuses 307 and 308 are followed, because the others would turn a `POST` into a `GET`.
fn redirect(attempt: Attempt<'_>) -> Action {
    let keeps_method = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let keeps_origin = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_method && keeps_origin && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// Starts a client for plain HTTP to a server that the user named. It uses no proxy and follows no redirect.
pub fn direct() -> io::Result<reqwest::ClientBuilder> {
    let route = Route { needs_roots: false, is_local: true };
    Ok(Network::default().builder(route)?.redirect(Policy::none()))
}

/// Whether a host can be reached only from this machine, so that no proxy may be used for it.
fn is_local(url: &Url) -> bool {
    is_loopback(url) || is_link_local(url)
}

/// Whether the URL's host is this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        // Servers announce themselves at 0.0.0.0, and that address reaches this machine too.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// Whether the URL's host is link-local, as a cloud's metadata service is. Such a host answers only the machine that
/// asks.
pub fn is_link_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "metadata.google.internal" || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_link_local())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_machine_is_known_by_each_of_its_names() {
        let is_local = |host: &str| is_loopback(&Url::parse(&format!("http://{host}:1/v1")).unwrap());
        for host in ["LocalHost", "localhost.", "llm.localhost", "127.8.0.1", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0"]
        {
            assert!(is_local(host), "{host}");
        }
        for host in ["localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1"] {
            assert!(!is_local(host), "{host}");
        }
    }
}
