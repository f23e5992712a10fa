//! The proxies and the private roots of a workplace.

use std::io;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url};

const USER_AGENT: &str = concat!("crush-rs/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default, PartialEq)]
pub(crate) struct Network {
    https_proxy: Option<String>,
    http_proxy: Option<String>,
    no_proxy: String,
    roots_file: Option<String>,
}

impl Network {
    pub(crate) fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let in_any_case = |name: &str| set(name).or_else(|| set(&name.to_lowercase()));
        Self {
            https_proxy: in_any_case("HTTPS_PROXY").or_else(|| in_any_case("ALL_PROXY")),
            http_proxy: in_any_case("HTTP_PROXY").or_else(|| in_any_case("ALL_PROXY")),
            no_proxy: in_any_case("NO_PROXY").unwrap_or_default(),
            roots_file: set("SSL_CERT_FILE"),
        }
    }

    pub(crate) fn needs_roots(&self, url: &Url, is_local: bool) -> bool {
        let has_tls_proxy = self.http_proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        url.scheme() == "https" || (!is_local && has_tls_proxy)
    }

    /// With no proxy named, the system's own settings apply.
    pub(crate) fn builder(&self, needs_roots: bool, is_local: bool) -> io::Result<ClientBuilder> {
        // This fails only when a provider is installed already.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a tenth of the time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIMEOUT).referer(false);
        let builder = if needs_roots { with_system_roots(builder, self.roots()?) } else { builder.tls_certs_only([]) };
        if is_local {
            return Ok(builder.no_proxy());
        }
        let proxies = [
            ("HTTPS_PROXY", self.https_proxy.as_ref().map(Proxy::https)),
            ("HTTP_PROXY", self.http_proxy.as_ref().map(Proxy::http)),
        ];
        proxies.into_iter().try_fold(builder, |builder, (name, proxy)| match proxy {
            Some(Ok(proxy)) => Ok(builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.no_proxy)))),
            // The value may hold a password.
            Some(Err(_)) => Err(io::Error::other(format!("{name} is not a URL"))),
            None => Ok(builder),
        })
    }

    fn roots(&self) -> io::Result<Vec<Certificate>> {
        let Some(path) = &self.roots_file else { return Ok(Vec::new()) };
        let unusable = |cause: String| io::Error::other(format!("cannot use SSL_CERT_FILE {path}: {cause}"));
        let pem = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
        Certificate::from_pem_bundle(&pem).map_err(|error| unusable(crate::root_cause(&error)))
    }
}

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
