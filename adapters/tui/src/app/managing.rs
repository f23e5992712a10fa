//! Sessions, models, questions and jobs.

mod models;
mod questions;

use std::time::Duration;

use crush_domain::model::ModelRef;
use crush_ports::protocol::{Answer, Command, Event, ModelView, Query, Reasoning, SessionEvent};

use super::App;
use crate::dialog::Sessions;
use crate::keys::managing::Action;
use crate::manage::{Effort, Form, Jobs};

const JOBS_POLL: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(crate) struct Managing {
    form: Option<Form>,
    is_polling_jobs: bool,
}

fn name_of(view: &ModelView) -> ModelRef {
    ModelRef::new(&view.provider, &view.model.id)
}

impl App {
    /// Carries out an action that a key or the palette names.
    pub(super) fn managing_act(&mut self, action: Action) {
        match (action, self.model()) {
            (Action::Sessions, _) => {
                self.dialogs.open(Sessions::new(self.session_id(), &self.theme));
                self.ask(Query::Sessions);
            }
            (Action::Models, _) => self.open_models(),
            (Action::Jobs, _) => {
                self.dialogs.open(Jobs::default());
                if !self.managing.is_polling_jobs {
                    self.poll_jobs();
                }
            }
            (Action::Effort | Action::Thinking, _) if self.managing_offers(action, "").is_none() => {
                self.warn("This model has no such setting.");
            }
            (Action::Effort, Some(view)) => self.dialogs.open(Effort::new(view)),
            (Action::Thinking, Some(view)) => {
                let reasoning = Reasoning { think: !view.reasoning.think, ..view.reasoning.clone() };
                let news = if reasoning.think { "Thinking is on" } else { "Thinking is off" };
                self.send_and_tell(Command::SetReasoning { model: name_of(view), reasoning }, news.into());
            }
            _ => {}
        }
    }

    /// How the palette lists `action` now, if it does. `label` is the table's.
    pub(super) fn managing_offers(&self, action: Action, label: &str) -> Option<String> {
        let reasons = |with_levels: bool| {
            self.model().filter(|view| view.model.can_reason && view.model.reasoning_levels.is_empty() != with_levels)
        };
        match action {
            Action::Effort => reasons(true).map(|_| label.to_owned()),
            Action::Thinking => reasons(false)
                .map(|view| format!("{} {label}", if view.reasoning.think { "Disable" } else { "Enable" })),
            _ => Some(label.to_owned()),
        }
    }

    /// Sees each event, of any session, once the shared state shows it.
    pub(super) fn managing_event(&mut self, event: &Event) {
        use SessionEvent::{Deleted, TurnEnded, TurnStarted, Updated};
        if let Event::Session { event: TurnStarted | TurnEnded { .. } | Updated(_) | Deleted, .. } = event
            && self.dialogs.has::<Sessions>()
        {
            self.ask(Query::Sessions);
        }
        self.question_event(event);
    }

    /// Sends `command`, and shows `news` once it has worked.
    pub(crate) fn send_and_tell(&mut self, command: Command, news: String) {
        self.command_then(command, move |app, result| match result {
            Ok(()) => app.succeed(&news),
            Err(failure) => app.fail(failure),
        });
    }

    /// Goes on for as long as the view of the jobs is open.
    fn poll_jobs(&mut self) {
        self.managing.is_polling_jobs = self.dialogs.has::<Jobs>();
        if !self.managing.is_polling_jobs {
            return;
        }
        self.query_then(Query::Jobs, |app, result| {
            match (result, app.dialogs.get_mut::<Jobs>()) {
                (Ok(Answer::Jobs { jobs }), Some(view)) => view.show(jobs),
                (Err(failure), _) => {
                    app.dialogs.close::<Jobs>();
                    app.fail(failure);
                }
                _ => {}
            }
            app.after(JOBS_POLL, App::poll_jobs);
        });
    }
}
