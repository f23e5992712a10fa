//! Why a connection or a request failed. rmcp's errors are sorted here by what can be done about them.

use std::error::Error;
use std::fmt;

use rmcp::model::ErrorCode;
use rmcp::service::{ClientInitializeError, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpError;

type HttpError = StreamableHttpError<reqwest::Error>;

/// A failure whose text may hold secrets. It is redacted before it is shown.
pub(crate) enum McpError {
    /// Trying again is no use, because the settings or the request are at fault.
    Permanent(String),
    /// The connection failed, and a new one may work.
    Transient(String),
    /// The server wants other credentials. `challenge` is its `WWW-Authenticate` header, and may be empty.
    Unauthorized { challenge: String },
}

impl McpError {
    pub(crate) fn connection_closed() -> Self {
        Self::Transient("it closed the connection".into())
    }

    /// Picks the more telling error of a server that has refused both the handshake and discovery.
    pub(crate) fn of_both_openings(handshake: ClientInitializeError, discovery: ClientInitializeError) -> Self {
        let has_no_handshake = matches!(
            &handshake,
            ClientInitializeError::JsonRpcError(error) if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION
        );
        let discovery = Self::from(discovery);
        if has_no_handshake || matches!(discovery, Self::Unauthorized { .. }) { discovery } else { handshake.into() }
    }

    /// Only an HTTP error can ask for credentials.
    fn from_transport(error: &(dyn Error + 'static)) -> Self {
        match http_cause(error) {
            Some(http_error) => Self::from(http_error),
            None => Self::Transient(crush_net::root_cause(error)),
        }
    }
}

/// Whether a failed handshake may be the answer of a server that speaks only a revision without one. The protocol
/// leaves the error's code to the server, and over HTTP it may be a bare status.
pub(crate) fn may_want_discovery(handshake: &ClientInitializeError) -> bool {
    match handshake {
        ClientInitializeError::JsonRpcError(error) => error.code != ErrorCode::INTERNAL_ERROR,
        ClientInitializeError::TransportError { error, .. } => {
            matches!(http_cause(&*error.error), Some(HttpError::UnexpectedServerResponse(_)))
        }
        _ => false,
    }
}

fn http_cause<'e>(error: &'e (dyn Error + 'static)) -> Option<&'e HttpError> {
    let mut causes = std::iter::successors(Some(error), |&error| error.source());
    causes.find_map(|cause| cause.downcast_ref::<HttpError>())
}

impl fmt::Display for McpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Permanent(cause) | Self::Transient(cause) => f.write_str(cause),
            Self::Unauthorized { .. } => f.write_str("it refused access; check its headers, or set oauth to true"),
        }
    }
}

impl From<&HttpError> for McpError {
    fn from(error: &HttpError) -> Self {
        match error {
            // This error's own text is not used, because it quotes the URL, which may hold a key.
            HttpError::Client(error) => match error.status() {
                Some(status) => Self::Transient(format!("it answered {status}")),
                None => Self::Transient(crush_net::root_cause(error.source().unwrap_or(&fmt::Error))),
            },
            HttpError::HttpStatus(response) if response.status == 401 => {
                Self::Unauthorized { challenge: String::new() }
            }
            error => match error.auth_challenge() {
                Some(challenge) => Self::Unauthorized { challenge: challenge.into() },
                None => Self::Transient(error.to_string()),
            },
        }
    }
}

impl From<ClientInitializeError> for McpError {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => Self::from_transport(&*error.error),
            ClientInitializeError::ConnectionClosed(_) => Self::connection_closed(),
            ClientInitializeError::NoCompatibleProtocolVersion { server_supported, .. } => {
                let versions: Vec<_> = server_supported.iter().map(ToString::to_string).collect();
                Self::Permanent(format!(
                    "it speaks only unknown revisions of MCP ({}); update Crush",
                    versions.join(", ")
                ))
            }
            error => Self::Transient(error.to_string()),
        }
    }
}

impl From<ServiceError> for McpError {
    fn from(error: ServiceError) -> Self {
        // rmcp has no variant for a message that is too long, and its own words for that are meant for programmers.
        if error.to_string().contains("maximum line length") {
            return Self::Permanent("its answer is over 16 MiB".into());
        }
        match error {
            ServiceError::McpError(error) => Self::Permanent(error.message.into()),
            ServiceError::TransportSend(error) => Self::from_transport(&*error.error),
            ServiceError::TransportClosed => Self::connection_closed(),
            error => Self::Transient(error.to_string()),
        }
    }
}
