//! What a run may spend, and what it has.

use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Kind, Stop};
use crate::model::cost::{Usage, billable};
use crate::model::{Model, ModelRef};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_steps: Option<u64>,
    /// In US dollars.
    pub max_cost: Option<f64>,
}

/// Sub-agents' requests count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// Requests for an agent's next step. A retry is not another.
    pub steps: u64,
    /// Of those requests.
    pub usage: Usage,
    /// Titles and summaries included.
    pub cost: f64,
    /// A guess for the requests whose tokens the provider did not count. Only the limit heeds it.
    pub unreported_cost: f64,
}

impl Spent {
    pub fn add_usage(&mut self, more: Usage) {
        let Usage { input, output, cache_read, cache_write, .. } = &mut self.usage;
        for (sum, more) in
            [(input, more.input), (output, more.output), (cache_read, more.cache_read), (cache_write, more.cache_write)]
        {
            *sum = sum.saturating_add(more);
        }
    }

    pub fn add_cost(&mut self, cost: f64) {
        self.cost += billable(cost);
    }
}

impl Limits {
    /// Whether one more step may be taken.
    pub fn check(&self, spent: &Spent) -> Result<(), Failure> {
        match self.max_steps {
            Some(max) if spent.steps >= max => Err(reached(Stop::MaxSteps, &format!("--max-steps {max}"))),
            _ => self.check_cost(spent),
        }
    }

    /// Whether one more request may be made. A retry is not a step, but it has a price.
    pub fn check_cost(&self, spent: &Spent) -> Result<(), Failure> {
        match self.max_cost {
            Some(max) if spent.cost + spent.unreported_cost >= max => {
                Err(reached(Stop::MaxCost, &format!("--max-cost {max}")))
            }
            _ => Ok(()),
        }
    }

    /// A limit on cost that could never be reached would only seem to protect.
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

fn reached(stop: Stop, limit: &str) -> Failure {
    Failure::new(format!("{limit} was reached")).hint("--continue picks up this session").of(Kind::Stop(stop))
}
