//! Custom commands, skills and project initialisation.

use crush_domain::failure::Failure;
use crush_ports::protocol::{Answer, Command, Expansion, Query};

use super::App;
use crate::dialog::{Arguments, Initialize};

impl App {
    pub(super) fn answered(&mut self, query: &Query, result: Result<Answer, Failure>) {
        let answer = match result {
            Ok(answer) => answer,
            Err(failure) => {
                if let Query::Invoke { invocation } = query {
                    self.restore_draft(format!("/{} {}", invocation.id, invocation.text()).trim_end().into());
                }
                return self.fail(failure);
            }
        };
        match answer {
            Answer::Invoke(Expansion::Form(form)) => match form.prompt() {
                Ok(text) => self.post(text.as_str().into()),
                Err(_) => self.dialogs.open(Arguments::new(form)),
            },
            // A skill with no words beside it waits in the draft for some.
            Answer::Invoke(Expansion::Prompt(prompt)) if prompt.text.is_empty() => self.restore_prompts(vec![prompt]),
            Answer::Invoke(Expansion::Prompt(prompt)) | Answer::InitializationPrompt(prompt) => self.post(prompt),
            Answer::InitializationOffer(Some(file))
                if !self.is_touched && self.dialogs.is_empty() && self.model().is_some() =>
            {
                self.dialogs.open_prompt(Initialize::new(&file));
            }
            answer => self.dialogs.answered(&answer),
        }
    }

    pub(super) fn initialize(&mut self) {
        self.show_chat(None);
        self.send(Command::SettleInitialization);
        self.ask(Query::InitializationPrompt);
    }
}
