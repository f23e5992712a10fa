//! The JSON objects that several of the REST API's routes or events share, in the shapes that Go Crush's clients
//! expect. A body that only one route uses is defined beside its handler.
//!
//! The name and the doc comments of a type that derives `JsonSchema` are published in the OpenAPI description.

pub(crate) mod event;
pub(crate) mod go;
pub(crate) mod message;
pub(crate) mod model;
pub(crate) mod permission;
pub(crate) mod prompt;
pub(crate) mod question;
pub(crate) mod servers;
pub(crate) mod session;
pub(crate) mod skill;
