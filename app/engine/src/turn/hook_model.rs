//! Puts the questions of `prompt` hooks to a model, and counts what they cost.

use std::sync::Arc;

use async_trait::async_trait;
use crush_domain::extension::hook::{PromptHook, Transcript};
use crush_domain::failure::Failure;
use crush_domain::model::{Selection, Slot};
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_ports::model::ModelProvider;
use crush_ports::store::Change;
use parking_lot::Mutex;

use super::side_request::{SideRequests, TextRequest};
use super::spending::Spending;
use super::state::TurnState;
use crate::hooks::HookModel;
use crate::models::ModelResolver;

/// The most of a conversation that the model is shown. A small window lowers this to about a quarter of itself.
const MAX_CONVERSATION_BYTES: usize = 60_000;

/// Asks on behalf of one turn or one prompt. Its owner stores the costs, since a first prompt has no session yet.
pub(crate) struct HookQuestions {
    state: Arc<TurnState>,
    models: Arc<ModelResolver>,
    requests: SideRequests,
    spending: Spending,
    costs: Mutex<Vec<Change>>,
}

impl HookQuestions {
    pub(super) fn new(state: Arc<TurnState>, models: Arc<ModelResolver>, provider: Arc<dyn ModelProvider>) -> Self {
        let spending = Spending::new(state.clone());
        let requests = SideRequests::new(state.clone(), provider, spending.clone());
        Self { state, models, requests, spending, costs: Mutex::default() }
    }

    /// Returns the changes that store the requests made since the last call.
    pub(crate) fn take_costs(&self) -> Vec<Change> {
        std::mem::take(&mut *self.costs.lock())
    }

    fn selection(&self, hook: &PromptHook) -> Result<Selection, Failure> {
        let client = self.state.client();
        let session_model = self.state.session().state().model.clone();
        let large = self.models.large(client.large_model(session_model))?.model;
        let small = self.models.small(client.small_model(), &large).model;
        let settings = self.state.settings();
        Ok(settings.models.configured(Slot::Small, hook.model(&settings.models, &large, &small)?))
    }
}

#[async_trait]
impl HookModel for HookQuestions {
    async fn ask(&self, hook: &PromptHook, event: &str, conversation: Option<Transcript>) -> Result<String, Failure> {
        self.spending.check_cost()?;
        let model = self.models.resolve_model(self.selection(hook)?).await?;
        self.state.client().limits().check_price(&model.name, &model.model, model.is_flat_rate)?;
        let window_tokens = usize::try_from(model.window().0).unwrap_or(usize::MAX);
        let conversation = conversation.map(|transcript| transcript.ending(window_tokens.min(MAX_CONVERSATION_BYTES)));
        let request = TextRequest {
            model: &model,
            params: PromptHook::params(&model.model, model.params.clone()),
            instructions: PromptHook::INSTRUCTIONS,
            text: &hook.question(event, &conversation.unwrap_or_default()),
            record: RequestRecord::new(self.state.session().now(), model.name.clone(), Purpose::Hook),
        };
        let mut usage = None;
        let answer = self.requests.read_answer(&request, &mut usage).await;
        if usage.is_some() {
            self.costs.lock().push(self.spending.charge(&model, usage, request.record));
        }
        Ok(answer?.text)
    }
}
