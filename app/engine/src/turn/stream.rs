//! One attempt at a request: reads the model's stream into the session's draft.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::model::cost::Usage;
use crush_domain::model::retry::ErrorKind;
use crush_domain::session::message::FinishReason;
use crush_domain::session::sent::BlockOrder;
use crush_ports::model::{ModelError, ModelEvent, ModelProvider, ModelRequest, ModelStream};
use crush_ports::protocol::Activity;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout};

use super::state::TurnState;
use crate::session::draft::Draft;

/// The text so far is stored this long after it arrives, so a crash loses no more than that.
const SAVE_AFTER: Duration = Duration::from_secs(2);

/// What a stream has told besides the reply's parts.
#[derive(Default)]
pub(super) struct StreamFacts {
    /// The latest counts, which are owed even if the stream is cut.
    pub usage: Option<Usage>,
    /// Whether the provider has begun to answer, and so will bill the request.
    pub was_accepted: bool,
    pub order: BlockOrder,
    /// The provider's reason for refusing to go on, if it gave one.
    pub refusal: String,
}

#[derive(Clone)]
pub(super) struct ReplyStream {
    state: Arc<TurnState>,
    provider: Arc<dyn ModelProvider>,
}

impl ReplyStream {
    pub(super) fn new(state: Arc<TurnState>, provider: Arc<dyn ModelProvider>) -> Self {
        Self { state, provider }
    }

    /// Sends the request, and returns once the provider has begun to answer.
    pub(super) async fn open(&self, request: &ModelRequest<'_>) -> Result<ModelStream, ModelError> {
        let idle_timeout = self.state.settings().idle_timeout;
        timeout(idle_timeout, self.provider.stream(request)).await.map_err(|_| stalled(idle_timeout))?
    }

    /// Reads the reply to its end.
    pub(super) async fn read(
        &self,
        mut stream: ModelStream,
        draft: &Draft,
        facts: &mut StreamFacts,
    ) -> Result<FinishReason, ModelError> {
        let settings = self.state.settings();
        let mut idle_timeout = settings.idle_timeout;
        let mut last_event_at = Instant::now();
        let mut unsaved_since: Option<Instant> = None;
        loop {
            if unsaved_since.is_some_and(|since| since.elapsed() >= SAVE_AFTER) {
                draft.save();
                unsaved_since = None;
            }
            let until_stalled = idle_timeout.saturating_sub(last_event_at.elapsed());
            let until_save = unsaved_since.map_or(Duration::MAX, |since| SAVE_AFTER.saturating_sub(since.elapsed()));
            let event = match timeout(until_stalled.min(until_save), stream.next()).await {
                Ok(Some(event)) => event?,
                Ok(None) => return Err(ModelError::new(ErrorKind::Interrupted, "the stream ended early")),
                Err(_) if until_save < until_stalled => continue,
                Err(_) => return Err(stalled(idle_timeout)),
            };
            last_event_at = Instant::now();
            event.record_in(&mut facts.order);
            match event {
                ModelEvent::Delta(delta) => {
                    idle_timeout = settings.midstream_timeout.unwrap_or(idle_timeout);
                    draft.append(delta);
                    unsaved_since.get_or_insert(last_event_at);
                }
                ModelEvent::ReasoningSignature(signature) => draft.sign_reasoning(signature),
                ModelEvent::CallStarted(tool) => {
                    self.state.session().set_activity(Activity::WritingCall { tool });
                }
                ModelEvent::Refusal(reason) => facts.refusal = reason,
                ModelEvent::Call(call) => draft.add_call(call),
                ModelEvent::Notice(text) => self.show_once(text),
                ModelEvent::Usage(so_far) => facts.usage = Some(so_far),
                ModelEvent::TextStarted(_) | ModelEvent::Alive => {}
                ModelEvent::Finished { reason, usage: total } => {
                    facts.usage = total.or(facts.usage);
                    return Ok(reason);
                }
            }
        }
    }

    fn show_once(&self, notice: String) {
        let session = self.state.session();
        let is_new = session.state().context.record_notice(&notice);
        if is_new {
            session.notice(notice);
        }
    }
}

fn stalled(idle_timeout: Duration) -> ModelError {
    ModelError::new(ErrorKind::Stalled, format!("nothing arrived for {} s", idle_timeout.as_secs()))
}
