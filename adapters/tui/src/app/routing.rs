//! Offers input to the layers from the top down, and carries out their reactions.

use crossterm::event::{KeyCode, KeyEvent};
use crush_domain::command::Invocation;
use crush_domain::model::ModelRef;
use crush_ports::protocol::{Command, Prompt, Query};

use super::{App, Awaiting};
use crate::dialog::{Models, Palette, Quit, Reaction, Sessions};
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll};

impl App {
    pub(crate) fn input(&mut self, input: &Input) {
        self.is_touched = true;
        if input.key().and_then(|key| keys::action(&[Scope::Always], key)) == Some(Action::Quit) {
            self.ask_to_quit();
        } else if let Some(reaction) = self.dialogs.input(input) {
            let gives_way = matches!(reaction, Reaction::GiveWay);
            self.react(reaction);
            if gives_way {
                self.input(input);
            }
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
        let chips = self.editor.chips.scope().filter(|_| !self.transcript_focused);
        let busy = self.turn().map(|_| Scope::Busy);
        chips.into_iter().chain(busy).chain([pane, Scope::Always, Scope::Global]).collect()
    }

    fn key(&mut self, key: KeyEvent) {
        let action = keys::action(&self.scopes(), key);
        if matches!(action, Some(Action::Accept | Action::Back | Action::Cancel)) {
            self.banner = None;
        }
        match (action, &mut self.chat) {
            (Some(Action::Cancel), Some(chat)) => {
                if chat.turn.as_mut().is_some_and(|turn| turn.press_cancel()) {
                    let session = chat.session.id.clone();
                    self.send(Command::Cancel { session });
                }
            }
            (Some(action @ (Action::Palette | Action::NewSession | Action::Sessions | Action::Models)), _) => {
                self.perform(action);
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
            _ if key == KeyCode::Char('/').into() && !self.editor.has_text() => self.perform(Action::Palette),
            (action, chat) => {
                if let Some(prompt) = self.editor.key(key, action, |age| chat.as_ref()?.transcript.prompt(age)) {
                    self.submit(prompt);
                }
            }
        }
    }

    /// Carries out an action that a key or the palette names.
    fn perform(&mut self, action: Action) {
        self.banner = None;
        match action {
            Action::Palette => {
                self.dialogs.open(Palette::new());
                self.ask(Query::Commands);
            }
            Action::NewSession if self.may_leave_session() => self.show_chat(None),
            Action::Sessions => {
                self.dialogs.open(Sessions::new(self.session_id(), &self.theme));
                self.ask(Query::Sessions);
            }
            Action::Models => {
                let large = self.model().map(|view| ModelRef::new(&view.provider, &view.model.id));
                let small = self.workspace.as_ref().and_then(|workspace| workspace.small_model.clone());
                self.dialogs.open(Models::new(large, small));
                self.ask(Query::Models);
            }
            Action::Initialize => self.initialize(),
            Action::Quit if self.turn().is_some() => self.ask_to_quit(),
            Action::Quit => self.has_quit = true,
            _ => {}
        }
    }

    fn submit(&mut self, text: String) {
        if matches!(text.trim(), "exit" | "quit") {
            self.ask_to_quit();
        } else if let Some(invocation) = Invocation::parse(std::slice::from_ref(&text)) {
            self.ask(Query::Invoke { invocation });
        } else {
            let attachments = self.editor.chips.take();
            self.post(Prompt { text, attachments });
        }
    }

    pub(super) fn post(&mut self, prompt: Prompt) {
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
    pub(super) fn may_leave_session(&mut self) -> bool {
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
            Reaction::Perform(action) => {
                // First, since the action may open another.
                self.dialogs.close_top();
                return self.perform(action);
            }
            Reaction::Invoke(invocation) => self.ask(Query::Invoke { invocation }),
            Reaction::Prompt(text) => self.post(text.as_str().into()),
            Reaction::Draft(text) => self.hand_back(vec![text.as_str().into()]),
            Reaction::DeclineInitialization => self.send(Command::SettleInitialization),
            Reaction::GiveWay | Reaction::Trust(false) => {}
            Reaction::Trust(true) => {
                self.awaiting.get_or_insert(Awaiting::Trust);
                self.send(Command::Trust);
            }
        }
        self.dialogs.close_top();
    }
}
