//! Keeping a turn within the limits of the client that started it.

use crush_domain::failure::Failure;
use crush_domain::model::cost::Usage;
use crush_domain::turn::limits::Spent;
use crush_domain::turn::{Outcome, Turn};
use crush_ports::protocol::{ClientKind, SessionEvent};
use crush_ports::store::Change;

use super::Agent;
use crate::lock;
use crate::models::Bound;

impl Agent {
    /// Ends the turn if no further request may be made.
    pub(super) fn is_at_limit(&self, turn: &mut Turn) -> bool {
        let checked = self.patron.limits().check(&lock(&self.patron.spent));
        checked.map_err(|failure| turn.end(Outcome::Stopped(failure))).is_err()
    }

    /// A step is counted as it starts, so that sub-agents cannot pass the limit together.
    pub(super) fn takes_step(&self, turn: &mut Turn) -> bool {
        let may_go_on = !turn.has_ended() && !self.is_at_limit(turn);
        if may_go_on {
            self.spend(|spent| spent.steps += 1);
        }
        may_go_on
    }

    pub(super) fn check_cost(&self) -> Result<(), Failure> {
        self.patron.limits().check_cost(&lock(&self.patron.spent))
    }

    pub(super) fn check_price(&self, bound: &Bound) -> Result<(), Failure> {
        self.patron.limits().check_price(&bound.name, &bound.model, bound.is_flat_rate)
    }

    /// Counts a request's cost, and returns the change that stores it.
    pub(super) fn charge(&self, bound: &Bound, usage: Option<Usage>) -> Change {
        let cost = usage.filter(|_| !bound.is_flat_rate).map_or(0.0, |usage| usage.cost(&bound.model));
        self.spend(|spent| spent.add_cost(cost));
        Change::Cost(cost)
    }

    pub(super) fn spend(&self, change: impl FnOnce(&mut Spent)) {
        let spent = &mut *lock(&self.patron.spent);
        change(spent);
        if self.patron.client_kind() == ClientKind::Script {
            self.root().emit(SessionEvent::Spent(*spent));
        }
    }
}
