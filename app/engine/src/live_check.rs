//! Tries a model with a few small real requests. It needs no workspace, stores nothing and runs no tool.

use std::sync::Arc;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::live_check::{Trial, Verdicts};
use crush_domain::model::cache::Lifetime;
use crush_domain::model::cost::{self, Usage};
use crush_domain::model::family::Extensions;
use crush_domain::model::{GenerationParams, ModelRef, Slot};
use crush_domain::session::SessionId;
use crush_domain::session::message::{Finish, FinishReason, Message, MessageId, Role};
use crush_domain::session::sent::{BlockOrder, Sent};
use crush_ports::clock::Clock;
use crush_ports::config::{CredentialStore, ModelCatalog, SettingsStore};
use crush_ports::model::{ErrorKind, ModelError, ModelEvent, ModelProvider, ModelRequest};
use futures_util::StreamExt;

use crate::models::{ModelResolver, ResolvedModel};
use crate::new_id;
use crate::turn::provider_errors::explain;

/// The use case of `crush doctor --live`, with the ports that it needs.
pub struct LiveCheck {
    pub settings: Arc<dyn SettingsStore>,
    pub credentials: Arc<dyn CredentialStore>,
    pub catalog: Arc<dyn ModelCatalog>,
    pub provider: Arc<dyn ModelProvider>,
    pub clock: Arc<dyn Clock>,
}

/// What a live check has found.
#[derive(Debug)]
pub struct LiveReport {
    pub model: ModelRef,
    pub verdicts: Verdicts,
    /// What had to be changed in the requests before the provider would take them.
    pub notices: Vec<String>,
    /// The tokens of each request, or `None` for one whose provider reported none.
    pub usage: Vec<Option<Usage>>,
    /// The cost in US dollars, or `None` if it is not known.
    pub cost: Option<f64>,
    pub is_flat_rate: bool,
}

/// A reply as it arrives.
struct Incoming {
    message: Message,
    order: BlockOrder,
    /// The latest counts, which are owed even if the stream is cut.
    usage: Option<Usage>,
    notices: Vec<String>,
}

impl LiveCheck {
    /// Tries the model that `typed` names as `--model` does, or else the default one. It fails if there is no such
    /// model or no key for it. A provider's error is a part of the report.
    pub async fn run(&self, typed: Option<&str>) -> Result<LiveReport, Failure> {
        let model = self.resolve_model(typed).await?;
        let session = SessionId(new_id()).hash();
        let extensions = Extensions::of(&model.endpoint, &model.model.id);
        let mut trial = Trial::new(model.name.clone(), model.model.clone(), extensions, session.clone());
        let mut notices = Vec::new();
        let mut usage = Vec::new();
        while let Some(pause) = trial.next_pause() {
            tokio::time::sleep(pause).await;
            let mut incoming = Incoming::new(&model.name, self.clock.as_ref());
            let outcome = self.ask(&trial, &model, &session, &mut incoming).await;
            usage.push(incoming.usage);
            notices.append(&mut incoming.notices);
            match outcome {
                Ok(()) => trial.record_reply(incoming.message, incoming.usage),
                Err(error) => match trial.adapt_to(error.kind, &error.message) {
                    Some(notice) => notices.push(notice),
                    None => trial.record_refusal(error.kind, explain(&error, &model)),
                },
            }
        }
        notices.dedup();
        let cost = total_cost(&usage, &model);
        let is_flat_rate = model.is_flat_rate;
        Ok(LiveReport { model: model.name, verdicts: trial.verdicts(), notices, usage, cost, is_flat_rate })
    }

