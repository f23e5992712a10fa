//! Picks the large or the small model.

use crush_domain::model::{Model, ModelRef, Slot};
use crush_domain::provider::Provider;
use crush_ports::protocol::Answer;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::Theme;

const MAX_RECENT: usize = 5;

pub(crate) struct Models {
    picker: Picker<ModelRef>,
    slot: Slot,
    large: Option<ModelRef>,
    small: Option<ModelRef>,
    providers: Vec<Provider>,
    recent: Vec<ModelRef>,
}

impl Models {
    pub(crate) fn new(large: Option<ModelRef>, small: Option<ModelRef>) -> Self {
        Self { picker: Picker::new(), slot: Slot::Large, large, small, providers: Vec::new(), recent: Vec::new() }
    }

    fn fill(&mut self) {
        let (current, recent) = match self.slot {
            Slot::Large => (&self.large, &self.recent[..]),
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
            let provider = self.providers.iter().find(|provider| provider.id == used.provider)?;
            Some(entry(provider, provider.model(&used.model)?, "Recent", name(provider).to_owned()))
        });
        let all = self.providers.iter().flat_map(|provider| {
            provider.models.iter().map(move |model| entry(provider, model, name(provider), window(model)))
        });
        self.picker.set_entries(recent.take(MAX_RECENT).chain(all).collect());
        let filtered = self.picker.is_filtered();
        self.picker.select(|entry| entry.current || filtered);
    }
}

fn name(provider: &Provider) -> &str {
    if provider.name.is_empty() { &provider.id } else { &provider.name }
}

fn window(model: &Model) -> String {
    match model.context_window {
        0 => String::new(),
        tokens @ ..1_000_000 => format!("{}K", tokens / 1000),
        tokens => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

impl Dialog for Models {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List, Scope::Models]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match (self.action(input), self.picker.selected()) {
            (Some(Action::Back), _) => return Reaction::Close,
            (Some(Action::Accept), Some(entry)) => return Reaction::Select(self.slot, entry.value.clone()),
            (Some(Action::SwitchSlot), _) => {
                self.slot = if self.slot == Slot::Large { Slot::Small } else { Slot::Large };
                self.fill();
            }
            (action, _) => self.picker.input(input, action),
        }
        Reaction::Handled
    }

    fn answered(&mut self, answer: &Answer) {
        if let Answer::Models { providers, recent } = answer {
            (self.providers, self.recent) = (providers.clone(), recent.clone());
            self.fill();
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect, theme: &Theme) {
        let title = match self.slot {
            Slot::Large => "Large model: does the work",
            Slot::Small => "Small model: writes titles",
        };
        let when_empty = "No provider is set up. Set an API key, such as ANTHROPIC_API_KEY, and start again.";
        self.picker.draw(frame, screen, (title, when_empty), None, theme);
    }
}
