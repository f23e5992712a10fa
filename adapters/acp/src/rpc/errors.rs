//! Builds the errors that the editor is sent.

use std::fmt::Display;

use agent_client_protocol_schema::v1::Error;
use crush_domain::failure::{Failure, Kind};
use crush_domain::text;

const MAX_MESSAGE_LENGTH: usize = 4000;

/// Replaces an error's standard message. The cause goes there because few editors show an error's `data`.
pub(crate) fn with_message(mut error: Error, message: impl Display) -> Error {
    error.message = text::head(&message.to_string(), MAX_MESSAGE_LENGTH).to_owned();
    error
}

pub(crate) fn invalid_request(message: impl Display) -> Error {
    with_message(Error::invalid_request(), message)
}

pub(crate) fn invalid_params(message: impl Display) -> Error {
    with_message(Error::invalid_params(), message)
}

/// Turns one of the engine's failures into the nearest JSON-RPC error.
pub(crate) fn from_failure(failure: Failure) -> Error {
    let error = match failure.kind {
        Kind::Invalid => Error::invalid_params(),
        Kind::NotFound => Error::resource_not_found(None),
        _ => Error::internal_error(),
    };
    with_message(error, failure)
}
