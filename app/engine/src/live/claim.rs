//! Making sure that nobody else runs a turn in a session.

use crush_domain::failure::{Failure, Kind};
use crush_ports::store::Claim;

use super::Live;

impl Live {
    pub(crate) fn unless_busy(&self) -> Result<(), Failure> {
        let busy = || Failure::new("the session is busy").hint("wait for its turn to end, or cancel it").of(Kind::Busy);
        if self.is_busy() { Err(busy()) } else { Ok(()) }
    }

    /// Leaves the session loaded, with all that other processes have added. The caller holds its gate.
    pub(crate) async fn claim(&self) -> Result<Claim, Failure> {
        self.unless_busy()?;
        let claim = self.store.claim(&self.id).await?;
        let is_current = {
            let state = self.state();
            // A reply without an end may have been finished since, under the same id.
            let last = state.messages.last().map(|last| (&last.id, last.model.is_none() || last.finish.is_some()));
            state.is_loaded && last == claim.last_message.as_ref().map(|id| (id, true))
        };
        if !is_current {
            self.refresh().await?;
        }
        Ok(claim)
    }
}
