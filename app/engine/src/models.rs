//! The models in use, and switching them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crush_domain::failure::{Failure, Kind};
use crush_domain::model::provider::{Endpoint, SignInWay};
use crush_domain::model::retry::ErrorKind;
use crush_domain::model::window::Window;
use crush_domain::model::{GenerationParams, Model, ModelRef, Selection, Slot};
use crush_domain::secret::Secret;
use crush_domain::session::SessionId;
use crush_ports::config::Edit;
use crush_ports::protocol::{ModelView, Reasoning, SessionEvent, TypedKey};

use crate::lock;
use crate::workspace::Shared;

/// What was picked while this workspace has been open. It outranks the settings.
#[derive(Default)]
pub(crate) struct Choice {
    large: Option<ModelRef>,
    small: Option<ModelRef>,
    reasoning: HashMap<ModelRef, Reasoning>,
    /// Models that have refused tools.
    pub toolless: HashSet<ModelRef>,
    /// The real window of each model that has been looked up, by the one that is claimed for it.
    windows: HashMap<(ModelRef, u64), u64>,
}

/// A model with all that it takes to ask it something.
pub(crate) struct Bound {
    pub name: ModelRef,
    pub model: Model,
    pub endpoint: Arc<Endpoint>,
    pub tuning: GenerationParams,
    pub is_flat_rate: bool,
    pub sign_in: Option<SignInWay>,
}

impl Bound {
    pub(crate) fn window(&self) -> Window {
        Window(self.model.context_window)
    }
}

impl Shared {
    /// A session's own model if it is still available, else the workspace's if the session may move to that.
    pub(crate) fn large(&self, own: Option<ModelRef>) -> Result<Selection, Failure> {
        let settings = self.settings.settings();
        let picked = lock(&self.choice).large.clone();
        if let Some(model) = own.iter().chain(&picked).find(|model| settings.models.lookup(model).is_ok()) {
            return Ok(self.as_large(model.clone()));
        }
        let usual = settings.models.default_large().map_err(|failure| failure.of(Kind::Invalid))?.model;
        if let Some(own) = &own {
            settings.models.check_successor(own, &usual).map_err(|failure| failure.of(Kind::Invalid))?;
        }
        Ok(self.as_large(usual))
    }

    pub(crate) fn as_large(&self, model: ModelRef) -> Selection {
        let selection = self.settings.settings().models.configured(Slot::Large, model);
        match lock(&self.choice).reasoning.get(&selection.model).cloned() {
            Some(Reasoning { effort, think }) => Selection { reasoning_effort: effort, think, ..selection },
            None => selection,
        }
    }

    pub(crate) fn small(&self, large: &ModelRef) -> Selection {
        let settings = self.settings.settings();
        match lock(&self.choice).small.clone() {
            Some(model) => settings.models.configured(Slot::Small, model),
            None => settings.models.default_small(large),
        }
    }

    /// A model that is set in the config is meant to be used, whatever was picked before.
    pub(crate) fn yield_to(&self, edit: &Edit) {
        let Edit::Set { path, .. } = edit else { return };
        let reaches = |slot| path.iter().zip(["models", slot]).all(|(key, wanted)| key == wanted);
        let choice = &mut *lock(&self.choice);
        choice.small.take_if(|_| reaches("small"));
        if reaches("large") {
            choice.large = None;
            choice.reasoning.clear();
        }
    }

    pub(crate) async fn find_model(&self, slot: Slot, typed: &str) -> Result<ModelRef, Failure> {
        let find = || self.settings.settings().models.find(slot, typed);
        if find().is_err() {
            // A local server may have got it since it was last asked.
            self.discover_models().await;
        }
        find()
    }

    /// The model with the window that it really has.
    pub(crate) fn fitted(&self, name: &ModelRef, model: &Model) -> Model {
        let claimed = model.context_window;
        let learned = || self.catalog.real_window(name, claimed).unwrap_or(claimed);
        let context_window = *lock(&self.choice).windows.entry((name.clone(), claimed)).or_insert_with(learned);
        Model { context_window, ..model.clone() }
    }

    pub(crate) async fn shrink_window(&self, name: &ModelRef, real: u64) {
        let Ok(claimed) = self.settings.settings().models.lookup(name).map(|(_, model)| model.context_window) else {
            return;
        };
        lock(&self.choice).windows.insert((name.clone(), claimed), real);
        self.model_view(name).into_iter().for_each(|view| self.show_model(name, &view));
        if let Err(failure) = self.catalog.remember_window(name, claimed, real).await {
            tracing::warn!(error = %failure.message, "could not remember a model's window");
        }
    }

    /// Tells of a change to a model, wherever it is in use.
    fn show_model(&self, model: &ModelRef, view: &ModelView) {
        for live in self.all_live() {
            let own = live.state().model.clone();
            if self.large(own).is_ok_and(|large| large.model == *model) {
                live.emit(SessionEvent::ModelChanged(view.clone()));
            }
        }
        self.announce();
    }

    pub(crate) fn model_view(&self, name: &ModelRef) -> Result<ModelView, Failure> {
        let settings = self.settings.settings();
        let (provider, model) = settings.models.lookup(name).map_err(|failure| failure.of(Kind::Invalid))?;
        let GenerationParams { effort, think, .. } =
            GenerationParams::of(model, &serde_json::Map::new(), &self.as_large(name.clone()));
        Ok(ModelView {
            reasoning: Reasoning { effort, think },
            provider: provider.id.clone(),
            provider_name: provider.name.clone(),
            model: Box::new(self.fitted(name, model)),
        })
    }

    pub(crate) async fn bind(&self, selection: Selection) -> Result<Bound, Failure> {
        let settings = self.settings.settings();
        let (provider, model) = settings.models.lookup(&selection.model)?;
        let endpoint = self.credentials.endpoint(&provider.id, false).await?;
        let tuning = GenerationParams::of(model, &endpoint.provider_options, &selection);
        Ok(Bound {
            model: self.fitted(&selection.model, model),
            name: selection.model,
            endpoint,
            tuning,
            is_flat_rate: provider.flat_rate,
            sign_in: provider.sign_in,
        })
    }

    pub(crate) async fn set_reasoning(&self, model: ModelRef, reasoning: Reasoning) -> Result<(), Failure> {
        lock(&self.choice).reasoning.insert(model.clone(), reasoning.clone());
        self.show_model(&model, &self.model_view(&model)?);
        self.settings.remember_reasoning(&model, &reasoning).await
    }

    pub(crate) async fn save_key(&self, provider: &str, TypedKey(key): TypedKey, check: bool) -> Result<(), Failure> {
        let key = Secret::new(key.trim());
        if key.expose().is_empty() || key.expose().contains(char::is_control) {
            return Err(Failure::new("that is not a key").hint("paste the key alone, on one line"));
        }
        let endpoint = self.credentials.endpoint_with_key(provider, &key).await?;
        if check {
            self.models.check_key(&endpoint).await.map_err(|error| {
                let what = if error.kind == ErrorKind::Unauthorized { "was rejected" } else { "could not be checked" };
                Failure::new(format!("the key {what}: {}", endpoint.redact(&error.message)))
            })?;
        }
        self.credentials.save_key(provider, &key).await?;
        self.announce();
        Ok(())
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
        if remember { self.settings.remember_model(slot, &model).await } else { Ok(()) }
    }
}
