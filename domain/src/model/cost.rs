//! The token counts of a request, and what they cost.

use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::model::cache::{Lifetime, READ_FACTOR, SHORT_WRITE_FACTOR};
use crate::model::family::Family;

/// The tokens of one request. The four main counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The input tokens that were neither read from the cache nor written to it.
    pub input: u64,
    /// All tokens that the model generated, reasoning included.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that was written for the long lifetime.
    #[serde(default)]
    pub cache_write_long: u64,
    /// The part of the input that was sent again to get the later segments of one long reply.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeated_input: u64,
    /// What a gateway says that it charged, in billionths of a dollar.
    pub billed: Option<u64>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// All input tokens, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// The size of the conversation that was sent, which counts once however often it was paid for.
    pub fn context_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_sub(self.repeated_input)
    }

    /// The cost in US dollars: what the gateway billed, or else the tokens at the model's prices.
    pub fn cost(&self, model: &Model) -> f64 {
        if let Some(billed) = self.billed {
            return billed as f64 / 1e9;
        }
        let prices = Prices::of(model, self.context_tokens());
        let long_writes = self.cache_write_long.min(self.cache_write);
        let priced = [
            (self.input, prices.input),
            (self.output, prices.output),
            (self.cache_write - long_writes, prices.cache_write),
            (long_writes, prices.cache_write_long),
            (self.cache_read, prices.cache_read),
        ];
        priced.iter().map(|&(tokens, price)| tokens as f64 * price.max(0.0)).sum::<f64>() / 1e6
    }
}

/// The prices of a long request. They apply to all of its tokens, not only to those past the threshold.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PriceTier {
    /// The tier applies to a prompt of more than this many tokens, cached ones included.
    pub above_tokens: u64,
    /// What the prices of input and of the cache are multiplied by.
    pub input_factor: f64,
    /// What the price of output is multiplied by.
    pub output_factor: f64,
}

impl PriceTier {
    pub(super) fn is_dearer(&self) -> bool {
        self.input_factor > 1.0 || self.output_factor > 1.0
    }
}

/// A model's prices, in US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_write: f64,
    /// The price of writing to the cache for the long lifetime.
    pub cache_write_long: f64,
    pub cache_read: f64,
}

impl Prices {
    /// How much more a million tokens cost if they have to be written to the cache again, and cannot be read from it.
    pub fn of_miss(&self, lifetime: Lifetime) -> f64 {
        let write = if lifetime == Lifetime::Long { self.cache_write_long } else { self.cache_write };
        (write - self.cache_read).max(0.0)
    }

    /// The prices for a request whose prompt has this many tokens.
    pub fn of(model: &Model, prompt_tokens: u64) -> Self {
        let base = Self::below_tiers(model);
        let reached = model.price_tiers.iter().filter(|tier| prompt_tokens > tier.above_tokens);
        let Some(tier) = reached.max_by_key(|tier| tier.above_tokens) else { return base };
        Self {
            input: base.input * tier.input_factor,
            output: base.output * tier.output_factor,
            cache_write: base.cache_write * tier.input_factor,
            cache_write_long: base.cache_write_long * tier.input_factor,
            cache_read: base.cache_read * tier.input_factor,
        }
    }

    fn below_tiers(model: &Model) -> Self {
        let input = model.cost_per_1m_in;
        let mut cache_write = model.cost_per_1m_in_cached;
        let mut cache_read = model.cost_per_1m_out_cached;
        // Some entries of the catalog have the two cache prices the other way round, or only the read price in the
        // first field. They can be recognised because a real write price is above the input price.
        let is_swapped = cache_write > 0.0 && cache_write <= input && (cache_read == 0.0 || cache_write < cache_read);
        if is_swapped {
            std::mem::swap(&mut cache_write, &mut cache_read);
        }
        // Where the vendor's usual multiples are known, they stand in for prices that the user has left out.
        if cache_write == 0.0 && cache_read == 0.0 && Family::of(&model.id).cache_terms().is_some() {
            cache_write = input * SHORT_WRITE_FACTOR;
            cache_read = input * READ_FACTOR;
        }
        // Other cached tokens that have no price of their own cost as much as plain input.
        let or_input = |price: f64| if price > 0.0 { price } else { input };
        let long_write = Family::of(&model.id).cache_terms().map(|terms| input * terms.long_write_factor);
        Self {
            input,
            output: model.cost_per_1m_out,
            cache_write: or_input(cache_write),
            cache_write_long: long_write.unwrap_or(or_input(cache_write)),
            cache_read: or_input(cache_read),
        }
    }
}

