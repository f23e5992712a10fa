//! One request on a bill.

use serde::{Deserialize, Serialize};

use crate::session::request::{PrefixBreak, RequestRecord};

/// The record of a request, with what a comparison with the earlier requests shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BilledRequest {
    /// Its `prefix_break` is set for an undo too, which the stored record may not know of.
    pub record: RequestRecord,
    pub miss: Option<Miss>,
}

/// Tokens that an earlier request had sent, and that the provider did not read from its cache.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Miss {
    pub cause: MissCause,
    pub tokens: u64,
    /// How many more US dollars these tokens cost than if they had been read from the cache.
    pub cost: f64,
}

/// Why a request missed the cache.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MissCause {
    /// The request did not begin with the whole of the one before it.
    Break(PrefixBreak),
    /// The pause before the request was longer than the cache's lifetime.
    Expiry,
    /// The user changed how hard the model reasons.
    ReasoningChange,
    /// Nothing that was sent had changed, so the cause is on the provider's side.
    Unknown,
}
