//! The model of a turn. It is looked up anew for each step, so that a switch takes effect in the middle of a turn.

use std::sync::Arc;

use crush_domain::extension::model_choice::ModelChoice;
use crush_domain::extension::subagent::SubagentSpec;
use crush_domain::failure::Failure;
use crush_domain::model::window::Window;
use crush_domain::model::{Model, ModelRef, Selection, Slot};

use super::state::TurnState;
use crate::models::{ModelResolver, ResolvedModel};

#[derive(Clone)]
pub(crate) struct TurnModel {
    state: Arc<TurnState>,
    models: Arc<ModelResolver>,
}

impl TurnModel {
    pub(super) fn new(state: Arc<TurnState>, models: Arc<ModelResolver>) -> Self {
        Self { state, models }
    }

    pub(super) fn current(&self) -> Result<Model, Failure> {
        self.models.model(&self.selection()?.model)
    }

    pub(super) fn window(&self) -> Result<Window, Failure> {
        Ok(self.current()?.window())
    }

    /// Whether the session's model has not been found to reject tools.
    pub(super) fn takes_tools(&self) -> bool {
        let model = self.preferred();
        model.is_none_or(|model| self.models.takes_tools(&model))
    }

    /// Gets the model ready for a request. It returns `None` if the turn is cancelled while a command fetches the key.
    pub(super) async fn resolve(&self) -> Result<Option<ResolvedModel>, Failure> {
        let mut selection = self.selection()?;
        if let Some(effort) = self.state.client().reasoning_effort()
            && self.state.subagent().is_none()
        {
            self.models.model(&selection.model)?.check_reasoning_level(effort)?;
            selection.reasoning_effort = Some(effort.to_owned());
        }
        self.state.cancel_token().run_until_cancelled(self.resolve_selection(selection)).await.transpose()
    }

    /// Gets another model ready to take the place of the turn's.
    pub(super) async fn resolve_fallback(&self, name: ModelRef) -> Result<ResolvedModel, Failure> {
        self.resolve_selection(self.models.as_large(name)).await
    }

    /// The model that a sub-agent of this turn works with.
    pub(crate) fn for_subagent(&self, spec: &SubagentSpec) -> Result<ModelRef, Failure> {
        let large = self.selection()?.model;
        match &spec.definition {
            Some(definition) => self.named_by(&definition.model),
            None if spec.slot == Slot::Small => Ok(self.models.small(self.state.client().small_model(), &large).model),
            None => Ok(large),
        }
    }

    /// The model that a command's or a sub-agent's file stands for in this turn.
    pub(super) fn named_by(&self, choice: &ModelChoice) -> Result<ModelRef, Failure> {
        let large = self.selection()?.model;
        let small = self.models.small(self.state.client().small_model(), &large).model;
        choice.model(&self.state.settings().models, &large, &small)
    }

    pub(super) fn selection(&self) -> Result<Selection, Failure> {
        let mut selection = self.models.large(self.preferred())?;
        let own_effort = self.state.definition().and_then(|definition| definition.model.effort.clone());
        if let Some(effort) = own_effort.or_else(|| self.state.visible_session().terms().effort()) {
            selection.reasoning_effort = Some(effort);
        }
        Ok(selection)
    }

    /// The model that a command has chosen for this turn, or else the session's.
    fn preferred(&self) -> Option<ModelRef> {
        let session = self.state.session();
        session.terms().model().or_else(|| session.state().model.clone())
    }

    async fn resolve_selection(&self, selection: Selection) -> Result<ResolvedModel, Failure> {
        let resolved = self.models.resolve_model(selection).await?;
        self.state.client().limits().check_price(&resolved.name, &resolved.model, resolved.is_flat_rate)?;
        Ok(resolved)
    }
}
