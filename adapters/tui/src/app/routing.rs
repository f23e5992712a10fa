//! Offers input to the layers from the top down, and carries out their reactions.

use crossterm::event::KeyEvent;
use crush_domain::model::ModelRef;
use crush_ports::protocol::{Command, Query};

use super::{App, Awaiting};
use crate::dialog::{Models, Quit, Reaction, Sessions};
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll};

impl App {
    pub(crate) fn input(&mut self, input: &Input) {
        if input.key().and_then(|key| keys::action(&[Scope::Always], key)) == Some(Action::Quit) {
            self.ask_to_quit();
        } else if let Some(reaction) = self.dialogs.input(input) {
            self.react(reaction);
        } else {
            match input {
                Input::Key(key) => self.key(*key),
                Input::Wheel(rows) => self.scroll(Scroll::Lines(*rows)),
                Input::Paste(text) => {
                    self.transcript_focused = false;
                    self.editor.paste(text).unwrap_or_else(|failure| self.fail(failure));
                }
            }
        }
        self.advance();
    }

    /// The keys that apply under the dialogs, in the order of the help line.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        let pane = if self.transcript_focused { Scope::Transcript } else { Scope::Editor };
        self.turn().map(|_| Scope::Busy).into_iter().chain([pane, Scope::Always, Scope::Global]).collect()
    }

    fn key(&mut self, key: KeyEvent) {
        let action = keys::action(&self.scopes(), key);
        if matches!(
            action,
            Some(
                Action::Accept | Action::Back | Action::Cancel | Action::NewSession | Action::Sessions | Action::Models
            )
        ) {
            self.banner = None;
        }
        match (action, &mut self.chat) {
            (Some(Action::Cancel), Some(chat)) => {
                if chat.turn.as_mut().is_some_and(|turn| turn.press_cancel()) {
                    let session = chat.session.id.clone();
                    self.send(Command::Cancel { session });
                }
            }
            (Some(Action::NewSession), _) => {
                if self.may_leave_session() {
                    self.show_chat(None);
                }
            }
            (Some(Action::Sessions), _) => {
                self.dialogs.open(Sessions::new(self.session_id(), &self.theme));
                self.ask(Query::Sessions);
            }
            (Some(Action::Models), _) => {
                let large = self.model().map(|view| ModelRef::new(&view.provider, &view.model.id));
                let small = self.workspace.as_ref().and_then(|workspace| workspace.small_model.clone());
                self.dialogs.open(Models::new(large, small));
                self.ask(Query::Models);
            }
            (Some(Action::Scroll(scroll)), _) => self.scroll(scroll),
            (Some(Action::SwitchFocus), Some(chat)) => {
                self.transcript_focused = !self.transcript_focused;
                chat.transcript.focus();
            }
            (action, Some(chat)) if self.transcript_focused => match action {
                Some(Action::Previous) => chat.transcript.select_by(-1),
                Some(Action::Next) => chat.transcript.select_by(1),
                Some(Action::Expand) => chat.transcript.toggle_selected(),
                _ => {}
            },
            (action, chat) => {
                if let Some(prompt) = self.editor.key(key, action, |age| chat.as_ref()?.transcript.prompt(age)) {
                    self.submit(prompt);
                }
            }
        }
    }

    fn submit(&mut self, prompt: String) {
        if matches!(prompt.trim(), "exit" | "quit") {
            return self.ask_to_quit();
        }
        if self.model().is_none() {
            // The files that were refused may hold the key, so the user gets another chance.
            self.trust_asked = None;
        }
        self.scroll(Scroll::Bottom);
        self.outbox.push_back(prompt);
    }

    fn scroll(&mut self, scroll: Scroll) {
        if let Some(chat) = &mut self.chat {
            chat.transcript.scroll(scroll);
        }
    }

    fn ask_to_quit(&mut self) {
        self.has_quit |= self.dialogs.top_is::<Quit>();
        self.dialogs.open(Quit::new(self.turn().is_some(), &self.theme));
    }

    /// A turn left behind could ask for a permission that nobody sees.
    fn may_leave_session(&mut self) -> bool {
        let busy = self.turn().is_some() || self.awaiting.is_some() || !self.outbox.is_empty();
        if busy {
            self.warn("This session is still working. Wait for it, or cancel with esc twice.");
        }
        !busy
    }

    fn react(&mut self, reaction: Reaction) {
        match reaction {
            Reaction::Handled => return,
            Reaction::Send(command) => {
                self.banner = None;
                return self.send(command);
            }
            Reaction::Close => self.banner = None,
            Reaction::Quit => self.has_quit = true,
            Reaction::Open(session) => {
                if self.session_id().as_ref() != Some(&session) && self.may_leave_session() {
                    self.open_session(session);
                }
            }
            Reaction::Select(slot, model) => {
                self.send(Command::SelectModel { slot, model, session: self.session_id(), remember: true });
            }
            Reaction::Trust(false) => {}
            Reaction::Trust(true) => {
                self.awaiting.get_or_insert(Awaiting::Trust);
                self.send(Command::Trust);
            }
        }
        self.dialogs.close_top();
    }
}