/// Estimates the tokens in `bytes` of text, for when a provider has not counted them.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// A cost that is safe to add to a total. A negative, infinite or NaN cost counts as 0, so that a bad price cannot stop
/// a reply from being stored.
pub fn billable(cost: f64) -> f64 {
    if cost.is_finite() { cost.max(0.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(prices: [f64; 4]) -> f64 {
        let [cost_per_1m_in, cost_per_1m_out, cost_per_1m_in_cached, cost_per_1m_out_cached] = prices;
        let model = Model {
            cost_per_1m_in,
            cost_per_1m_out,
            cost_per_1m_in_cached,
            cost_per_1m_out_cached,
            ..Model::default()
        };
        Usage { input: 1_000_000, output: 2_000_000, cache_read: 4_000_000, cache_write: 8_000_000, ..Usage::default() }
            .cost(&model)
    }

    #[test]
    fn each_kind_of_token_has_its_price() {
        assert_eq!(cost([3.0, 15.0, 3.75, 0.25]), 3.0 + 30.0 + 1.0 + 30.0);
    }

    #[test]
    fn a_single_cache_price_is_the_read_price() {
        assert_eq!(cost([1.0, 2.0, 0.25, 0.0]), 1.0 + 4.0 + 1.0 + 8.0);
    }

    #[test]
    fn cached_tokens_without_a_price_cost_as_much_as_input() {
        assert_eq!(cost([1.0, 2.0, 0.0, 0.0]), 1.0 + 4.0 + 4.0 + 8.0);
    }

    #[test]
    fn the_highest_tier_that_the_prompt_reaches_prices_the_whole_request() {
        let model = Model {
            id: "gpt-5.6-sol".into(),
            cost_per_1m_in: 5.0,
            cost_per_1m_out: 30.0,
            cost_per_1m_in_cached: 6.25,
            cost_per_1m_out_cached: 0.5,
            price_tiers: vec![
                PriceTier { above_tokens: 800_000, input_factor: 4.0, output_factor: 2.0 },
                PriceTier { above_tokens: 272_000, input_factor: 2.0, output_factor: 1.5 },
            ],
            ..Model::default()
        };
        let dearer = Prices { input: 10.0, output: 45.0, cache_write: 12.5, cache_write_long: 25.0, cache_read: 1.0 };
        assert_eq!(Prices::of(&model, 272_001), dearer);
        assert_eq!([272_000, 800_001].map(|tokens| Prices::of(&model, tokens).input), [5.0, 20.0]);
        assert_eq!(Usage { input: 400_000, output: 10_000, ..Usage::default() }.cost(&model), 4.45);
        assert_eq!(Usage { input: 100_000, cache_read: 200_000, ..Usage::default() }.cost(&model), 1.2);
    }

    #[test]
    fn a_recent_claude_without_cache_prices_has_the_usual_multiples() {
        let prices = Prices::of(&Model { id: "claude-opus-7".into(), cost_per_1m_in: 10.0, ..Model::default() }, 0);
        assert_eq!([prices.cache_read, prices.cache_write, prices.cache_write_long], [1.0, 12.5, 20.0]);
    }

    #[test]
    fn swapped_cache_prices_are_put_right() {
        assert_eq!(cost([3.0, 15.0, 0.25, 3.75]), cost([3.0, 15.0, 3.75, 0.25]));
    }
}
