//! Where a request goes, and its headers.

use crush_domain::provider::Endpoint;
use crush_ports::model::{ErrorKind, ModelRequest};
use reqwest::Url;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use crate::fault::Fault;

/// The base URL may already end in any start of `path`, such as `/v1`, and may have a query.
pub(crate) fn url(endpoint: &Endpoint, path: &str) -> Result<Url, Fault> {
    let parsed = Url::parse(&endpoint.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or_else(|| {
        let message = format!("the base_url of provider {:?} is not an http:// or https:// URL", endpoint.provider);
        Fault::known(ErrorKind::Rejected, message)
    })?;
    let base = url.path().trim_end_matches('/');
    let present =
        path.match_indices('/').map(|(at, _)| at).chain([path.len()]).rfind(|&at| base.ends_with(&path[..at]));
    url.set_path(&format!("{base}{}", &path[present.unwrap_or(0)..]));
    Ok(url)
}

/// All of a URL that an error or a log may show.
pub(crate) fn host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// The key as a bearer token, or in `header` if there is one and the key is not written as a token.
pub(crate) fn credentials(endpoint: &Endpoint, header: Option<&'static str>) -> Result<HeaderMap, Fault> {
    let key = endpoint.api_key.as_ref().map_or("", |key| key.expose().trim());
    let (name, value) = match (key.strip_prefix("Bearer "), header) {
        _ if key.is_empty() => return Ok(HeaderMap::new()),
        (None, Some(header)) => (HeaderName::from_static(header), key.to_owned()),
        (token, _) => (AUTHORIZATION, format!("Bearer {}", token.unwrap_or(key))),
    };
    let value = secret_value(&value).ok_or_else(|| {
        Fault::known(ErrorKind::Unauthorized, "the API key holds a line break or another control character")
    })?;
    Ok(HeaderMap::from_iter([(name, value)]))
}

/// Adds what every API gets, then the user's headers, which replace ours.
pub(crate) fn add_headers(headers: &mut HeaderMap, request: &ModelRequest<'_>) -> Result<(), Fault> {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream, application/json"));
    if let Ok(session) = HeaderValue::from_str(request.session)
        && !session.is_empty()
    {
        headers.insert("x-session-id", session.clone());
        headers.insert("x-session-affinity", session);
    }
    add_users_headers(headers, request.endpoint)
}

pub(crate) fn add_users_headers(headers: &mut HeaderMap, endpoint: &Endpoint) -> Result<(), Fault> {
    for (name, value) in &endpoint.headers {
        let header = HeaderName::try_from(name.trim()).ok().zip(secret_value(value.expose().trim()));
        let (name, mut value) = header.ok_or_else(|| {
            Fault::known(ErrorKind::Rejected, format!("the header {name:?} in extra_headers is not valid in HTTP"))
        })?;
        // A list of features, which adds to those that the request needs.
        if let Some(ours) = headers.get(&name).filter(|_| name == "anthropic-beta") {
            value = HeaderValue::from_bytes(&[value.as_bytes(), b",", ours.as_bytes()].concat()).unwrap_or(value);
        }
        headers.insert(name, value);
    }
    Ok(())
}

fn secret_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

#[cfg(test)]
mod tests {
    use crush_domain::provider::{Api, ProviderType};

    use super::*;

    #[test]
    fn no_part_of_the_path_is_doubled() {
        let join = |base| url(&Endpoint::new("p", ProviderType::Anthropic, Api::Messages, base), "/v1/messages");
        for base in ["https://h", " https://h/ ", "https://h/v1", "https://h/v1/", "https://h/v1/messages"] {
            assert_eq!(join(base).unwrap().as_str(), "https://h/v1/messages");
        }
        assert_eq!(join("http://h/dev1?k=v").unwrap().as_str(), "http://h/dev1/v1/messages?k=v");
        for base in ["", "localhost:1", "h/v1", "file:///v1"] {
            assert!(join(base).is_err(), "{base}");
        }
    }
}
