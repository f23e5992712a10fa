//! Changing the model that is in use, or what is known of it, and telling the sessions that are affected.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::{ModelRef, Slot};
use crush_domain::session::SessionId;
use crush_ports::config::SettingsStore;
use crush_ports::protocol::{FoundModel, Reasoning, SessionEvent};

use crate::background::BackgroundWork;
use crate::models::ModelResolver;
use crate::session::registry::SessionRegistry;
use crate::status::WorkspaceStatus;

pub(crate) struct ModelSwitcher {
    settings: Arc<dyn SettingsStore>,
    models: Arc<ModelResolver>,
    sessions: Arc<SessionRegistry>,
    status: Arc<WorkspaceStatus>,
    background: Arc<BackgroundWork>,
}

impl ModelSwitcher {
    pub(crate) fn new(
        settings: Arc<dyn SettingsStore>,
        models: Arc<ModelResolver>,
        sessions: Arc<SessionRegistry>,
        status: Arc<WorkspaceStatus>,
        background: Arc<BackgroundWork>,
    ) -> Self {
        Self { settings, models, sessions, status, background }
    }

    /// Finds the model that a user means by `model` or `provider/model`.
    pub(crate) async fn find(&self, slot: Slot, typed: &str) -> Result<FoundModel, Failure> {
        if self.settings.settings().models.find(slot, typed).is_err() {
            // A local server may have got the model since it was last asked.
            self.background.discover_models().await;
        }
        let settings = self.settings.settings();
        let model = settings.models.find(slot, typed)?;
        Ok(FoundModel { small: settings.models.small_model_for(&model), model })
    }

    /// Sets the workspace's model and, for the large slot, that of `session` from its next step on.
    pub(crate) async fn select(
        &self,
        slot: Slot,
        model: &ModelRef,
        session: Option<&SessionId>,
    ) -> Result<(), Failure> {
        let view = self.models.view(model)?;
        self.models.select(slot, model.clone());
        if slot == Slot::Large
            && let Some(id) = session
        {
            let session = self.sessions.get_stored(id);
            session.state().model = Some(model.clone());
            session.terms().end_model_choice();
            session.emit(SessionEvent::ModelChanged(view));
            self.sessions.save_model(&session).await;
        }
        self.status.announce();
        Ok(())
    }

    /// Saves a choice of model for later runs.
    pub(crate) async fn remember(&self, slot: Slot, model: &ModelRef) -> Result<(), Failure> {
        self.settings.remember_model(slot, model).await
    }

    pub(crate) async fn set_reasoning(&self, model: ModelRef, reasoning: Reasoning) -> Result<(), Failure> {
        self.models.set_reasoning(model.clone(), reasoning.clone());
        self.announce_change(&model)?;
        self.settings.remember_reasoning(&model, &reasoning).await
    }

    /// Records that a model's window is smaller than the settings say.
    pub(crate) async fn shrink_window(&self, model: &ModelRef, real: u64) {
        self.models.record_window(model, real).await;
        // This fails only if the model has left the settings meanwhile, and then no session shows it.
        let _ = self.announce_change(model);
    }

    fn announce_change(&self, model: &ModelRef) -> Result<(), Failure> {
        let view = self.models.view(model)?;
        for session in self.sessions.all() {
            let session_model = session.state().model.clone();
            if self.models.large(session_model).is_ok_and(|large| large.model == *model) {
                session.emit(SessionEvent::ModelChanged(view.clone()));
            }
        }
        self.status.announce();
        Ok(())
    }
}
