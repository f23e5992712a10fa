use std::error::Error;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, StatusCode, Url};
use tokio::sync::OnceCell;

use crate::network::Network;

const MAX_REDIRECTS: usize = 5;

/// Pooled connections, which clones share. Making one costs nothing: all set-up waits for the first request.
#[derive(Clone, Default)]
pub struct Http(Arc<Mutex<Arc<Pool>>>);

/// reqwest fixes roots and proxies when a client is built, so there is one client for each pairing of the two that
/// comes to be used.
#[derive(Default)]
struct Pool {
    network: Arc<Network>,
    clients: [[OnceCell<Client>; 2]; 2],
}

impl Http {
    /// With the proxies and the private roots that these variables name.
    pub fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let http = Self::default();
        http.configure(variable);
        http
    }

    /// Makes later requests use the proxies and the private roots that these variables name. Open connections are
    /// kept if nothing has changed.
    pub fn configure(&self, variable: impl Fn(&str) -> Option<String>) {
        let network = Network::new(variable);
        let mut pool = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *pool.network != network {
            *pool = Arc::new(Pool { network: Arc::new(network), ..Pool::default() });
        }
    }

    fn pool(&self) -> Arc<Pool> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The client for requests to `url`'s origin. It follows no redirect to another.
    pub async fn client(&self, url: &Url) -> io::Result<Client> {
        let pool = self.pool();
        let network = Arc::clone(&pool.network);
        let is_local = is_loopback(url) || is_link_local(url);
        let needs_roots = network.needs_roots(url, is_local);
        let build = move || {
            network.builder(needs_roots, is_local)?.redirect(Policy::custom(redirect)).build().map_err(io::Error::other)
        };
        // Reading the system's root certificates takes tens of milliseconds.
        let init = || async { if needs_roots { tokio::task::spawn_blocking(build).await? } else { build() } };
        pool.clients[usize::from(needs_roots)][usize::from(is_local)].get_or_try_init(init).await.cloned()
    }

    /// A client for one request, which connects only to `addresses` and follows no redirect.
    pub async fn pinned(&self, url: &Url, addresses: Vec<SocketAddr>) -> io::Result<Client> {
        let network = Arc::clone(&self.pool().network);
        let is_local = is_loopback(url) || is_link_local(url);
        let needs_roots = network.needs_roots(url, is_local);
        let host = url.host_str().unwrap_or_default().to_owned();
        let build = move || {
            let builder = network.builder(needs_roots, is_local)?.redirect(Policy::none());
            builder.resolve_to_addrs(&host, &addresses).build().map_err(io::Error::other)
        };
        tokio::task::spawn_blocking(build).await?
    }

    /// Sends `body`, with any user and password in `url` as basic authentication, and ignores the
    /// answer unless its status is a failure. An error never quotes the URL.
    pub async fn post_json(&self, url: &Url, body: String, timeout: Duration) -> io::Result<()> {
        let request = self.client(url).await?.post(url.clone()).header(CONTENT_TYPE, "application/json");
        let sent = request.body(body).timeout(timeout).send().await;
        let status = sent.map_err(|error| io::Error::other(root_cause(&error.without_url())))?.status();
        if status.is_success() { Ok(()) } else { Err(io::Error::other(format!("status {status}"))) }
    }
}

/// Any header may be a key, and the body is private too, so a request never leaves its origin.
/// Other statuses than these two would turn a `POST` into a `GET`.
fn redirect(attempt: Attempt<'_>) -> Action {
    let keeps_method = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_method && stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

/// For plain HTTP to a server that the user named: through no proxy, and following no redirect.
pub fn direct() -> io::Result<reqwest::ClientBuilder> {
    Ok(Network::default().builder(false, true)?.redirect(Policy::none()))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        // Servers announce themselves at 0.0.0.0, and that address reaches this machine too.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// A cloud's metadata service, which answers only the machine that asks.
pub fn is_link_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "metadata.google.internal" || host.parse::<Ipv4Addr>().is_ok_and(|address| address.is_link_local())
}

/// The innermost reason, such as `Connection refused`. The outer layers say less, and quote the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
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
