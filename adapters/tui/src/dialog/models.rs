//! Picks the large or the small model. If the model's provider is not set up yet, it first asks for a key or starts a
//! sign-in.

use std::collections::HashMap;
use std::time::Duration;

use crush_domain::failure::Failure;
use crush_domain::model::provider::{Provider, SignInMethod};
use crush_domain::model::{Model, ModelRef, Slot};
use crush_ports::protocol::{Account, ModelList};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::key_entry::{KeyEntry, KeyStep};
use super::picker::{Entry, Picker};
use super::welcome::Welcome;
use super::{AfterSignIn, Choice, Dialog, Reaction};
use crate::effect::{AppEffect, DialogResult, Effect, ModelChoice};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::widgets::text::format_tokens;

const MAX_RECENT: usize = 5;
const WIDTH: u16 = 73;
const MIN_WIDTH_FOR_PRICES: u16 = 60;
const SPINNER_STEP: Duration = Duration::from_millis(100);
const EMPTY_TEXT: &str = "No provider is known. Add one to ~/.config/crush/crush.json and start again.";

/// The model picker.
pub(crate) struct Models {
    /// It is set while there is no model to go back to, and the dialog then cannot be dismissed.
    welcome: Option<Welcome>,
    /// Whether a choice is on its way to the engine.
    is_choosing: bool,
    picker: Picker<ModelRef>,
    pending_key: Option<PendingKey>,
    slot: Slot,
    current_large: Option<ModelRef>,
    current_small: Option<ModelRef>,
    /// It is `None` until the engine has answered.
    providers: Option<Providers>,
    shows_prices: bool,
}

/// A key that is being entered, and the choice that waits for it.
struct PendingKey {
    choice: ModelChoice,
    entry: KeyEntry,
}

/// What there is to choose from.
struct Providers {
    usable: Vec<Provider>,
    /// These lack only a key or a sign-in.
    keyless: Vec<Provider>,
    /// The large models that were picked before, newest first.
    recent: Vec<ModelRef>,
}

impl Providers {
    fn all(&self) -> impl Iterator<Item = &Provider> {
        self.usable.iter().chain(&self.keyless)
    }

    fn find_usable(&self, name: &ModelRef) -> Option<(&Provider, &Model)> {
        let provider = self.usable.iter().find(|provider| provider.id == name.provider)?;
        Some((provider, provider.model(&name.model)?))
    }
}

impl Models {
    pub(crate) fn new(current_large: Option<ModelRef>, current_small: Option<ModelRef>) -> Self {
        Self {
            welcome: None,
            is_choosing: false,
            picker: Picker::new(EMPTY_TEXT).with_width(WIDTH),
            pending_key: None,
            slot: Slot::Large,
            current_large,
            current_small,
            providers: None,
            shows_prices: true,
        }
    }

    pub(crate) fn is_welcome(&self) -> bool {
        self.welcome.is_some()
    }

    pub(crate) fn set_welcome(&mut self, welcome: Welcome) {
        self.welcome = Some(welcome);
    }

    pub(crate) fn is_choosing(&self) -> bool {
        self.is_choosing
    }

    /// Ignores the list's keys until [`Self::finish_choosing`].
    pub(crate) fn start_choosing(&mut self) {
        self.is_choosing = true;
    }

    pub(super) fn finish_choosing(&mut self) {
        self.is_choosing = false;
    }

    pub(super) fn show_providers(&mut self, usable: ModelList, keyless: Vec<Provider>) {
        let mut notes = HashMap::new();
        for provider in &keyless {
            let note = if has_sign_in(provider) { "needs a sign-in" } else { "needs a key" };
            notes.insert(display_name(provider).to_owned(), note);
        }
        self.picker.set_group_notes(notes);
        self.providers = Some(Providers { usable: usable.providers, keyless, recent: usable.recent });
        self.reset_list();
    }

    pub(crate) fn show_key_failure(&mut self, failure: Failure) {
        self.is_choosing = false;
        if let Some(pending) = &mut self.pending_key {
            pending.entry.show_failure(failure);
        }
    }

    /// Turns the spinner while a key is being saved, and returns the timer for its next step.
    pub(super) fn turn_spinner(&mut self) -> Option<Effect> {
        let entry = &mut self.pending_key.as_mut()?.entry;
        if !entry.is_saving() {
            return None;
        }
        entry.turn_spinner();
        Some(spinner_timer())
    }

    /// Fills the list, and selects the model in use, or the best match if there is a filter.
    fn reset_list(&mut self) {
        self.fill_picker();
        let is_filtered = self.picker.is_filtered();
        self.picker.select(|entry| entry.is_current || is_filtered);
    }

    fn fill_picker(&mut self) {
        let Some(providers) = &self.providers else { return };
        let mut entries = Vec::new();
        if self.slot == Slot::Large {
            let recent = providers.recent.iter().filter_map(|name| providers.find_usable(name));
            for (provider, model) in recent.take(MAX_RECENT) {
                entries.push(self.entry(provider, model, "Recent", display_name(provider).to_owned()));
            }
        }
        for provider in providers.all() {
            for model in default_first(provider, self.slot) {
                let price = if self.shows_prices { format_price(provider, model) } else { String::new() };
                let detail = format!("{price} {:>5}", format_context_window(model));
                entries.push(self.entry(provider, model, display_name(provider), detail));
            }
        }
        self.picker.set_entries(entries);
    }

