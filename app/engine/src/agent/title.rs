//! Asking the small model for a title, beside the turn and never in its way.

use std::sync::Arc;

use crush_domain::context::history::{Content, Entry};
use crush_domain::failure::Failure;

use crush_domain::model::{ModelRef, Selection};
use crush_domain::session::title;
use crush_domain::text;
use crush_ports::model::ModelRequest;
use crush_ports::store::Change;

use super::Agent;

impl Agent {
    /// Called once the first reply is under way, so that a server with one slot answers the user first.
    pub(super) fn name_session(&self, large: &ModelRef) {
        if !std::mem::take(&mut self.live.state().wants_title) {
            return;
        }
        let (agent, small) = (self.clone(), self.patron.small(&self.shared, large));
        self.shared.tasks.spawn(async move {
            if let Err(failure) = name(&agent, small).await {
                tracing::warn!(error = %failure.message, "could not get a title");
            }
        });
    }
}

async fn name(agent: &Agent, small: Selection) -> Result<(), Failure> {
    let Agent { shared, live, .. } = agent;
    let Some(first) = live.state().messages.first().map(Arc::clone) else { return Ok(()) };
    let prompt = text::head(first.text().trim(), title::PROMPT_BYTES);
    if prompt.is_empty() {
        return Ok(());
    }
    let Some(bound) = shared.closing.run_until_cancelled(shared.bind(small)).await.transpose()? else { return Ok(()) };
    let request = ModelRequest {
        endpoint: &bound.endpoint,
        model: &bound.model,
        tuning: &title::tuning(&bound.model, bound.tuning.clone()),
        system: title::INSTRUCTIONS,
        tools: &[],
        history: &[Entry::User(vec![Content::Text(prompt.into())])],
        session: &live.id.hash(),
        one_off: true,
    };
    let answer = agent.ask_aside(&bound, &request, &shared.closing).await?;
    let Some(title) = answer.as_deref().and_then(title::from_reply) else { return Ok(()) };
    let _gate = live.gate.lock().await;
    let is_renamed = live.state().session.title != title::provisional(first.text());
    if is_renamed {
        return Ok(());
    }
    live.commit(vec![Change::Title(title)]).await
}
