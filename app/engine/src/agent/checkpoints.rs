//! A checkpoint around each call that may write. Work goes on without one, and the user is told once.

use crush_domain::checkpoint::{Reach, StepId};
use crush_domain::failure::Failure;
use crush_domain::message::Role;

use super::Agent;
use crate::lock;

impl Agent {
    /// A sub-agent's steps are those of the call that started it.
    pub(super) async fn begin_checkpoint(&self, call: &str, reach: Reach) -> Option<StepId> {
        self.shared.config.settings().checkpoints?;
        let reply = self.root().state().messages.iter().rfind(|message| message.role == Role::Assistant)?.id.clone();
        let call = self.child.as_ref().map_or(call.to_owned(), |child| format!("{}/{call}", child.call));
        let step = StepId { session: self.root().id.clone(), reply, call };
        let begun = self.shared.checkpoints.begin(step.clone(), reach, self.cancel.clone()).await;
        begun.map_err(|failure| self.tell_once(&failure)).ok().map(|()| step)
    }

    /// Returns whether files may have changed.
    pub(super) async fn finish_checkpoint(&self, step: Option<StepId>) -> bool {
        let Some(step) = step else { return true };
        self.shared.checkpoints.finish(step).await.inspect_err(|failure| self.tell_once(failure)).unwrap_or(true)
    }

    fn tell_once(&self, failure: &Failure) {
        if !self.cancel.is_cancelled() && lock(&self.shared.told).insert(failure.message.clone()) {
            tracing::warn!(error = %failure.message, "no checkpoint");
            self.root().notice(failure.to_string());
        }
    }
}
