//! Token counts and what they cost.

use serde::{Deserialize, Serialize};

use crate::model::Model;

/// The tokens of one request. The four counts do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// Everything generated, reasoning included.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// What a gateway says that it charged, in billionths of a dollar.
    pub billed: Option<u64>,
}

impl Usage {
    /// All of the input, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// In US dollars.
    pub fn cost(&self, model: &Model) -> f64 {
        if let Some(billed) = self.billed {
            return billed as f64 / 1e9;
        }
        // Some entries of the catalog have only the read price, or both the other way round, and then
        // `in_cached` is below the input price. Where no price is given, the tokens are plain input.
        let (input, first, second) = (model.cost_per_1m_in, model.cost_per_1m_in_cached, model.cost_per_1m_out_cached);
        let is_swapped = first > 0.0 && first <= input && (second == 0.0 || first < second);
        let (write, read) = if is_swapped { (second, first) } else { (first, second) };
        let or_input = |price: f64| if price > 0.0 { price } else { input };
        let priced = [
            (self.input, input),
            (self.output, model.cost_per_1m_out),
            (self.cache_write, or_input(write)),
            (self.cache_read, or_input(read)),
        ];
        priced.iter().map(|&(tokens, price)| tokens as f64 * price.max(0.0)).sum::<f64>() / 1e6
    }
}

/// A guess at the tokens in `bytes` of text, for when a provider has not counted them.
pub fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// A price that is not a positive number adds nothing, so that it cannot cost a step its commit.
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
        Usage { input: 1_000_000, output: 2_000_000, cache_read: 4_000_000, cache_write: 8_000_000, billed: None }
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
    fn swapped_cache_prices_are_put_right() {
        assert_eq!(cost([3.0, 15.0, 0.25, 3.75]), cost([3.0, 15.0, 3.75, 0.25]));
    }
}
