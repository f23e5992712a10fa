//! Asks which models are to race, and then for their task unless the draft holds it.

use crush_domain::race::MAX_ENTRIES;
use crush_ports::protocol::ModelList;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::picker::{Entry, Picker};
use super::{Dialog, RaceChoice, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::widgets::text_field::TextField;

pub(crate) struct RaceSetup {
    picker: Picker<String>,
    /// An entry for each usable model, whose value is its name as `provider/id`.
    models: Vec<Entry<String>>,
    ticked: Vec<String>,
    has_draft: bool,
    /// The field for the task, once the models have been chosen.
    task: Option<TextField>,
}

impl RaceSetup {
    pub(crate) fn new(has_draft: bool) -> Self {
        Self {
            picker: Picker::new("No model is set up"),
            models: Vec::new(),
            ticked: Vec::new(),
            has_draft,
            task: None,
        }
    }

    pub(super) fn show_models(&mut self, list: &ModelList) {
        self.models.clear();
        for provider in &list.providers {
            for model in provider.models.iter() {
                let name = format!("{}/{}", provider.id, model.id);
                let keywords = format!("{name} {}", model.display_name());
                let entry = Entry::new(name, model.display_name());
                self.models.push(Entry { keywords, group: provider.name.clone(), ..entry });
            }
        }
        self.fill_picker();
    }

    fn fill_picker(&mut self) {
        let with_tick =
            |entry: &Entry<String>| Entry { is_current: self.ticked.contains(&entry.value), ..entry.clone() };
        self.picker.set_entries(self.models.iter().map(with_tick).collect());
    }

    fn toggle_selected(&mut self) -> Reaction {
        let Some(name) = self.picker.selected().map(|entry| entry.value.clone()) else { return Reaction::Handled };
        if self.ticked.contains(&name) {
            self.ticked.retain(|ticked| *ticked != name);
        } else if self.ticked.len() == MAX_ENTRIES {
            return Reaction::Warn("The race is full.");
        } else {
            self.ticked.push(name);
        }
        self.fill_picker();
        Reaction::Handled
    }

    fn handle_list_input(&mut self, input: &Input, action: Option<Action>) -> Reaction {
        match action {
            Some(Action::Back) => return Reaction::Close,
            Some(Action::Tick) => return self.toggle_selected(),
            Some(Action::Accept) if self.ticked.len() < 2 => {
                return Reaction::Warn("Tick two or more models with tab.");
            }
            Some(Action::Accept) if self.has_draft => return self.start(None),
            Some(Action::Accept) => self.task = Some(TextField::new("")),
            _ => self.picker.handle_input(input, action),
        }
        Reaction::Handled
    }

    fn start(&self, task: Option<String>) -> Reaction {
        Reaction::done(RaceChoice::Start { models: self.ticked.clone(), task })
    }
}

impl Dialog for RaceSetup {
    fn scopes(&self) -> &'static [Scope] {
        if self.task.is_some() { &[Scope::Entry] } else { &[Scope::Ticks, Scope::List] }
    }

    fn handle_input(&mut self, input: &Input) -> Reaction {
        let action = self.action_for(input);
        let Some(task) = &mut self.task else { return self.handle_list_input(input, action) };
        match action {
            Some(Action::Back) => self.task = None,
            Some(Action::Accept) if task.text().trim().is_empty() => {}
            Some(Action::Accept) => {
                let text = task.text();
                return self.start(Some(text));
            }
            _ => task.handle_line_input(input),
        }
        Reaction::Handled
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect) {
        let count = self.ticked.len();
        let title = if self.task.is_some() {
            format!("Race: type the task for these {count} models")
        } else if self.has_draft {
            format!("Race on your draft: tick the models with tab ({count} so far)")
        } else {
            format!("Race: tick the models with tab ({count} so far)")
        };
        self.picker.draw_with_field(frame, screen, &title, self.task.as_ref());
    }
}
