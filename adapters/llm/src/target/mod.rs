//! Where a request goes: its URL, and the headers that it carries.

pub(crate) mod aws_region;
mod headers;
mod url_text;
pub(crate) mod vertex;

use crush_domain::model::provider::{Api, Endpoint, ProviderType};
use reqwest::Url;

pub(crate) use self::headers::{add_extra_headers, add_model_headers, auth_headers};
pub(crate) use self::url_text::encode_segment;
use crate::error::ProviderError;

const AZURE_DOMAINS: [&str; 3] = ["openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"];

/// Joins the endpoint's base URL and `path`, either of which may have a query.
///
/// Users often write a base URL that already ends with the start of the path, such as `/v1`. That part is not repeated.
pub(crate) fn url(endpoint: &Endpoint, path: &str) -> Result<Url, ProviderError> {
    join(endpoint, &base_url(endpoint)?, path)
}

/// Returns the URL of a request in `api`, which may be another than the one that the base URL was written for.
pub(crate) fn model_url(endpoint: &Endpoint, api: Api, path: &str) -> Result<Url, ProviderError> {
    let configured = base_url(endpoint)?;
    if endpoint.kind.is_cloud() || api == endpoint.api("") {
        return join(endpoint, &configured, path);
    }
    let base = configured.trim_end_matches('/');
    // OpenCode and Azure serve each maker's API in a folder of its own.
    match (api, base.strip_suffix("/openai/v1")) {
        (Api::Messages, Some(root)) => join(endpoint, &format!("{root}/anthropic"), path),
        (Api::Gemini, Some(root)) => join(endpoint, &format!("{root}/google"), path),
        // OpenCode's older address has every API directly under its own version.
        (Api::Gemini, None) if endpoint.provider.starts_with("opencode-") => {
            join(endpoint, base, path.trim_start_matches("/v1beta"))
        }
        (Api::Gemini, None) => join(endpoint, base.trim_end_matches("/v1"), path),
        // Anthropic's base URLs end before the version, and OpenAI's paths start after it.
        (Api::Chat | Api::Responses, _) if endpoint.kind == ProviderType::Anthropic => {
            join(endpoint, base, &format!("/v1{path}"))
        }
        _ => join(endpoint, &configured, path),
    }
}

fn join(endpoint: &Endpoint, base: &str, path: &str) -> Result<Url, ProviderError> {
    let mut url = match Url::parse(base) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => {
            let provider = &endpoint.provider;
            let message = format!("the base_url of provider {provider:?} is not an http:// or https:// URL");
            return Err(ProviderError::rejected(message));
        }
    };
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let base_path = url.path().trim_end_matches('/');
    url.set_path(&format!("{base_path}{}", without_overlap(base_path, path)));
    if let Some((name, value)) = query.split_once('=') {
        url.query_pairs_mut().append_pair(name, value);
    }
    Ok(url)
}

/// Removes from `path` the longest run of leading segments that `base_path` ends with.
fn without_overlap<'a>(base_path: &str, path: &'a str) -> &'a str {
    if base_path.ends_with(path) {
        return "";
    }
    for (slash, _) in path.rmatch_indices('/') {
        if base_path.ends_with(&path[..slash]) {
            return &path[slash..];
        }
    }
    path
}

/// Returns the configured base URL or, for a cloud that has none, the one of its region.
pub(crate) fn base_url(endpoint: &Endpoint) -> Result<String, ProviderError> {
    match (endpoint.base_url.trim(), endpoint.kind) {
        ("", ProviderType::Bedrock) => {
            Ok(format!("https://bedrock-runtime.{}.amazonaws.com", aws_region::resolve(endpoint)?))
        }
        ("", ProviderType::GoogleVertex) => vertex::base_url(endpoint),
        ("", _) => Ok(String::new()),
        (configured, ProviderType::Azure) => Ok(azure_base_url(configured)),
        (configured, _) => Ok(configured.to_owned()),
    }
}

/// Azure's portal shows a resource under several hosts and paths. This maps each of them to the resource's one API.
fn azure_base_url(configured: &str) -> String {
    let base = if configured.contains("://") { configured.to_owned() } else { format!("https://{configured}") };
    if let Ok(url) = Url::parse(&base)
        && let Some(host) = url.host_str()
        && let Some((resource, domain)) = host.split_once('.')
        && AZURE_DOMAINS.contains(&domain)
    {
        return format!("https://{resource}.openai.azure.com/openai/v1");
    }
    base
}

/// Returns the endpoint without the `/v1` at the end of its base URL, where servers keep their own routes.
pub(crate) fn server_root(endpoint: &Endpoint) -> Endpoint {
    let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/v1").to_owned();
    Endpoint { base_url, ..endpoint.clone() }
}

/// Returns the path at which the endpoint lists its models.
pub(crate) fn models_path(endpoint: &Endpoint) -> &'static str {
    match endpoint.api("") {
        Api::Messages => "/v1/models",
        Api::Gemini => "/v1beta/models",
        Api::Chat | Api::Responses => "/models",
    }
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
    fn a_model_of_another_api_is_asked_where_the_gateway_serves_that() {
        let gemini = "/v1beta/models/m";
        for (provider, base, api, path, expected) in [
            ("opencode-go", "/go/openai/v1", Api::Messages, "/v1/messages", "/go/anthropic/v1/messages"),
            ("opencode-go", "/go/openai/v1", Api::Responses, "/responses", "/go/openai/v1/responses"),
            ("opencode-go", "/go/openai/v1/", Api::Gemini, gemini, "/go/google/v1beta/models/m"),
            ("opencode-zen", "/zen/v1", Api::Messages, "/v1/messages", "/zen/v1/messages"),
            ("opencode-zen", "/zen/v1", Api::Gemini, gemini, "/zen/v1/models/m"),
            ("p", "/v1", Api::Gemini, gemini, "/v1beta/models/m"),
        ] {
            let endpoint = Endpoint::new(provider, ProviderType::OpenaiCompat, format!("https://h{base}"));
            assert_eq!(model_url(&endpoint, api, path).unwrap().path(), expected);
        }
        for base in ["https://h", "https://h/v1"] {
            let endpoint = Endpoint::new("p", ProviderType::Anthropic, base);
            assert_eq!(model_url(&endpoint, Api::Responses, "/responses").unwrap().path(), "/v1/responses");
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
