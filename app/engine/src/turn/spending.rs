//! Counting what a turn spends against the limits of the client that started it.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::session::request::RequestRecord;
use crush_domain::turn::limits::Spent;
use crush_ports::protocol::SessionEvent;
use crush_ports::store::Change;

use super::state::TurnState;
use crate::models::ResolvedModel;

#[derive(Clone)]
pub(super) struct Spending {
    state: Arc<TurnState>,
}

impl Spending {
    pub(super) fn new(state: Arc<TurnState>) -> Self {
        Self { state }
    }

    /// A step is counted as it starts, so that sub-agents cannot pass the limit together.
    pub(super) fn count_step(&self) {
        self.update(|spent| spent.steps += 1);
    }

    /// Fails if no further request may be paid for.
    pub(super) fn check_cost(&self) -> Result<(), Failure> {
        let client = self.state.client();
        client.limits().check_cost(&client.spent_against_limits())
    }

    /// Counts the tokens that a provider has reported.
    pub(super) fn count_tokens(&self, usage: Usage) {
        self.update(|spent| spent.add_usage(usage));
    }

    /// Counts a request whose provider reported nothing. The estimate counts towards the limit, but is not stored.
    pub(super) fn count_estimate(&self, model: &ResolvedModel, estimate: Usage) {
        self.update(|spent| spent.unreported_cost += estimate.cost(&model.model));
    }

    /// Counts the cost of a request, and returns the change that stores its record.
    pub(super) fn charge(&self, model: &ResolvedModel, usage: Option<Usage>, mut record: RequestRecord) -> Change {
        record.usage = usage;
        if self.state.subagent().is_some() {
            record.subagent = Some(self.state.session().id().clone());
        }
        match usage {
            Some(usage) if !model.is_flat_rate => record.cost = usage.cost(&model.model),
            _ => record.miss_price = 0.0,
        }
        self.update(|spent| spent.add_cost(record.cost));
        Change::Request(Box::new(record))
    }

    fn update(&self, change: impl FnOnce(&mut Spent)) {
        let client = self.state.client();
        let total = client.spend(change);
        if client.behavior().reports_spending {
            self.state.visible_session().emit(SessionEvent::Spent(total));
        }
    }
}
