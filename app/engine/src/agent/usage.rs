//! How full the context is, and with what.

use crush_domain::context::compaction::{self, Breakdown, Context};
use crush_domain::context::tokens;
use crush_domain::failure::Failure;
use crush_domain::model::window::Window;
use crush_domain::session::SessionId;
use tokio_util::sync::CancellationToken;

use super::Agent;
use crate::connection::Client;

impl Agent {
    /// What the next request would hold.
    pub(super) fn context_tokens(&self, window: Window) -> u64 {
        let ((session, messages), trimmed) = {
            let state = self.live.state();
            (state.conversation(), state.trimmed)
        };
        let context = Context { messages: &messages, summary: session.summary.as_ref(), trimmed };
        let counted = if session.context_tokens() == 0 { 0 } else { compaction::last_trimmed(&messages) };
        let untrimmed = tokens::context_tokens(&session, &messages, || self.briefing(window).tokens());
        untrimmed.saturating_sub(context.savings(counted..trimmed))
    }
}

pub(crate) async fn breakdown(Client { shared, patron, .. }: &Client, id: &SessionId) -> Result<Breakdown, Failure> {
    let live = shared.known(id).await?;
    let gate = live.gate.lock().await;
    live.load().await?;
    let (shared, patron, cancel) = (shared.clone(), patron.clone(), CancellationToken::new());
    let agent = Agent { shared, live: live.clone(), cancel, patron, child: None };
    let window = agent.window()?;
    let (fixed, used) = (agent.briefing(window).parts(), agent.context_tokens(window));
    let breakdown = live.state().context().breakdown(fixed, window, used);
    drop(gate);
    live.unload_if_unused();
    Ok(breakdown)
}
