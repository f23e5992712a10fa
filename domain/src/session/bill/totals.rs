//! The bill as a whole, and sums over its requests.

use serde::{Deserialize, Serialize};

use super::misses;
use super::request::BilledRequest;
use crate::model::ModelRef;
use crate::model::cost::{Usage, billable};
use crate::session::request::RequestRecord;

/// Two sums of dollars that differ by less than this differ only by the rounding of floating-point numbers.
const ROUNDING_DOLLARS: f64 = 1e-9;

/// What a session has cost, with its sub-agents and its undone turns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bill {
    /// The total in US dollars.
    pub cost: f64,
    /// The part of the total that no record explains. Go Crush and earlier releases keep only a total.
    pub unrecorded_cost: f64,
    pub requests: Vec<BilledRequest>,
    /// The models that never reported a cached token, and so have no misses.
    pub models_without_cache: Vec<ModelRef>,
}

impl Bill {
    /// Works out the bill of a session from its stored total and its records.
    pub fn new(session_cost: f64, records: &[RequestRecord]) -> Self {
        let models_without_cache = misses::models_without_cache(records);
        let requests = misses::explain(records, &models_without_cache);
        let recorded = Totals::of(&requests).cost;
        let total = billable(session_cost);
        // The records hold more than the total if a request ended after the total was read, or a client has reset it.
        let cost = if recorded - total > ROUNDING_DOLLARS { recorded } else { total };
        let unrecorded_cost = if total - recorded > ROUNDING_DOLLARS { total - recorded } else { 0.0 };
        Self { cost, unrecorded_cost, requests, models_without_cache }
    }

    pub fn totals(&self) -> Totals {
        Totals::of(&self.requests)
    }
}

/// The sums over some requests.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Totals {
    pub requests: usize,
    pub usage: Usage,
    pub cost: f64,
    pub misses: usize,
    /// The part of `cost` that hits in place of the misses would have saved.
    pub miss_cost: f64,
}

impl Totals {
    pub fn of<'a>(requests: impl IntoIterator<Item = &'a BilledRequest>) -> Self {
        let mut totals = Self::default();
        for BilledRequest { record, miss } in requests {
            totals.requests += 1;
            totals.cost += billable(record.cost);
            totals.add_usage(record.usage.unwrap_or_default());
            if let Some(miss) = miss {
                totals.misses += 1;
                totals.miss_cost += miss.cost;
            }
        }
        totals
    }

    /// The share of the prompts' tokens that was read from the cache, from 0 to 1. It is `None` if none were counted.
    pub fn hit_rate(&self) -> Option<f64> {
        match self.usage.prompt_tokens() {
            0 => None,
            prompt_tokens => Some(self.usage.cache_read as f64 / prompt_tokens as f64),
        }
    }

    fn add_usage(&mut self, more: Usage) {
        let sum = &mut self.usage;
        sum.input = sum.input.saturating_add(more.input);
        sum.output = sum.output.saturating_add(more.output);
        sum.cache_read = sum.cache_read.saturating_add(more.cache_read);
        sum.cache_write = sum.cache_write.saturating_add(more.cache_write);
    }
}