    async fn resolve_model(&self, typed: Option<&str>) -> Result<ResolvedModel, Failure> {
        let resolver = ModelResolver::new(self.settings.clone(), self.credentials.clone(), self.catalog.clone());
        let mut chosen = None;
        if let Some(typed) = typed {
            if self.settings.settings().models.find(Slot::Large, typed).is_err() {
                // A local server may have got the model since it was last asked.
                self.catalog.discover_models().await;
            }
            chosen = Some(self.settings.settings().models.find(Slot::Large, typed)?);
        }
        let mut model = resolver.resolve_model(resolver.large(chosen)?).await?;
        // There is reasoning to send back only if the model is allowed to think.
        model.params.think |= model.model.can_reason;
        Ok(model)
    }

    /// Sends the trial's next request once, and reads the reply into `incoming`.
    async fn ask(
        &self,
        trial: &Trial,
        model: &ResolvedModel,
        session: &str,
        incoming: &mut Incoming,
    ) -> Result<(), ModelError> {
        let planned = trial.plan();
        let prefix = planned.prefix();
        let request = ModelRequest {
            endpoint: &model.endpoint,
            model: &model.model,
            params: &GenerationParams {
                max_tokens: trial.reply_tokens(model.params.max_tokens),
                ..model.params.clone()
            },
            system: &prefix.system_prompt(),
            tools: &prefix.tools,
            deferred_tools: &[],
            history: &planned.entries(&model.name.provider, &model.model, model.endpoint.api(&model.model.id)),
            session,
            one_off: false,
            cache_lifetime: Lifetime::Short,
            extensions: prefix.extensions,
        };
        let idle_timeout = self.settings.settings().idle_timeout;
        let mut stream = within(idle_timeout, self.provider.stream(&request)).await??;
        while let Some(event) = within(idle_timeout, stream.next()).await? {
            if let Some(reason) = incoming.add(event?) {
                incoming.finish(reason, planned.sent.clone());
                return Ok(());
            }
        }
        Err(ModelError::new(ErrorKind::Interrupted, "the stream ended early"))
    }
}

impl Incoming {
    fn new(model: &ModelRef, clock: &dyn Clock) -> Self {
        let mut message = Message::new(MessageId(new_id()), Role::Assistant, Vec::new(), clock.now());
        message.model = Some(model.clone());
        Self { message, order: BlockOrder::default(), usage: None, notices: Vec::new() }
    }

    /// Adds an event. Returns why the reply has ended, if this event ends it.
    fn add(&mut self, event: ModelEvent) -> Option<FinishReason> {
        let now = self.message.created_at;
        event.record_in(&mut self.order);
        match event {
            ModelEvent::Delta(delta) => self.message.append(&delta, now),
            ModelEvent::ReasoningSignature(signature) => self.message.sign_reasoning(signature, now),
            ModelEvent::Call(call) => self.message.add_call(call, new_id),
            ModelEvent::Notice(text) | ModelEvent::Refusal(text) => self.notices.push(text),
            ModelEvent::Usage(so_far) => self.usage = Some(so_far),
            ModelEvent::TextStarted(_) | ModelEvent::CallStarted(_) | ModelEvent::Alive => {}
            ModelEvent::Finished { reason, usage } => {
                self.usage = usage.or(self.usage);
                return Some(reason);
            }
        }
        None
    }

    /// Gives the reply the record of its request, from which the next one is planned.
    fn finish(&mut self, reason: FinishReason, sent: Sent) {
        let sent = Sent { blocks: std::mem::take(&mut self.order).finish(), ..sent };
        self.message.finish =
            Some(Finish { sent: Some(Box::new(sent)), ..Finish::new(reason, self.message.created_at) });
    }
}

async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, ModelError> {
    let stalled = |_| ModelError::new(ErrorKind::Stalled, format!("nothing arrived for {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.map_err(stalled)
}

/// Returns `None` if no tokens were reported, or the model has no prices.
fn total_cost(usage: &[Option<Usage>], model: &ResolvedModel) -> Option<f64> {
    let total: f64 = usage.iter().flatten().map(|usage| cost::billable(usage.cost(&model.model))).sum();
    (total > 0.0).then_some(total)
}
