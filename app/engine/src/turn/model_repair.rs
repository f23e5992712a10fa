//! What can be changed about a model after its provider has refused a request: its key, its window, or the model itself.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::provider::SignInMethod;
use crush_domain::model::window::Window;
use crush_domain::model::{ModelRef, Slot};
use crush_ports::config::CredentialStore;
use crush_ports::model::ModelError;
use crush_ports::protocol::{Account, SessionEvent, SignInStep};

use super::model::TurnModel;
use super::provider_errors::explain;
use super::state::TurnState;
use crate::accounts::Accounts;
use crate::model_switcher::ModelSwitcher;
use crate::models::{ModelResolver, ResolvedModel};

/// This HTTP status is about the bytes of a request, as of one large image, so it says nothing of its tokens.
const PAYLOAD_TOO_LARGE: u16 = 413;

#[derive(Clone)]
pub(super) struct ModelRepair {
    pub state: Arc<TurnState>,
    pub model: TurnModel,
    pub credentials: Arc<dyn CredentialStore>,
    pub accounts: Arc<Accounts>,
    pub models: Arc<ModelResolver>,
    pub switcher: Arc<ModelSwitcher>,
}

impl ModelRepair {
    /// Runs the key's command again, or renews the token. It returns whether that gave other credentials.
    pub(super) async fn refresh_key(&self, model: &mut ResolvedModel) -> bool {
        let Ok(endpoint) = self.credentials.endpoint(&model.name.provider, true).await else { return false };
        let has_changed = endpoint != model.endpoint;
        model.endpoint = endpoint;
        has_changed
    }

    /// Signs in to the provider if there is a way to, and returns whether that worked.
    pub(super) async fn sign_in(&self, model: &mut ResolvedModel) -> bool {
        let Some(way) = model.sign_in else { return false };
        // A person has to confirm a device's code, whereas a sign-in command may need nobody.
        if way == SignInMethod::Device && !self.state.client().behavior().can_answer_questions {
            return false;
        }
        let last_step = self.accounts.sign_in(Account::Provider(model.name.provider.clone())).await;
        if last_step != SignInStep::Done {
            return false;
        }
        let Ok(endpoint) = self.credentials.endpoint(&model.name.provider, false).await else { return false };
        model.endpoint = endpoint;
        true
    }

    /// Moves the session to the first of the user's fallback models that can be used and is not among `failed`.
    pub(super) async fn switch_to_fallback(
        &self,
        current: &ResolvedModel,
        error: &ModelError,
        failed: &[ModelRef],
    ) -> Option<ResolvedModel> {
        for typed in &self.state.settings().models.fallback_models {
            match self.resolve_fallback(typed, failed).await {
                Ok(Some(fallback)) => {
                    let cause = explain(error, current).message;
                    self.state.visible_session().notice(format!("Going on with {}, since {cause}", fallback.name));
                    self.set_session_model(&fallback.name);
                    return Some(fallback);
                }
                Ok(None) => {}
                Err(failure) => {
                    let notice = format!("The fallback {typed} cannot be used: {}", failure.message);
                    self.state.visible_session().notice(notice);
                }
            }
        }
        None
    }

    /// Returns `None` for a model that has already failed.
    async fn resolve_fallback(&self, typed: &str, failed: &[ModelRef]) -> Result<Option<ResolvedModel>, Failure> {
        let name = self.switcher.find(Slot::Large, typed.trim()).await?.model;
        if failed.contains(&name) {
            return Ok(None);
        }
        Ok(Some(self.model.resolve_fallback(name).await?))
    }

    fn set_session_model(&self, name: &ModelRef) {
        let session = self.state.session();
        session.state().model = Some(name.clone());
        session.terms().end_model_choice();
        if let Ok(view) = self.models.view(name) {
            session.emit(SessionEvent::ModelChanged(view));
        }
    }

    /// Records the smaller window that an overflow has revealed, and returns whether it revealed one.
    pub(super) async fn record_window(&self, model: &ResolvedModel, error: &ModelError, request_tokens: u64) -> bool {
        let request_tokens = if error.status == Some(PAYLOAD_TOO_LARGE) { 0 } else { request_tokens };
        let Some(Window(real)) = Window(model.model.context_window).after_overflow(&error.message, request_tokens)
        else {
            return false;
        };
        self.state.visible_session().notice(format!(
            "{} takes only about {real} tokens. That holds for a week, or until you remove windows.json from the \
             state folder.",
            model.name
        ));
        self.switcher.shrink_window(&model.name, real).await;
        true
    }
}
