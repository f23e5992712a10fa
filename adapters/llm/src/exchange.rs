//! What each API's module provides: the request to send, and a decoder for its reply.

use reqwest::header::HeaderMap;

use crate::error::ProviderError;
use crate::reply::Reply;

/// A request in one API's terms, and the means to read its reply.
pub(crate) struct Exchange {
    /// The part of the URL that follows the base URL, including any query.
    pub path: String,
    /// The headers that belong to this API, including the one that carries the key.
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub decoder: Box<dyn Decoder>,
    /// Warnings for the user about how the request was written, such as a tool that had to be left out.
    pub notices: Vec<String>,
}

/// Reads one API's replies.
pub(crate) trait Decoder: Send {
    /// Adds to `reply` what `json` holds: one event of a stream, or a whole reply from a server that did not stream.
    fn decode(&mut self, json: &str, reply: &mut Reply) -> Result<(), ProviderError>;

    /// Whether `[DONE]` ends a reply that has given no finish reason.
    fn ends_with_done(&self) -> bool {
        false
    }

    /// Returns the token with which to ask for the reply's next segment, if the response has ended with one.
    fn take_continuation(&mut self) -> Option<String> {
        None
    }
}
