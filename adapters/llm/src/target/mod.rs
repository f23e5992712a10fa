//! Where a request goes, and its headers.

pub(crate) mod aws_region;

use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use crush_ports::model::{ErrorKind, ModelRequest};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use crate::error::ProviderError;

/// What may stand in a path as it is. Vertex AI's ids hold an `@`.
const PLAIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'@');
const AZURE_DOMAINS: [&str; 3] = ["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"];

/// The base URL may already end in any start of `path`, such as `/v1`. Either may have a query.
pub(crate) fn url(endpoint: &Endpoint, path: &str) -> Result<Url, ProviderError> {
    let base = match endpoint.base_url.trim() {
        "" => crate::cloud::base_url(endpoint)?,
        base if endpoint.kind == ProviderType::Azure => azure(base),
        base => base.to_owned(),
    };
    let mut url = Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        let message = format!("the base_url of provider {:?} is not an http:// or https:// URL", endpoint.provider);
        ProviderError::known(ErrorKind::Rejected, message)
    })?;
    let (base, (path, query)) = (url.path().trim_end_matches('/'), path.split_once('?').unwrap_or((path, "")));
    let present =
        path.match_indices('/').map(|(at, _)| at).chain([path.len()]).rfind(|&at| base.ends_with(&path[..at]));
    url.set_path(&format!("{base}{}", &path[present.unwrap_or(0)..]));
    if let Some((name, value)) = query.split_once('=') {
        url.query_pairs_mut().append_pair(name, value);
    }
    Ok(url)
}

/// The portal shows a resource under several hosts and paths, and all lead to one API.
fn azure(base: &str) -> String {
    let base = if base.contains("://") { base.to_owned() } else { format!("https://{base}") };
    let host = Url::parse(&base).ok().and_then(|url| Some(url.host_str()?.to_owned())).unwrap_or_default();
    match host.split_once('.').filter(|(_, domain)| AZURE_DOMAINS.contains(domain)) {
        Some((resource, _)) => format!("https://{resource}.openai.azure.com/openai/v1"),
        None => base,
    }
}

pub(crate) fn models_path(endpoint: &Endpoint) -> &'static str {
    match endpoint.api("") {
        Api::Messages => "/v1/models",
        Api::Gemini => "/v1beta/models",
        Api::Chat | Api::Responses => "/models",
    }
}

/// `text` as one segment of a path.
pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, PLAIN).to_string()
}

/// All of a URL that an error or a log may show.
pub(crate) fn host(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// The key in the provider's own header if it has one and the key is not written as a token, else as a bearer token.
pub(crate) fn credentials(endpoint: &Endpoint, api: Api) -> Result<HeaderMap, ProviderError> {
    let mut headers = HeaderMap::new();
    let is_plain_messages = api == Api::Messages && !endpoint.kind.is_cloud();
    if is_plain_messages {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    let header = match endpoint.kind {
        ProviderType::Azure => Some("api-key"),
        ProviderType::Google => Some("x-goog-api-key"),
        _ => (is_plain_messages && !endpoint.provider.starts_with("minimax")).then_some("x-api-key"),
    };
    let key = endpoint.api_key.as_ref().map_or("", |key| key.expose().trim());
    let (name, value) = match (key.strip_prefix("Bearer "), header) {
        _ if key.is_empty() => return Ok(headers),
        (None, Some(header)) => (HeaderName::from_static(header), key.to_owned()),
        (token, _) => (AUTHORIZATION, format!("Bearer {}", token.unwrap_or(key))),
    };
    let value = secret_value(&value).ok_or_else(|| {
        ProviderError::known(ErrorKind::Unauthorized, "the API key holds a line break or another control character")
    })?;
    headers.insert(name, value);
    Ok(headers)
}

/// Adds what every API gets, then the user's headers, which replace ours.
pub(crate) fn add_headers(headers: &mut HeaderMap, request: &ModelRequest<'_>) -> Result<(), ProviderError> {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    // Bedrock takes this for the type of the events inside its own stream.
    let is_bedrock = request.endpoint.kind == ProviderType::Bedrock;
    let accepted = if is_bedrock { "application/json" } else { "text/event-stream, application/json" };
    headers.insert(ACCEPT, HeaderValue::from_static(accepted));
    if let Ok(session) = HeaderValue::from_str(request.session)
        && !session.is_empty()
    {
        headers.insert("x-session-id", session.clone());
        headers.insert("x-session-affinity", session);
    }
    add_extra_headers(headers, request.endpoint)
}

pub(crate) fn add_extra_headers(headers: &mut HeaderMap, endpoint: &Endpoint) -> Result<(), ProviderError> {
    for (name, value) in &endpoint.headers {
        let header = HeaderName::try_from(name.trim()).ok().zip(secret_value(value.expose().trim()));
        let (name, mut value) = header.ok_or_else(|| {
            ProviderError::known(
                ErrorKind::Rejected,
                format!("the header {name:?} in extra_headers is not valid in HTTP"),
            )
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
    use super::*;

    #[test]
    fn no_part_of_the_path_is_doubled() {
        let join = |base| url(&Endpoint::new("p", ProviderType::Anthropic, base), "/v1/messages");
        for base in ["https://h", " https://h/ ", "https://h/v1", "https://h/v1/", "https://h/v1/messages"] {
            assert_eq!(join(base).unwrap().as_str(), "https://h/v1/messages");
        }
        assert_eq!(join("http://h/dev1?k=v").unwrap().as_str(), "http://h/dev1/v1/messages?k=v");
        for base in ["", "localhost:1", "h/v1", "file:///v1"] {
            assert!(join(base).is_err(), "{base}");
        }
    }

    #[test]
    fn every_address_of_an_azure_resource_leads_to_its_api() {
        let join = |base| String::from(url(&Endpoint::new("p", ProviderType::Azure, base), "/responses").unwrap());
        for base in [
            "r.openai.azure.com",
            "https://R.cognitiveservices.azure.com/",
            "https://r.services.ai.azure.com/api/x?v=1",
        ] {
            assert_eq!(join(base), "https://r.openai.azure.com/openai/v1/responses");
        }
        assert_eq!(join("gate.example/ai"), "https://gate.example/ai/responses");
    }
}
