//! Picks how hard the model reasons.

use crush_domain::model::ModelRef;
use crush_ports::protocol::{Command, ModelView, Reasoning};
use ratatui::Frame;
use ratatui::layout::Rect;

use crate::dialog::picker::{Entry, Picker};
use crate::dialog::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::theme::Theme;

const WIDTH: u16 = 50;

pub(crate) struct Effort {
    picker: Picker<Reasoning>,
    model: ModelRef,
}

impl Effort {
    pub(crate) fn new(view: &ModelView) -> Self {
        let entry = |level: &String| Entry {
            value: Reasoning { effort: Some(level.clone()), ..view.reasoning },
            label: level.clone(),
            detail: if *level == view.model.default_reasoning_effort { "default".into() } else { String::new() },
            group: String::new(),
            keywords: level.clone(),
            current: view.reasoning.effort.as_ref() == Some(level),
        };
        let mut picker = Picker::new().with_width(WIDTH);
        picker.set_entries(view.model.reasoning_levels.iter().map(entry).collect());
        picker.select(|entry| entry.current);
        Self { picker, model: ModelRef::new(&view.provider, &view.model.id) }
    }
}

impl Dialog for Effort {
    fn scopes(&self) -> &'static [Scope] {
        &[Scope::List]
    }

    fn input(&mut self, input: &Input) -> Reaction {
        match (self.action(input), self.picker.selected()) {
            (Some(Action::Back), _) => Reaction::Close,
            (Some(Action::Accept), Some(entry)) => {
                let (model, reasoning) = (self.model.clone(), entry.value.clone());
                let news = format!("Reasoning effort is {}", entry.label);
                Reaction::Do(Box::new(|app| app.send_and_tell(Command::SetReasoning { model, reasoning }, news)))
            }
            (action, _) => {
                self.picker.input(input, action);
                Reaction::Handled
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame, screen: Rect, theme: &Theme) {
        self.picker.draw(frame, screen, ("Reasoning effort", ""), None, theme);
    }
}
