//! Applies the proxies and private root certificates that a company's network may require.

use std::io;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url};

const USER_AGENT: &str = concat!("crush-rs/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// The network settings that come from environment variables.
#[derive(Default, PartialEq)]
pub(crate) struct Network {
    https_proxy: Option<String>,
    http_proxy: Option<String>,
    /// The hosts that are reached without a proxy, in the syntax of `NO_PROXY`.
    no_proxy: String,
    /// The path of a PEM file with more root certificates to trust.
    roots_file: Option<String>,
}

/// What a client must be set up for, in order to reach one URL.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    /// Whether the server or the proxy uses TLS. Root certificates are slow to load, so only then are they loaded.
    pub needs_roots: bool,
    /// Whether the server is reached without any proxy.
    pub is_local: bool,
}

impl Network {
    pub(crate) fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let non_empty = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let in_any_case = |name: &str| non_empty(name).or_else(|| non_empty(&name.to_lowercase()));
        Self {
            https_proxy: in_any_case("HTTPS_PROXY").or_else(|| in_any_case("ALL_PROXY")),
            http_proxy: in_any_case("HTTP_PROXY").or_else(|| in_any_case("ALL_PROXY")),
            no_proxy: in_any_case("NO_PROXY").unwrap_or_default(),
            roots_file: non_empty("SSL_CERT_FILE"),
        }
    }

    pub(crate) fn route(&self, url: &Url, is_local: bool) -> Route {
        let has_tls_proxy = self.http_proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        let needs_roots = url.scheme() == "https" || (!is_local && has_tls_proxy);
        Route { needs_roots, is_local }
    }

    /// Starts a client for this route. If no variable names a proxy, the system's own settings apply.
    pub(crate) fn builder(&self, route: Route) -> io::Result<ClientBuilder> {
        // This fails only when a cryptography provider is installed already.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a tenth of the time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIMEOUT).referer(false);
        if route.needs_roots {
            builder = with_system_roots(builder, self.roots()?);
        } else {
            builder = builder.tls_certs_only([]);
        }
        if route.is_local {
            return Ok(builder.no_proxy());
        }
        if let Some(url) = &self.https_proxy {
            let proxy = Proxy::https(url).map_err(|_| invalid_proxy("HTTPS_PROXY"))?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.no_proxy)));
        }
        if let Some(url) = &self.http_proxy {
            let proxy = Proxy::http(url).map_err(|_| invalid_proxy("HTTP_PROXY"))?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.no_proxy)));
        }
        Ok(builder)
    }

    /// Reads the private root certificates.
    fn roots(&self) -> io::Result<Vec<Certificate>> {
        let Some(path) = &self.roots_file else { return Ok(Vec::new()) };
        let unusable = |cause: String| io::Error::other(format!("cannot use SSL_CERT_FILE {path}: {cause}"));
        let pem = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
        Certificate::from_pem_bundle(&pem).map_err(|error| unusable(crate::root_cause(&error)))
    }
}

/// The error names the variable and leaves out its value, which may hold a password.
fn invalid_proxy(variable: &str) -> io::Error {
    io::Error::other(format!("{variable} is not a URL"))
}

/// Trusts the system's root certificates as well as the private ones.
#[cfg(not(target_os = "android"))]
fn with_system_roots(builder: ClientBuilder, private: Vec<Certificate>) -> ClientBuilder {
    builder.tls_certs_merge(private)
}

/// Android's own verifier needs a Java machine, which Termux lacks, so its bundle of roots is read instead.
#[cfg(target_os = "android")]
fn with_system_roots(builder: ClientBuilder, private: Vec<Certificate>) -> ClientBuilder {
    let bundled = rustls_native_certs::load_native_certs().certs;
    builder.tls_certs_only(bundled.iter().flat_map(|root| Certificate::from_der(root)).chain(private))
}
