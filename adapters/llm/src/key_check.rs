//! Asks a provider whether it accepts an API key, without spending tokens.

use std::time::Duration;

use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError};

use crate::{network, small_request, target};

const TIMEOUT: Duration = Duration::from_secs(5);
/// How Bedrock's long-term and short-term keys start.
const BEDROCK_KEY_PREFIXES: [&str; 2] = ["ABSK", "bedrock-api-key-"];

/// Checks the endpoint's key. A status such as 404 passes, because not every provider has the route that is tried.
pub(crate) async fn check(http: &Http, endpoint: &Endpoint) -> Result<(), ModelError> {
    let path = match endpoint.kind {
        ProviderType::Bedrock => return check_bedrock(endpoint),
        // These providers list their models to anyone, so the list would prove nothing.
        ProviderType::Openrouter | ProviderType::Vercel | ProviderType::Hyper => "/credits",
        _ => target::models_path(endpoint),
    };
    let url = target::url(endpoint, path).map_err(|error| ModelError::new(ErrorKind::Rejected, error.message))?;
    let host = network::host(&url);
    let response = small_request::send_authorized(http, endpoint, url, None, TIMEOUT)
        .await
        .map_err(|cause| ModelError::new(ErrorKind::Unreachable, cause))?;
    let status = response.status.as_u16();
    let kind = match status {
        400 if endpoint.kind == ProviderType::Google => ErrorKind::Unauthorized,
        401 | 403 => ErrorKind::Unauthorized,
        500.. => ErrorKind::Server,
        _ => return Ok(()),
    };
    Err(ModelError::new(kind, format!("{host} answered {status}")))
}

/// Checks only the form of the key, because Bedrock has no free route that every key may use.
fn check_bedrock(endpoint: &Endpoint) -> Result<(), ModelError> {
    let key = endpoint.api_key.as_ref().map_or("", |key| key.expose());
    if BEDROCK_KEY_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
        return Ok(());
    }
    let message = format!("a Bedrock API key starts with {}", BEDROCK_KEY_PREFIXES.join(" or "));
    Err(ModelError::new(ErrorKind::Unauthorized, message))
}
