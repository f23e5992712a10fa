//! What a command or a skill changes in a session until the next prompt: the rules, the model and its effort.

use std::sync::Arc;

use crush_domain::extension::command::Invocation;
use crush_domain::model::ModelRef;
use crush_domain::permission::Rule;
use crush_domain::session::message::{Message, MessageId};
use crush_domain::settings::Settings;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct PromptTerms {
    /// The prompts that have been sent and that no turn has started on, each with the command that it invokes.
    expected: Mutex<Vec<(MessageId, Option<Invocation>)>>,
    current: Mutex<Terms>,
}

#[derive(Default)]
struct Terms {
    allowed: Vec<Rule>,
    denied: Vec<Rule>,
    model: Option<ModelRef>,
    effort: Option<String>,
    /// The latest settings that `denied` was added to, and the result. Copying them at each use would be slow.
    restricted: Option<(Arc<Settings>, Arc<Settings>)>,
}

impl PromptTerms {
    pub(crate) fn expect_prompt(&self, prompt: MessageId, invocation: Option<Invocation>) {
        self.expected.lock().push((prompt, invocation));
    }

    /// Returns the commands of the expected prompts that are now among `messages`. If any prompt has arrived, the terms
    /// of the one before it end.
    pub(crate) fn begin_prompts(&self, messages: &[Arc<Message>]) -> Vec<Invocation> {
        let has_arrived = |id: &MessageId| messages.iter().rev().any(|message| message.id == *id);
        let arrived: Vec<_> = self.expected.lock().extract_if(.., |(id, _)| has_arrived(id)).collect();
        if !arrived.is_empty() {
            *self.current.lock() = Terms::default();
        }
        arrived.into_iter().filter_map(|(_, invocation)| invocation).collect()
    }

    pub(crate) fn allow(&self, rules: &[Rule]) {
        self.current.lock().allowed.extend_from_slice(rules);
    }

    pub(crate) fn allowed(&self) -> Vec<Rule> {
        self.current.lock().allowed.clone()
    }

    /// Takes back what has been allowed, as when the command that allowed it has failed.
    pub(crate) fn revoke(&self) {
        self.current.lock().allowed.clear();
    }

    pub(crate) fn deny(&self, rules: &[Rule]) {
        let mut terms = self.current.lock();
        terms.denied.retain(|rule| !rules.contains(rule));
        terms.denied.extend_from_slice(rules);
        terms.restricted = None;
    }

    /// Returns `settings` with the deny rules added.
    pub(crate) fn restrict(&self, settings: Arc<Settings>) -> Arc<Settings> {
        let mut terms = self.current.lock();
        if terms.denied.is_empty() {
            return settings;
        }
        if let Some((source, restricted)) = &terms.restricted
            && Arc::ptr_eq(source, &settings)
        {
            return restricted.clone();
        }
        let mut restricted = Settings::clone(&settings);
        restricted.rules.deny.extend_from_slice(&terms.denied);
        let restricted = Arc::new(restricted);
        terms.restricted = Some((settings, restricted.clone()));
        restricted
    }

    pub(crate) fn choose_model(&self, model: Option<ModelRef>, effort: Option<String>) {
        let mut terms = self.current.lock();
        terms.model = model;
        terms.effort = effort;
    }

    /// Goes back to the session's own model and effort, as at the end of the turn or after a switch of model.
    pub(crate) fn end_model_choice(&self) {
        self.choose_model(None, None);
    }

    pub(crate) fn model(&self) -> Option<ModelRef> {
        self.current.lock().model.clone()
    }

    pub(crate) fn effort(&self) -> Option<String> {
        self.current.lock().effort.clone()
    }
}
