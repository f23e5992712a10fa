//! Asks a provider whether it takes a key, without spending tokens.

use std::time::Duration;

use crush_domain::provider::{Api, Endpoint, ProviderType};
use crush_net::Http;
use crush_ports::model::{ErrorKind, ModelError};

use crate::fault::Fault;
use crate::{messages, target};

const PATIENCE: Duration = Duration::from_secs(5);

/// Only a refusal of the key counts against it, since not every provider has the route.
pub(crate) async fn check(http: &Http, endpoint: &Endpoint) -> Result<(), ModelError> {
    let (path, headers) = match (endpoint.api, endpoint.kind) {
        (Api::Messages, _) => ("/v1/models", messages::credentials(endpoint)),
        // Its list of models is public.
        (Api::Chat, ProviderType::Openrouter) => ("/credits", target::credentials(endpoint, None)),
        (Api::Chat, _) => ("/models", target::credentials(endpoint, None)),
    };
    let unsent = |fault: Fault| ModelError::new(ErrorKind::Rejected, fault.message);
    let (url, mut headers) = (target::url(endpoint, path).map_err(unsent)?, headers.map_err(unsent)?);
    target::add_users_headers(&mut headers, endpoint).map_err(unsent)?;
    let host = target::host(&url);
    let unreachable = |cause: String| ModelError::new(ErrorKind::Unreachable, format!("cannot reach {host}: {cause}"));
    let client = http.client(&url).await.map_err(|error| unreachable(crush_net::root_cause(&error)))?;
    let response = client.get(url).headers(headers).timeout(PATIENCE).send().await;
    match response.map_err(|error| unreachable(crush_net::root_cause(&error.without_url())))?.status().as_u16() {
        status @ (401 | 403) => Err(ModelError::new(ErrorKind::Unauthorized, format!("{host} answered {status}"))),
        status @ 500.. => Err(ModelError::new(ErrorKind::Server, format!("{host} answered {status}"))),
        _ => Ok(()),
    }
}
