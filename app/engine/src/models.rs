//! The models in use, and switching them.

use std::sync::Arc;

use crush_domain::failure::Failure;
use crush_domain::model::{Model, ModelRef, Selection, Slot, Tuning};
use crush_domain::provider::Endpoint;
use crush_domain::selection;
use crush_domain::session::SessionId;
use crush_domain::window::Window;
use crush_ports::protocol::{ModelView, SessionEvent};

use crate::lock;
use crate::workspace::Shared;

/// What was picked while this workspace has been open. It outranks the settings.
#[derive(Default)]
pub(crate) struct Choice {
    large: Option<ModelRef>,
    small: Option<ModelRef>,
}

/// A model with all that it takes to ask it something.
pub(crate) struct Bound {
    pub name: ModelRef,
    pub model: Model,
    pub endpoint: Arc<Endpoint>,
    pub tuning: Tuning,
    pub is_flat_rate: bool,
}

impl Bound {
    pub(crate) fn window(&self) -> Window {
        Window(self.model.context_window)
    }
}

impl Shared {
    /// A session's own model if it is still available, else the workspace's.
    pub(crate) fn large(&self, own: Option<ModelRef>) -> Result<Selection, Failure> {
        let settings = self.config.settings();
        let mut picked = own.into_iter().chain(lock(&self.choice).large.clone());
        match picked.find(|model| selection::lookup(&settings, model).is_ok()) {
            Some(model) => Ok(selection::configured(&settings, Slot::Large, model)),
            None => selection::default_large(&settings),
        }
    }

    pub(crate) fn small(&self, large: &ModelRef) -> Selection {
        let settings = self.config.settings();
        match lock(&self.choice).small.clone() {
            Some(model) => selection::configured(&settings, Slot::Small, model),
            None => selection::default_small(&settings, large),
        }
    }

    pub(crate) fn model_view(&self, name: &ModelRef) -> Result<ModelView, Failure> {
        let settings = self.config.settings();
        let (provider, model) = selection::lookup(&settings, name)?;
        Ok(ModelView {
            provider: provider.id.clone(),
            provider_name: provider.name.clone(),
            model: Box::new(model.clone()),
        })
    }

    pub(crate) async fn bind(&self, selection: Selection) -> Result<Bound, Failure> {
        let settings = self.config.settings();
        let (provider, model) = selection::lookup(&settings, &selection.model)?;
        let endpoint = self.config.endpoint(&provider.id, false).await?;
        let tuning = Tuning::of(model, &endpoint.provider_options, &selection);
        Ok(Bound { name: selection.model, model: model.clone(), endpoint, tuning, is_flat_rate: provider.flat_rate })
    }

    pub(crate) async fn select_model(
        &self,
        slot: Slot,
        model: ModelRef,
        session: Option<&SessionId>,
        remember: bool,
    ) -> Result<(), Failure> {
        let view = self.model_view(&model)?;
        match slot {
            Slot::Large => lock(&self.choice).large = Some(model.clone()),
            Slot::Small => lock(&self.choice).small = Some(model.clone()),
        }
        if let (Slot::Large, Some(session)) = (slot, session) {
            let live = self.live_or_new(session);
            live.state().model = Some(model.clone());
            live.emit(SessionEvent::ModelChanged(view));
        }
        self.announce();
        if remember { self.config.remember_model(slot, &model).await } else { Ok(()) }
    }
}