    fn entry(&self, provider: &Provider, model: &Model, group: &str, detail: String) -> Entry<ModelRef> {
        let value = ModelRef::new(&provider.id, &model.id);
        let current = match self.slot {
            Slot::Large => &self.current_large,
            Slot::Small => &self.current_small,
        };
        Entry {
            label: model.display_name().to_owned(),
            keywords: format!("{} {} {value}", model.display_name(), provider.name),
            is_current: current.as_ref() == Some(&value),
            group: group.to_owned(),
            detail,
            value,
        }
    }

    fn selected_choice(&self) -> Option<ModelChoice> {
        let entry = self.picker.selected()?;
        Some(ModelChoice { slot: self.slot, model: entry.value.clone(), name: entry.label.clone() })
    }

    /// Chooses the selected model, by way of a sign-in or a key if its provider needs one.
    fn choose(&mut self) -> Reaction {
        let Some(choice) = self.selected_choice() else { return Reaction::Handled };
        let Some(providers) = &self.providers else { return Reaction::Handled };
        match providers.keyless.iter().find(|provider| provider.id == choice.model.provider) {
            None => Reaction::Stay(Choice::Model(choice)),
            Some(provider) if has_sign_in(provider) => {
                let account = Account::Provider(provider.id.clone());
                Reaction::Stay(Choice::SignIn { account, next_step: AfterSignIn::SelectModel(choice) })
            }
            Some(_) => {
                self.ask_for_key();
                Reaction::Handled
            }
        }
    }

    /// Asks for a key for the selected model's provider, even if it has one already.
    fn ask_for_key(&mut self) {
        if let Some(choice) = self.selected_choice()
            && let Some(providers) = &self.providers
            && let Some(provider) = providers.all().find(|provider| provider.id == choice.model.provider)
        {
            self.pending_key = Some(PendingKey { choice, entry: KeyEntry::new(display_name(provider)) });
        }
    }

    fn handle_list_input(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        match self.picker.handle_click(input).or(action) {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) => return self.choose(),
            Some(Action::EnterKey) => self.ask_for_key(),
            Some(Action::SwitchSlot) => {
                self.slot = if self.slot == Slot::Large { Slot::Small } else { Slot::Large };
                self.reset_list();
            }
            _ => self.picker.handle_input(input, action),
        }
        Reaction::Handled
    }
}

impl Dialog for Models {
    fn scopes(&self) -> &'static [Scope] {
        match &self.pending_key {
            Some(pending) => pending.entry.scopes(),
            None if self.is_welcome() => &[Scope::Welcome, Scope::Always],
            None => &[Scope::List, Scope::Models],
        }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        let Some(pending) = &mut self.pending_key else {
            return if self.is_choosing { Reaction::Handled } else { self.handle_list_input(input, action) };
        };
        match pending.entry.handle_input(input, action) {
            KeyStep::Stay => {}
            KeyStep::Back => self.pending_key = None,
            KeyStep::Save { key, check } => {
                self.is_choosing = true;
                let save = AppEffect::SaveKey { key, check, choice: pending.choice.clone() };
                return Reaction::Run(vec![spinner_timer(), save.into()]);
            }
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, mut screen: Rect) {
        if let Some(welcome) = &self.welcome {
            screen = welcome.draw(frame, screen);
        }
        if let Some(pending) = &self.pending_key {
            return pending.entry.draw(frame, screen);
        }
        let has_room_for_prices = screen.width >= MIN_WIDTH_FOR_PRICES;
        if self.shows_prices != has_room_for_prices {
            self.shows_prices = has_room_for_prices;
            self.fill_picker();
        }
        let title = match self.slot {
            _ if self.is_welcome() => "Models",
            Slot::Large => "Large model: does the work",
            Slot::Small => "Small model: writes titles",
        };
        self.picker.draw(frame, screen, title);
    }
}

fn spinner_timer() -> Effect {
    Effect::after(SPINNER_STEP, DialogResult::KeySpinnerDue)
}

fn display_name(provider: &Provider) -> &str {
    if provider.name.is_empty() { &provider.id } else { &provider.name }
}

fn has_sign_in(provider: &Provider) -> bool {
    provider.sign_in == Some(SignInMethod::Device)
}

/// Returns a provider's models, with its default for `slot` moved to the front.
fn default_first(provider: &Provider, slot: Slot) -> Vec<&Model> {
    let default = match slot {
        Slot::Large => provider.default_large.as_ref(),
        Slot::Small => provider.default_small.as_ref(),
    };
    let mut models: Vec<_> = provider.models.iter().collect();
    models.sort_by_key(|model| Some(&model.id) != default);
    models
}

fn format_context_window(model: &Model) -> String {
    if model.context_window == 0 { String::new() } else { format_tokens(model.context_window) }
}

/// Formats the price of a million tokens in and out. A price of zero may mean that none is known, so it is left out.
fn format_price(provider: &Provider, model: &Model) -> String {
    if provider.flat_rate || model.cost_per_1m_in.max(model.cost_per_1m_out) <= 0.0 {
        return String::new();
    }
    let output_price = format!("${:.2}", model.cost_per_1m_out);
    format!("${:.2} in {output_price:>7} out ", model.cost_per_1m_in)
}
