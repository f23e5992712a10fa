//! Sends HTTP requests to a server at any kind of address, and turns error responses into failures.

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::secret::Secret;
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::address::Address;
use crate::wire::ErrorBody;

/// The limit is high because one answer can hold a whole session.
const MAX_ANSWER_BYTES: usize = 1 << 30;
const MAX_ERROR_BYTES: usize = 64 << 10;
const IDLE_CONNECTION_TIMEOUT: Duration = Duration::from_secs(15);

/// An HTTP client for one server. In its methods, `route` is the part of the URL after `/v1/`.
pub(super) struct Transport {
    client: Client,
    address: Address,
    token: Option<Secret>,
}

pub(super) enum TransportError {
    /// No server is there, or it is shutting down. Starting one, or trying again, may help.
    Unavailable(Failure),
    /// The request failed for another reason, which starting a server would not fix.
    Refused(Failure),
}

impl From<TransportError> for Failure {
    fn from(error: TransportError) -> Self {
        match error {
            TransportError::Unavailable(failure) | TransportError::Refused(failure) => failure,
        }
    }
}

impl Transport {
    pub(super) fn new(address: Address, token: Option<Secret>) -> Result<Self, Failure> {
        let builder = crush_net::direct().map_err(|error| Failure::new(error.to_string()))?;
        let builder = match &address {
            Address::Tcp(_) => builder,
            #[cfg(unix)]
            Address::Socket(path) => builder.unix_socket(path.clone()),
            #[cfg(windows)]
            Address::Pipe(name) => builder.windows_named_pipe(name.clone()),
            other => return Err(other.unsupported()),
        };
        let client = builder
            .pool_idle_timeout(IDLE_CONNECTION_TIMEOUT)
            .build()
            .map_err(|error| Failure::new(crush_net::root_cause(&error)))?;
        Ok(Self { client, address, token })
    }

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    /// Sends a request that has no body.
    pub(super) async fn send_empty(&self, method: Method, route: &str) -> Result<Response, TransportError> {
        self.send(self.request(method, route)).await
    }

    /// Posts `body` as JSON, and returns the response unread.
    pub(super) async fn post(&self, route: &str, body: &(impl Serialize + Sync)) -> Result<Response, TransportError> {
        self.send(self.request(Method::POST, route).json(body)).await
    }

    pub(super) async fn get_json<T: DeserializeOwned>(&self, route: &str) -> Result<T, TransportError> {
        let response = self.send_empty(Method::GET, route).await?;
        self.read_json(response).await
    }

    pub(super) async fn post_json<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<T, TransportError> {
        let response = self.post(route, body).await?;
        self.read_json(response).await
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let authority = match &self.address {
            Address::Tcp(url) => url.authority(),
            Address::Socket(_) | Address::Pipe(_) => "localhost",
        };
        let request = self.client.request(method, format!("http://{authority}{}/v1/{route}", self.address.base_path()));
        match &self.token {
            Some(token) => request.bearer_auth(token.expose()),
            None => request,
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, TransportError> {
        self.check_socket_owner()?;
        let response = request.send().await.map_err(|error| self.send_error(error))?;
        if !response.status().is_success() {
            return Err(self.read_error(response).await);
        }
        Ok(response)
    }

    fn send_error(&self, error: reqwest::Error) -> TransportError {
        let is_invalid_request = error.is_builder();
        let cause = crush_net::root_cause(&error.without_url());
        if is_invalid_request {
            return TransportError::Refused(Failure::new(format!("cannot send that to a server: {cause}")));
        }
        self.unreachable(&cause)
    }

    async fn read_error(&self, response: Response) -> TransportError {
        let status = response.status();
        let body = crush_net::read_start(response, MAX_ERROR_BYTES).await;
        let failure = match serde_json::from_slice(&body) {
            Ok(ErrorBody { message, hint }) => Failure { hint, ..Failure::new(message) },
            Err(_) => self.version_mismatch(),
        };
        match status {
            StatusCode::SERVICE_UNAVAILABLE => TransportError::Unavailable(failure),
            StatusCode::UNAUTHORIZED => TransportError::Refused(
                Failure::new(format!("the server at {} wants its token", self.address))
                    .hint("set CRUSH_SERVER_TOKEN to the one that it uses"),
            ),
            _ => TransportError::Refused(failure),
        }
    }

    async fn read_json<T: DeserializeOwned>(&self, response: Response) -> Result<T, TransportError> {
        let body = crush_net::read_all(response, MAX_ANSWER_BYTES)
            .await
            .map_err(|error| self.unreachable(&error.to_string()))?;
        serde_json::from_slice(&body).map_err(|_| TransportError::Refused(self.version_mismatch()))
    }

    fn unreachable(&self, cause: &str) -> TransportError {
        let failure = Failure::new(format!("cannot reach the server at {}: {cause}", self.address));
        TransportError::Unavailable(failure.hint("start it with `crush serve` and the same --host"))
    }

    /// The error for a response that cannot be decoded.
    pub(super) fn version_mismatch(&self) -> Failure {
        Failure::new(format!("the server at {} does not speak this version's protocol", self.address))
            .hint("close its other clients and stop it, or choose another address with --host")
    }

    /// Refuses a socket of another user. Anyone can put a socket in a shared folder, and would be sent our environment.
    fn check_socket_owner(&self) -> Result<(), TransportError> {
        #[cfg(unix)]
        if let Address::Socket(path) = &self.address
            && let Ok(metadata) = path.metadata()
            && std::os::unix::fs::MetadataExt::uid(&metadata) != rustix::process::geteuid().as_raw()
        {
            let failure = Failure::new(format!("{} belongs to another user", path.display()));
            return Err(TransportError::Refused(failure.hint("choose another address with --host")));
        }
        Ok(())
    }
}
