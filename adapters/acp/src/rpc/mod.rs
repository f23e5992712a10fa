//! JSON-RPC 2.0 over a pair of byte streams, with one message on each line.

pub(crate) mod errors;
mod peer;
mod reader;

pub(crate) use self::peer::{Peer, PendingResponse, to_json};
pub(crate) use self::reader::{Incoming, Reader, parse_params};
