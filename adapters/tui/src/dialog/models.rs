//! Picks the large or the small model, by way of a key if its provider lacks one.

use crush_domain::failure::Failure;
use crush_domain::model::provider::{Provider, SignInWay};
use crush_domain::model::{Model, ModelRef, Slot};
use crush_ports::protocol::Account;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::key_entry::{KeyEntry, KeyStep};
use super::picker::{Entry, Picker};
use super::{Dialog, Reaction, Welcome};
use crate::app::App;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::widgets::text::format_tokens;

const MAX_RECENT: usize = 5;
const WIDTH: u16 = 73;
/// A narrower window leaves prices out.
const PRICED_WIDTH: u16 = 60;

pub(crate) struct Models {
    /// Set while there is no model to go back to, when the dialog cannot be dismissed.
    pub welcome: Option<Welcome>,
    /// Whether a choice is on its way to the engine.
    pub is_choosing: bool,
    picker: Picker<ModelRef>,
    /// With the model that waits for the key, and its name.
    key_entry: Option<((ModelRef, String), KeyEntry)>,
    slot: Slot,
    large: Option<ModelRef>,
    small: Option<ModelRef>,
    offer: Option<Offer>,
    shows_prices: bool,
}

/// What there is to choose from.
pub(crate) struct Offer {
    pub usable: Vec<Provider>,
    pub keyless: Vec<Provider>,
    pub recent: Vec<ModelRef>,
}

impl Offer {
    fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.usable.iter().chain(&self.keyless)
    }
}

impl Models {
    pub(crate) fn new(large: Option<ModelRef>, small: Option<ModelRef>) -> Self {
        Self {
            welcome: None,
            is_choosing: false,
            picker: Picker::new().with_width(WIDTH),
            key_entry: None,
            slot: Slot::Large,
            large,
            small,
            offer: None,
            shows_prices: true,
        }
    }

    pub(crate) fn show(&mut self, offer: Offer) {
        self.picker.set_group_notes(
            offer
                .keyless
                .iter()
                .map(|provider| {
                    (name(provider).into(), if signs_in(provider) { "needs a sign-in" } else { "needs a key" })
                })
                .collect(),
        );
        self.offer = Some(offer);
        self.start_over();
    }

    pub(crate) fn key_entry(&mut self) -> Option<&mut KeyEntry> {
        self.key_entry.as_mut().map(|(_, entry)| entry)
    }

    pub(crate) fn key_failed(&mut self, failure: Failure) {
        self.is_choosing = false;
        if let Some(entry) = self.key_entry() {
            entry.failed(failure);
        }
    }

    fn start_over(&mut self) {
        self.fill();
        let filtered = self.picker.is_filtered();
        self.picker.select(|entry| entry.current || filtered);
    }

    fn fill(&mut self) {
        let Some(offer) = &self.offer else { return };
        let (current, recent) = match self.slot {
            Slot::Large => (&self.large, &offer.recent[..]),
            Slot::Small => (&self.small, &[][..]),
        };
        let entry = |provider: &Provider, model: &Model, group: &str, detail: String| {
            let value = ModelRef::new(&provider.id, &model.id);
            Entry {
                label: model.display_name().to_owned(),
                keywords: format!("{} {} {value}", model.display_name(), provider.name),
                current: current.as_ref() == Some(&value),
                group: group.to_owned(),
                detail,
                value,
            }
        };
        let recent = recent.iter().filter_map(|used| {
            let provider = offer.usable.iter().find(|provider| provider.id == used.provider)?;
            Some(entry(provider, provider.model(&used.model)?, "Recent", name(provider).to_owned()))
        });
        let mut entries: Vec<_> = recent.take(MAX_RECENT).collect();
        for provider in offer.providers() {
            let usual = if self.slot == Slot::Large { &provider.default_large } else { &provider.default_small };
            let mut models: Vec<_> = provider.models.iter().collect();
            models.sort_by_key(|model| Some(&model.id) != usual.as_ref());
            entries.extend(models.into_iter().map(|model| {
                let price = if self.shows_prices { price(provider, model) } else { String::new() };
                entry(provider, model, name(provider), format!("{price} {:>5}", window(model)))
            }));
        }
        self.picker.set_entries(entries);
    }

