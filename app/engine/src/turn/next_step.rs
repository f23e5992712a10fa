//! The request for a turn's next step: the session's prefix, its whole conversation, and whatever has to be appended.

use async_trait::async_trait;
use crush_domain::context::history::{self, Entry};
use crush_domain::context::prefix::{self, NextRequest, PrunedHistory};
use crush_domain::context::{caching, compaction, tokens};
use crush_domain::model::GenerationParams;
use crush_domain::model::cache::{Lifetime, PastRequest};
use crush_domain::model::cost::Prices;
use crush_domain::model::family::Extensions;
use crush_domain::model::retry::Reduction;
use crush_domain::model::window::Window;
use crush_domain::session::Timestamp;
use crush_domain::session::request::{Purpose, RequestRecord};
use crush_domain::session::sent::{Sent, ToolDefinition};
use crush_ports::model::ModelError;

use super::model_call::{Question, RequestContent};
use super::prompt::PromptBuilder;
use super::state::TurnState;
use crate::models::{ModelResolver, ResolvedModel};

pub(super) struct NextStep<'a> {
    state: &'a TurnState,
    models: &'a ModelResolver,
    prompt: &'a PromptBuilder,
    request: NextRequest,
    deferred_tools: Vec<ToolDefinition>,
    cache_lifetime: Lifetime,
    began_at: Timestamp,
    /// An estimate of the request's size.
    tokens: u64,
}

/// What is stored about a step's request: one record in its reply, and one for the bill.
pub(super) struct StepRecords {
    pub sent: Sent,
    pub request: RequestRecord,
}

impl<'a> NextStep<'a> {
    pub(super) fn new(
        state: &'a TurnState,
        models: &'a ModelResolver,
        prompt: &'a PromptBuilder,
        model: &ResolvedModel,
    ) -> Self {
        let settings = state.settings();
        let mut wanted = prompt.wanted(model.window());
        wanted.extensions = Extensions::of(&model.endpoint, &model.model.id);
        wanted.settings_hash = prefix::settings_hash(&settings.prompt_overrides, &model.endpoint, &model.model);
        if !models.takes_tools(&model.name) {
            wanted.tools.clear();
            wanted.loadable.clear();
        }

        let messages = prompt.messages();
        let session = state.session().state();
        let summary = session.history.session().summary.clone();
        let history = PrunedHistory { messages, summary, pruned_to: session.context.pruned_to() };
        let refused = session.context.refused(&model.name);
        drop(session);
        let request = NextRequest::plan(history, &model.name, refused, wanted);

        let began_at = state.session().now();
        let tokens = prompt.context_tokens(model.window());
        let this_request = PastRequest { at: began_at, tokens };
        let cache_lifetime = match caching::terms(&model.model, request.prefix().extensions) {
            Some(terms) => caching::lifetime(terms, settings.cache_ttl, &request.history.messages, this_request),
            None => Lifetime::Short,
        };
        let deferred_tools = request.deferred_tools(|| prompt.all_tools(&model.model));
        Self { state, models, prompt, request, deferred_tools, cache_lifetime, began_at, tokens }
    }

    /// Returns the records of the request as it was last sent, to `model`.
    pub(super) fn into_records(self, model: &ResolvedModel) -> StepRecords {
        let request = self.record(model);
        let is_cached_long = self.cache_lifetime == Lifetime::Long;
        let sent = Sent { tokens: self.tokens, is_cached_long, ..self.request.sent };
        StepRecords { sent, request }
    }

    fn newly_pruned_tokens(&self) -> u64 {
        let session = self.state.session().state();
        let conversation = session.conversation();
        conversation.savings(compaction::last_pruned(conversation.messages)..conversation.pruned_to)
    }

    fn latest_prompt_position(&self) -> usize {
        self.request.history.messages.iter().rposition(|message| message.is_from_user()).unwrap_or(0)
    }

    /// By how many tokens the earlier prompts that were never answered are too long for the model.
    fn excess_prompt_tokens(&self, model: &ResolvedModel) -> u64 {
        tokens::excess(model.window(), history::unanswered_prompts(&self.request.history.messages))
    }

