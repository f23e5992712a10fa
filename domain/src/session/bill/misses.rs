//! Finds the requests that missed the cache, and the cause of each miss.

use std::collections::HashMap;

use super::request::{BilledRequest, Miss, MissCause};
use crate::model::ModelRef;
use crate::model::cost::billable;
use crate::session::request::{PrefixBreak, Purpose, RequestRecord};

/// Providers cache in blocks, and only from a minimum size on. Neither is ever more than this many tokens, so a smaller
/// shortfall is rounding.
const ROUNDING_TOKENS: u64 = 4096;
/// Where a prompt is known to have been cached and the miss has a cause, only the end of a block is put down to rounding.
const BLOCK_TOKENS: u64 = 256;

/// Compares each step with the one that it follows. The steps of `models_without_cache` have no misses.
pub(super) fn explain(records: &[RequestRecord], models_without_cache: &[ModelRef]) -> Vec<BilledRequest> {
    let mut step_of_reply = HashMap::new();
    let mut last_reply_of_agent = HashMap::new();
    let mut billed = Vec::new();
    for record in records {
        let mut request = BilledRequest { record: record.clone(), miss: None };
        // A failed attempt may be the one that missed, and then its retry finds the cache written.
        let is_attempt_at_step = record.purpose == Purpose::FailedAttempt && record.follows.is_some();
        if record.purpose == Purpose::Step || is_attempt_at_step {
            let last_reply: Option<&Option<_>> = last_reply_of_agent.get(&record.subagent).copied();
            let follows_an_undo = last_reply.is_some_and(|reply| *reply != record.follows);
            if follows_an_undo && record.prefix_break.is_none() {
                request.record.prefix_break = Some(PrefixBreak::Undo);
            }
            if let Some(follows) = &record.follows
                && let Some(earlier) = step_of_reply.get(follows).copied()
                && !models_without_cache.contains(&record.model)
            {
                request.miss = miss_of(&request.record, earlier);
            }
            if let Some(reply) = &record.reply {
                last_reply_of_agent.insert(&record.subagent, &record.reply);
                step_of_reply.insert(reply, record);
            }
        }
        billed.push(request);
    }
    billed
}

/// Returns what `step` did not read from the cache of the prompt of `earlier`, unless that is only rounding.
fn miss_of(step: &RequestRecord, earlier: &RequestRecord) -> Option<Miss> {
    let usage = step.usage?;
    // Pruning or a summary makes the prompt shorter, and what is no longer sent is not missed.
    let earlier_usage = earlier.usage?;
    let expected = earlier_usage.context_tokens().saturating_sub(step.pruned_tokens).min(usage.context_tokens());
    let tokens = expected.saturating_sub(usage.cache_read);
    let pause = step.at.saturating_sub(earlier.at);
    let cause = match step.prefix_break {
        Some(prefix_break) => MissCause::Break(prefix_break),
        None if earlier.cache_seconds.is_some_and(|lifetime| pause > lifetime) => MissCause::Expiry,
        None if step.effort != earlier.effort || step.thinks != earlier.thinks => MissCause::ReasoningChange,
        None => MissCause::Unknown,
    };
    let was_cached = earlier_usage.cache_read > 0 || earlier_usage.cache_write > 0;
    let rounding = if was_cached && cause != MissCause::Unknown { BLOCK_TOKENS } else { ROUNDING_TOKENS };
    if tokens < rounding {
        return None;
    }
    Some(Miss { cause, tokens, cost: billable(tokens as f64 * step.miss_price / 1e6) })
}

/// Lists the models that never reported a cached token. A model's first step has nothing to read, so a model is only
/// judged once it has taken a second.
pub(super) fn models_without_cache(records: &[RequestRecord]) -> Vec<ModelRef> {
    let mut models = Vec::new();
    for record in records {
        if !models.contains(&record.model) {
            models.push(record.model.clone());
        }
    }
    models.retain(|model| {
        let own = || records.iter().filter(|record| record.model == *model);
        let steps = own().filter(|record| record.purpose == Purpose::Step).count();
        let has_cached =
            own().filter_map(|record| record.usage).any(|usage| usage.cache_read > 0 || usage.cache_write > 0);
        steps > 1 && !has_cached
    });
    models
}