    fn choose(&mut self, wants_new_key: bool) -> Reaction {
        let (Some(offer), Some(entry)) = (&self.offer, self.picker.selected()) else { return Reaction::Handled };
        let (slot, model, label) = (self.slot, entry.value.clone(), entry.label.clone());
        let is_its = |provider: &&Provider| provider.id == model.provider;
        let to_ask = if wants_new_key { offer.providers().find(is_its) } else { offer.keyless.iter().find(is_its) };
        if to_ask.is_some_and(signs_in) && !wants_new_key {
            let account = Account::Provider(model.provider.clone());
            let select = Box::new(move |app: &mut App| app.select_model(slot, model, label));
            return Reaction::Stay(Box::new(|app| app.sign_in(account, select)));
        }
        if let Some(provider) = to_ask {
            self.key_entry = Some(((model, label), KeyEntry::new(name(provider))));
            return Reaction::Handled;
        }
        Reaction::Stay(Box::new(move |app| app.select_model(slot, model, label)))
    }
}

fn name(provider: &Provider) -> &str {
    if provider.name.is_empty() { &provider.id } else { &provider.name }
}

fn signs_in(provider: &Provider) -> bool {
    provider.sign_in == Some(SignInWay::Device)
}

fn window(model: &Model) -> String {
    if model.context_window == 0 { String::new() } else { format_tokens(model.context_window) }
}

/// Of a million tokens in and out. A price of nothing may mean that none is known, and is left out.
fn price(provider: &Provider, model: &Model) -> String {
    if provider.flat_rate || model.cost_per_1m_in.max(model.cost_per_1m_out) <= 0.0 {
        return String::new();
    }
    let dollars = |amount: f64| format!("${amount:.2}");
    format!("{} in {:>7} out ", dollars(model.cost_per_1m_in), dollars(model.cost_per_1m_out))
}

impl Dialog for Models {
    fn scopes(&self) -> &'static [Scope] {
        match (&self.key_entry, &self.welcome) {
            (Some((_, entry)), _) => entry.scopes(),
            (None, Some(_)) => &[Scope::Welcome, Scope::Always],
            (None, None) => &[Scope::List, Scope::Models],
        }
    }

    fn input(&mut self, input: &Input) -> Reaction {
        let action = self.action(input);
        if let Some((model, entry)) = &mut self.key_entry {
            match entry.input(input, action) {
                KeyStep::Stay => {}
                KeyStep::Back => self.key_entry = None,
                KeyStep::Save { key, check } => {
                    let (slot, model) = (self.slot, model.clone());
                    self.is_choosing = true;
                    return Reaction::Stay(Box::new(move |app| app.save_key(key, check, slot, model)));
                }
            }
            return Reaction::Handled;
        }
        match action {
            _ if self.is_choosing => {}
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Accept) => return self.choose(false),
            Some(Action::EnterKey) => return self.choose(true),
            Some(Action::SwitchSlot) => {
                self.slot = if self.slot == Slot::Large { Slot::Small } else { Slot::Large };
                self.start_over();
            }
            _ if self.picker.is_double_clicked(input) => return self.choose(false),
            _ => self.picker.input(input, action),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let screen = self.welcome.as_ref().map_or(screen, |welcome| welcome.draw(frame, screen));
        if let Some((_, entry)) = &self.key_entry {
            return entry.draw(frame, screen);
        }
        if self.shows_prices != (screen.width >= PRICED_WIDTH) {
            self.shows_prices = !self.shows_prices;
            self.fill();
        }
        let title = match self.slot {
            _ if self.welcome.is_some() => "Models",
            Slot::Large => "Large model: does the work",
            Slot::Small => "Small model: writes titles",
        };
        let when_empty = "No provider is known. Add one to ~/.config/crush/crush.json and start again.";
        self.picker.draw(frame, screen, (title, when_empty), None);
    }
}
