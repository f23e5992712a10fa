//! Helpers for every HTTP request: applying the network settings, and describing a failure without revealing its URL.

use crush_domain::environment::Environment;
use crush_net::Http;
use reqwest::Url;

/// Makes `http` use the proxy and the private CA that `env` names.
pub(crate) fn configure(http: &Http, env: &Environment) {
    http.configure(|name| env.get(name).map(str::to_owned));
}

/// Returns the host and the port. An error or a log shows no more of a URL, because the rest may hold a key.
pub(crate) fn host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

/// Says why a request could not be sent, with a hint if the server's certificate is not trusted.
pub(crate) fn describe_error(error: reqwest::Error) -> String {
    let cause = crush_net::root_cause(&error.without_url());
    if cause.contains("UnknownIssuer") {
        return format!("{cause}; name a private CA in SSL_CERT_FILE");
    }
    cause
}
