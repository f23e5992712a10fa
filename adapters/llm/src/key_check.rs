//! Asks a provider whether it takes a key, without spending tokens.

use std::time::Duration;

use crush_domain::model::provider::{Endpoint, ProviderType};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError};

use crate::{small_request, target};

const TIMEOUT: Duration = Duration::from_secs(5);
/// Of long-term and short-term keys.
const BEDROCK_PREFIXES: [&str; 2] = ["ABSK", "bedrock-api-key-"];

/// Only a refusal of the key counts against it, since not every provider has the route.
pub(crate) async fn check(http: &Http, endpoint: &Endpoint) -> Result<(), ModelError> {
    let path = match endpoint.kind {
        ProviderType::Bedrock => return check_bedrock(endpoint),
        // Their lists of models are public.
        ProviderType::Openrouter | ProviderType::Vercel | ProviderType::Hyper => "/credits",
        _ => target::models_path(endpoint),
    };
    let url = target::url(endpoint, path).map_err(|error| ModelError::new(ErrorKind::Rejected, error.message))?;
    let host = target::host(&url);
    let answer = small_request::ask(http, endpoint, url, None, TIMEOUT).await;
    let status = answer.map_err(|cause| ModelError::new(ErrorKind::Unreachable, cause))?.status.as_u16();
    let kind = match status {
        400 if endpoint.kind == ProviderType::Google => ErrorKind::Unauthorized,
        401 | 403 => ErrorKind::Unauthorized,
        500.. => ErrorKind::Server,
        _ => return Ok(()),
    };
    Err(ModelError::new(kind, format!("{host} answered {status}")))
}

/// It has no free route that every key may use.
fn check_bedrock(endpoint: &Endpoint) -> Result<(), ModelError> {
    let key = endpoint.api_key.as_ref().map_or("", |key| key.expose());
    if BEDROCK_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
        return Ok(());
    }
    let message = format!("a Bedrock API key starts with {}", BEDROCK_PREFIXES.join(" or "));
    Err(ModelError::new(ErrorKind::Unauthorized, message))
}
