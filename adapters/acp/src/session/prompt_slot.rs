//! Lets a session run one prompt at a time, and connects that prompt with the cancel and the event that end it.

use std::sync::Arc;

use agent_client_protocol_schema::v1::Error;
use crush_domain::turn::Outcome;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::rpc::errors::invalid_request;

/// Holds the state of the prompt that a session is running, if there is one.
pub(super) struct PromptSlot {
    /// Cancelled when the session closes, which also cancels its prompt.
    session_closed: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Cancels the running prompt. It is set for as long as the slot is claimed.
    cancel: Option<CancellationToken>,
    /// Takes the outcome of the engine's turn to the prompt that waits for it.
    outcome: Option<oneshot::Sender<Outcome>>,
}

/// The right to run a prompt. Dropping it frees the slot.
pub(crate) struct SlotClaim {
    slot: Arc<PromptSlot>,
    cancelled: CancellationToken,
}

impl PromptSlot {
    pub(super) fn new(session_closed: CancellationToken) -> Self {
        Self { session_closed, state: Mutex::default() }
    }

    /// Fails if a prompt is already running.
    pub(super) fn claim(self: &Arc<Self>) -> Result<SlotClaim, Error> {
        let mut state = self.state.lock();
        if state.cancel.is_some() {
            return Err(invalid_request("the session is busy; wait for its turn, or cancel it"));
        }
        let cancelled = self.session_closed.child_token();
        state.cancel = Some(cancelled.clone());
        Ok(SlotClaim { slot: self.clone(), cancelled })
    }

    /// Cancels the running prompt, if there is one.
    pub(super) fn cancel(&self) {
        if let Some(cancel) = &self.state.lock().cancel {
            cancel.cancel();
        }
    }

    /// Tells the waiting prompt how the engine's turn ended.
    pub(super) fn report_outcome(&self, outcome: Outcome) {
        if let Some(sender) = self.state.lock().outcome.take() {
            // The prompt is no longer waiting if its turn failed to start.
            let _ = sender.send(outcome);
        }
    }

    /// Tells the waiting prompt that no outcome will come, because the session's events have ended.
    pub(super) fn abandon(&self) {
        self.state.lock().outcome = None;
    }
}

impl SlotClaim {
    /// The token that is cancelled when the editor cancels the prompt or closes the session.
    pub(super) fn cancelled(&self) -> &CancellationToken {
        &self.cancelled
    }

    /// Returns a receiver for the outcome of the next turn that ends.
    pub(super) fn expect_outcome(&self) -> oneshot::Receiver<Outcome> {
        let (sender, receiver) = oneshot::channel();
        self.slot.state.lock().outcome = Some(sender);
        receiver
    }

    /// Waits until a cancelled turn has really ended, or until the session closes and nothing would report that.
    pub(super) async fn wait_for_end(&self, outcome: oneshot::Receiver<Outcome>) {
        if !outcome.is_terminated() {
            self.slot.session_closed.run_until_cancelled(outcome).await;
        }
    }
}

impl Drop for SlotClaim {
    fn drop(&mut self) {
        self.slot.state.lock().cancel = None;
    }
}
