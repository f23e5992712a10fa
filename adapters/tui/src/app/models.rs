//! Choosing a model, giving its provider a key, and doing both on a first start.

use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::provider::Provider;
use crush_domain::model::{ModelRef, Slot};
use crush_ports::protocol::{Answer, Command, ModelView, Query, Reasoning, TypedKey};

use super::App;
use super::outbox::Awaiting;
use crate::dialog::picker::Entry;
use crate::dialog::{KeyEntry, Menu, Models, Offer, SignIn, Trust, Welcome};

const SPIN: Duration = Duration::from_millis(100);

fn name_of(view: &ModelView) -> ModelRef {
    ModelRef::new(&view.provider, &view.model.id)
}

impl App {
    /// Keeps the welcome up for as long as there is no model, and says whether prompts must wait for one.
    pub(super) fn onboard(&mut self) -> bool {
        // The files to be trusted, or the session being opened, may bring a model.
        if self.dialogs.has::<Trust>() || matches!(self.outbox.awaiting, Some(Awaiting::Trust | Awaiting::Session)) {
            return true;
        }
        // Signing in makes the provider's usual model usable before the chosen one is set.
        if self.dialogs.has::<SignIn>() && self.dialogs.has::<Models>() {
            return true;
        }
        let lacking = self.workspace.as_ref().filter(|_| self.model().is_none());
        let welcome = lacking.and_then(|it| Some(Welcome::new(it.model.as_ref().err()?, &self.warnings)));
        if welcome.is_some() && !self.dialogs.has::<Models>() {
            self.open_models();
            if self.composer.has_text() {
                self.dialogs.make_wait::<Models>();
            }
        }
        let Some(models) = self.dialogs.get_mut::<Models>() else { return false };
        match welcome {
            Some(_) => models.welcome = welcome,
            None if models.welcome.is_none() => return false,
            // Saving a key makes its provider's usual model usable before the chosen one is set.
            None if models.is_choosing => {}
            None => {
                self.dialogs.close::<Models>();
                return false;
            }
        }
        true
    }

    pub(super) fn open_models(&mut self) {
        let small = self.workspace.as_ref().and_then(|workspace| workspace.small_model.clone());
        self.dialogs.open(Models::new(self.model().map(name_of), small));
        self.query_then(Query::Models, |app, usable| {
            app.query_then(Query::KeylessProviders, |app, keyless| {
                let ((usable, recent), (keyless, _)) = (app.listed(usable), app.listed(keyless));
                if let Some(models) = app.dialogs.get_mut::<Models>() {
                    models.show(Offer { usable, keyless, recent });
                }
            });
        });
    }

    fn listed(&mut self, answer: Result<Answer, Failure>) -> (Vec<Provider>, Vec<ModelRef>) {
        match answer.map_err(|failure| self.fail(failure)) {
            Ok(Answer::Models(list)) => (list.providers, list.recent),
            Ok(Answer::KeylessProviders(providers)) => (providers, Vec::new()),
            _ => Default::default(),
        }
    }

    pub(crate) fn select_model(&mut self, slot: Slot, model: ModelRef, name: String) {
        let select = Command::SelectModel { slot, model, session: self.session_id(), remember: true };
        let Some(models) = self.dialogs.get_mut::<Models>().filter(|models| models.welcome.is_some()) else {
            self.dialogs.close::<Models>();
            let news =
                if slot == Slot::Large { format!("Switched to {name}") } else { format!("{name} writes titles") };
            return self.send_and_tell(select, news);
        };
        models.is_choosing = true;
        self.command_then(select, |app, result| {
            if let Some(models) = app.dialogs.get_mut::<Models>() {
                models.is_choosing = false;
            }
            if let Err(failure) = result {
                app.dialogs.close::<Models>();
                app.fail(failure);
            }
        });
    }

    /// Selects `model` once its provider's key is saved.
    pub(crate) fn save_key(&mut self, key: TypedKey, check: bool, slot: Slot, (model, name): (ModelRef, String)) {
        self.after(SPIN, App::spin);
        self.command_then(
            Command::SaveKey { provider: model.provider.clone(), key, check },
            move |app, result| match (result, app.dialogs.get_mut::<Models>()) {
                (Ok(()), _) => app.select_model(slot, model, name),
                (Err(failure), Some(models)) => models.key_failed(failure),
                (Err(failure), None) => app.fail(failure),
            },
        );
    }

    pub(super) fn toggle_thinking(&mut self) {
        let Some(view) = self.model() else { return };
        let reasoning = Reasoning { think: !view.reasoning.think, ..view.reasoning.clone() };
        let news = if reasoning.think { "Thinking is on" } else { "Thinking is off" };
        self.send_and_tell(Command::SetReasoning { model: name_of(view), reasoning }, news.into());
    }

    pub(super) fn pick_effort(&mut self) {
        let Some(view) = self.model() else { return };
        let entry = |level: &String| {
            let reasoning = Reasoning { effort: Some(level.clone()), ..view.reasoning };
            let detail = if *level == view.model.default_reasoning_effort { "default" } else { "" };
            Entry::plain((name_of(view), reasoning), level, detail, view.reasoning.effort.as_ref() == Some(level))
        };
        let choose = |app: &mut App, (model, reasoning): (ModelRef, Reasoning)| {
            let news = format!("Reasoning effort is {}", reasoning.effort.as_deref().unwrap_or_default());
            app.send_and_tell(Command::SetReasoning { model, reasoning }, news);
        };
        self.dialogs.open(Menu::new(
            "Reasoning effort",
            view.model.reasoning_levels.iter().map(entry).collect(),
            choose,
        ));
    }

    fn spin(&mut self) {
        if self.dialogs.get_mut::<Models>().and_then(Models::key_entry).is_some_and(KeyEntry::tick) {
            self.after(SPIN, App::spin);
        }
    }
}