    /// Records what the provider has refused, and returns the words for it if the user should know.
    fn record_refusal(&self, reduction: Reduction, error: &ModelError, model: &ResolvedModel) -> Option<String> {
        let mut refused = self.request.sent.refused.clone();
        let message_count = self.request.history.messages.len();
        let left_out = match reduction {
            Reduction::DropTools => {
                self.models.record_tools_rejected(&model.name);
                let notice = format!("{} takes no tools, so it can only talk: {}", model.name, error.message);
                self.state.session().notice(notice);
                None
            }
            Reduction::DropOneTool => {
                let name = error.tool.clone().unwrap_or_default();
                Some(format!("the tool {}", refused.tools.push_mut(name)))
            }
            Reduction::DropExtensions => {
                refused.extensions = true;
                Some("an optional feature of the API".to_owned())
            }
            Reduction::AlternateRoles => {
                refused.prompt_after_result = true;
                None
            }
            Reduction::DropImages => {
                refused.images = message_count;
                Some("an image".to_owned())
            }
            Reduction::DropReasoning => {
                refused.reasoning = message_count;
                Some("earlier reasoning".to_owned())
            }
            Reduction::Shorten => {
                refused.prompts = self.latest_prompt_position();
                Some("the full length of an earlier prompt".to_owned())
            }
        };
        self.state.session().state().context.set_refused(model.name.clone(), refused);
        left_out
    }
}

#[async_trait]
impl Question for NextStep<'_> {
    fn content<'a>(&'a self, model: &'a ResolvedModel) -> RequestContent<'a> {
        let prefix = self.request.prefix();
        let mut history = self.request.entries(&model.name.provider, &model.model, model.endpoint.api(&model.model.id));
        if prefix.tools.is_empty() {
            history = history::without_tools(history);
        }
        // The reply may use all of the model's real window, also where the conversation is kept to a part of it.
        let max_tokens = Window(model.model.context_window).reply_tokens(model.params.max_tokens, self.tokens);
        RequestContent {
            system: prefix.system_prompt(),
            tools: &prefix.tools,
            deferred_tools: &self.deferred_tools,
            history,
            params: GenerationParams { max_tokens, ..model.params.clone() },
            cache_lifetime: self.cache_lifetime,
            extensions: prefix.extensions,
        }
    }

    fn record(&self, model: &ResolvedModel) -> RequestRecord {
        let terms = caching::terms(&model.model, self.request.prefix().extensions);
        RequestRecord {
            follows: self.request.follows.clone(),
            prefix_break: self.request.prefix_break,
            pruned_tokens: self.newly_pruned_tokens(),
            miss_price: Prices::of(&model.model, self.tokens).of_miss(self.cache_lifetime),
            cache_seconds: terms.map(|terms| terms.seconds(self.cache_lifetime)),
            effort: model.params.effort.clone(),
            thinks: model.params.think,
            ..RequestRecord::new(self.began_at, model.name.clone(), Purpose::Step)
        }
    }

    fn possible_reductions(&self, error: &ModelError, model: &ResolvedModel) -> Vec<Reduction> {
        let content = self.content(model);
        let refused = &self.request.sent.refused;
        let mut reductions = Vec::new();
        if !content.tools.is_empty() {
            reductions.push(Reduction::DropTools);
        }
        if error.tool.as_ref().is_some_and(|tool| !refused.tools.contains(tool)) {
            reductions.push(Reduction::DropOneTool);
        }
        if content.extensions != Extensions::default() {
            reductions.push(Reduction::DropExtensions);
        }
        if !refused.prompt_after_result {
            reductions.push(Reduction::AlternateRoles);
        }
        if content.history.iter().any(Entry::has_image) {
            reductions.push(Reduction::DropImages);
        }
        if content.history.iter().any(Entry::has_reasoning) {
            reductions.push(Reduction::DropReasoning);
        }
        // A summary keeps unanswered prompts whole, so one that never fitted would block the session for good.
        if self.excess_prompt_tokens(model) > 0 && refused.prompts < self.latest_prompt_position() {
            reductions.push(Reduction::Shorten);
        }
        reductions
    }

    async fn reduce(&mut self, reduction: Reduction, error: &ModelError, model: &ResolvedModel) {
        if let Some(left_out) = self.record_refusal(reduction, error, model) {
            let notice = format!("The provider refused {left_out}; going on without it: {}", error.message);
            self.state.session().notice(notice);
        }
        let shortened_by = if reduction == Reduction::Shorten { self.excess_prompt_tokens(model) } else { 0 };
        let tokens = self.tokens.saturating_sub(shortened_by);
        *self = Self { tokens, ..Self::new(self.state, self.models, self.prompt, model) };
    }

    fn adapt_to(&mut self, model: &ResolvedModel) {
        *self = Self::new(self.state, self.models, self.prompt, model);
    }
}
