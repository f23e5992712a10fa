//! The limits that `--max-steps` and `--max-cost` set on a run, and what the run has spent so far.

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Kind, Stop};
use crate::model::cost::{Usage, billable};
use crate::model::{Model, ModelRef};

/// The most that a run may spend. `None` sets no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_steps: Option<u64>,
    /// The limit in US dollars.
    pub max_cost: Option<f64>,
}

/// What a run has spent, including the requests of its sub-agents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// The number of requests for an agent's next step. A retry does not count as another step.
    pub steps: u64,
    /// The tokens of those requests.
    pub usage: Usage,
    /// The cost in US dollars of all requests, including those for titles and summaries.
    pub cost: f64,
    /// The estimated cost of the requests whose tokens the provider did not count. It is used only to enforce the
    /// limit.
    pub unreported_cost: f64,
}

impl Spent {
    pub fn add_usage(&mut self, more: Usage) {
        let sum = &mut self.usage;
        sum.input = sum.input.saturating_add(more.input);
        sum.output = sum.output.saturating_add(more.output);
        sum.cache_read = sum.cache_read.saturating_add(more.cache_read);
        sum.cache_write = sum.cache_write.saturating_add(more.cache_write);
    }

    pub fn add_cost(&mut self, cost: f64) {
        self.cost += billable(cost);
    }
}

impl Limits {
    /// Checks that one more step may be taken.
    pub fn check(&self, spent: &Spent) -> Result<(), Failure> {
        if let Some(max) = self.max_steps
            && spent.steps >= max
        {
            return Err(reached(Stop::MaxSteps, &format!("--max-steps {max}")));
        }
        self.check_cost(spent)
    }

    /// Checks that one more request may be made. A retry is not a step, but it has a price.
    pub fn check_cost(&self, spent: &Spent) -> Result<(), Failure> {
        if let Some(max) = self.max_cost
            && spent.cost + spent.unreported_cost >= max
        {
            return Err(reached(Stop::MaxCost, &format!("--max-cost {max}")));
        }
        Ok(())
    }

    /// Refuses a limit on cost for a model that has no price. The limit could never be reached, so it would only seem
    /// to protect.
    pub fn check_price(&self, name: &ModelRef, model: &Model, is_flat_rate: bool) -> Result<(), Failure> {
        let has_price = !is_flat_rate && (model.cost_per_1m_in > 0.0 || model.cost_per_1m_out > 0.0);
        if has_price || self.max_cost.is_none() {
            return Ok(());
        }
        Err(Failure::new(format!("{name} has no price, so --max-cost cannot be kept"))
            .hint("use --max-steps, or give the model a cost_per_1m_in and a cost_per_1m_out")
            .of(Kind::Invalid))
    }
}

/// The failure that ends a run at `limit`, which is given as its flag and value.
fn reached(stop: Stop, limit: &str) -> Failure {
    Failure::new(format!("{limit} was reached")).hint("--continue picks up this session").of(Kind::Stop(stop))
}
