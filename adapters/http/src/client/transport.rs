//! Requests to a server, on any kind of address.

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
pub(super) use reqwest::Method;
use reqwest::{Client, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Remote;
use crate::Address;
use crate::error::ErrorBody;

const MAX_ANSWER_BYTES: usize = 1 << 30;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub(super) struct Transport {
    client: Client,
    address: Address,
    token: Option<Secret>,
}

pub(super) enum TransportError {
    /// No server is there, or it is on its way out.
    Unavailable(Failure),
    Refused(Failure),
}

impl From<TransportError> for Failure {
    fn from((TransportError::Unavailable(failure) | TransportError::Refused(failure)): TransportError) -> Self {
        failure
    }
}

impl Transport {
    pub(super) fn new(Remote { address, token, .. }: &Remote) -> Result<Self, Failure> {
        let builder = crush_net::direct().map_err(|error| Failure::new(error.to_string()))?;
        let builder = match address {
            Address::Tcp(_) => builder,
            #[cfg(unix)]
            Address::Socket(path) => builder.unix_socket(path.clone()),
            #[cfg(windows)]
            Address::Pipe(name) => builder.windows_named_pipe(name.clone()),
            other => return Err(other.unsupported()),
        };
        let client = builder.pool_idle_timeout(Duration::from_secs(15)).build();
        let client = client.map_err(|error| Failure::new(crush_net::root_cause(&error)))?;
        Ok(Self { client, address: address.clone(), token: token.clone() })
    }

    /// `route` follows `/v1/`.
    pub(super) async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&(impl Serialize + Sync)>,
    ) -> Result<Response, TransportError> {
        self.check_owner()?;
        let authority = if let Address::Tcp(url) = &self.address { url.authority() } else { "localhost" };
        let mut request = self.client.request(method, format!("http://{authority}{}/v1/{route}", self.address.base()));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|error| {
            let (is_ours, cause) = (error.is_builder(), crush_net::root_cause(&error.without_url()));
            if is_ours {
                TransportError::Refused(Failure::new(format!("cannot send that to a server: {cause}")))
            } else {
                self.unreachable(&cause)
            }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let said = serde_json::from_slice(&crush_net::read_start(response, MAX_ERROR_BYTES).await);
        let failure = said.map_or_else(
            |_| self.version_mismatch(),
            |ErrorBody { message, hint }| Failure { hint, ..Failure::new(message) },
        );
        Err(match status {
            StatusCode::SERVICE_UNAVAILABLE => TransportError::Unavailable(failure),
            StatusCode::UNAUTHORIZED => TransportError::Refused(
                Failure::new(format!("the server at {} wants its token", self.address))
                    .hint("set CRUSH_SERVER_TOKEN to the one that it uses"),
            ),
            _ => TransportError::Refused(failure),
        })
    }

    pub(super) async fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<T, TransportError> {
        self.decode(self.send(Method::POST, route, Some(body)).await?).await
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, TransportError> {
        self.decode(self.send(Method::GET, route, None::<&()>).await?).await
    }

    async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T, TransportError> {
        let body = crush_net::read_all(response, MAX_ANSWER_BYTES)
            .await
            .map_err(|error| self.unreachable(&error.to_string()))?;
        serde_json::from_slice(&body).map_err(|_| TransportError::Refused(self.version_mismatch()))
    }

    fn unreachable(&self, cause: &str) -> TransportError {
        let failure = Failure::new(format!("cannot reach the server at {}: {cause}", self.address));
        TransportError::Unavailable(failure.hint("start it with `crush serve` and the same --host"))
    }

    pub(super) fn version_mismatch(&self) -> Failure {
        Failure::new(format!("the server at {} does not speak this version's protocol", self.address))
            .hint("close its other clients and stop it, or choose another address with --host")
    }

    /// Anyone can put a socket in a shared folder, and would be sent our environment.
    fn check_owner(&self) -> Result<(), TransportError> {
        #[cfg(unix)]
        if let Address::Socket(path) = &self.address
            && let Ok(socket) = path.metadata()
            && std::os::unix::fs::MetadataExt::uid(&socket) != rustix::process::geteuid().as_raw()
        {
            let failure = Failure::new(format!("{} belongs to another user", path.display()));
            return Err(TransportError::Refused(failure.hint("choose another address with --host")));
        }
        Ok(())
    }
}
