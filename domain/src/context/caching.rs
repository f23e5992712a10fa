//! What a session's earlier requests say about the provider's cache.

use std::sync::Arc;

use super::compaction::CachePrices;
use crate::model::Model;
use crate::model::cache::{CacheTerms, CacheTtl, Lifetime, PastRequest};
use crate::model::cost::Prices;
use crate::model::family::{Extensions, Family};
use crate::session::Timestamp;
use crate::session::message::Message;

/// The lifetimes that a request with these extensions can choose between, if it has a choice.
pub fn terms(model: &Model, extensions: Extensions) -> Option<CacheTerms> {
    let family = Family::of(&model.id);
    if matches!(family, Family::Gpt(_)) && !extensions.cache_options {
        return None;
    }
    family.cache_terms()
}

/// The lifetime to ask for in the `next` request of a session.
pub fn lifetime(terms: CacheTerms, setting: CacheTtl, messages: &[Arc<Message>], next: PastRequest) -> Lifetime {
    let request_of = |reply: &Arc<Message>| Some(PastRequest { at: reply.created_at, tokens: reply.sent()?.tokens });
    let requests: Vec<_> = messages.iter().filter_map(request_of).chain([next]).collect();
    terms.choose(setting, &requests)
}

/// What keeping or breaking the cache would cost in a request of this many tokens that is sent `now`. Returns `None`
/// if the model's cache has no discount.
pub fn prices(model: &Model, messages: &[Arc<Message>], tokens: u64, now: Timestamp) -> Option<CachePrices> {
    let prices = Prices::of(model, tokens);
    let (last_at, last) = messages.iter().rev().find_map(|reply| Some((reply.created_at, reply.sent()?)))?;
    let lifetime = if last.is_cached_long { Lifetime::Long } else { Lifetime::Short };
    let miss = prices.of_miss(lifetime);
    if miss == 0.0 {
        return None;
    }
    let has_expired =
        Family::of(&model.id).cache_terms().is_some_and(|terms| now.saturating_sub(last_at) > terms.seconds(lifetime));
    Some(CachePrices { read: prices.cache_read, miss: if has_expired { 0.0 } else { miss } })
}
