//! Offers input to the layers from the top down, and carries out their reactions.

use crush_ports::protocol::{Command, Prompt, Query};

use super::{App, Awaiting, Focus};
use crate::dialog::{Palette, Quit, Reaction};
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll, frame};

impl App {
    pub(crate) fn input(&mut self, input: &Input) {
        if let Input::Report(_) = input {
            return;
        }
        self.is_touched = true;
        if input.key().and_then(|key| self.keys.action(&[Scope::Always], key)).is_some() {
            self.ask_to_quit();
        } else if let Some(reaction) = self.dialogs.input(input) {
            let gives_way = matches!(reaction, Reaction::GiveWay);
            self.react(reaction);
            if gives_way {
                self.input(input);
            }
        } else {
            let action = self.action_of(input);
            if matches!(action, Some(Action::Accept | Action::Back)) {
                self.banner = None;
            }
            let taken = self.managing_input(input) || self.reading_input(input) || self.composing_input(input);
            if let Some(action) = action.filter(|_| !taken) {
                self.perform(action);
            }
        }
        self.advance();
    }

    /// The keys that apply under the dialogs. The first scope to bind a key has it. An area's scope
    /// is a mode that `esc` leaves, so it comes before cancelling.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        let mut scopes = [self.managing_scopes(), self.reading_scopes(), self.composing_scopes()].concat();
        if self.turn().is_some() {
            let pane = scopes.iter().position(|scope| matches!(scope, Scope::Editor | Scope::Transcript));
            scopes.insert(pane.unwrap_or(scopes.len()), Scope::Frame(frame::Scope::Busy));
        }
        scopes.extend([Scope::Global, Scope::Always]);
        scopes
    }

    /// What `input` means under the dialogs, with the user's own keys.
    pub(crate) fn action_of(&self, input: &Input) -> Option<Action> {
        match input {
            Input::Wheel(rows) => Some(Action::Scroll(Scroll::Lines(*rows))),
            input => self.keys.action(&self.scopes(), input.key()?),
        }
    }

    /// Carries out an action that a key or the palette names.
    pub(crate) fn perform(&mut self, action: Action) {
        if action.is_of_an_area() {
            self.banner = None;
        }
        match action {
            Action::Frame(action) => self.frame_act(action),
            Action::Reading(action) => self.reading_act(action),
            Action::Composing(action) => self.composing_act(action),
            Action::Managing(action) => self.managing_act(action),
            _ => {}
        }
    }

    fn frame_act(&mut self, action: frame::Action) {
        match action {
            frame::Action::Palette => self.open_palette(),
            frame::Action::NewSession => {
                if self.may_leave_session() {
                    self.show_chat(None);
                }
            }
            frame::Action::Initialize => self.initialize(),
            frame::Action::Quit if self.turn().is_some() => self.ask_to_quit(),
            frame::Action::Quit => self.has_quit = true,
            frame::Action::SwitchFocus if self.focus == Focus::Editor && self.chat.is_some() => {
                self.focus = Focus::Transcript;
                self.transcript_focused();
            }
            frame::Action::SwitchFocus => self.focus = Focus::Editor,
            frame::Action::Cancel => {
                if let Some(chat) = &mut self.chat
                    && chat.turn.as_mut().is_some_and(|turn| turn.press_cancel())
                {
                    let session = chat.session.id.clone();
                    self.send(Command::Cancel { session });
                }
            }
        }
    }

    pub(crate) fn open_palette(&mut self) {
        let offer = |row: &'static keys::Row| {
            let label = row.palette?.label;
            let label = match row.action {
                Action::Reading(action) => self.reading_offers(action, label),
                Action::Composing(action) => self.composing_offers(action, label),
                Action::Managing(action) => self.managing_offers(action, label),
                _ => Some(label.to_owned()),
            };
            Some((row, label?))
        };
        let palette = Palette::new(keys::rows().filter_map(offer).collect(), self.keys.clone());
        self.dialogs.open(palette);
        self.ask(Query::Commands);
    }

    pub(crate) fn post(&mut self, prompt: Prompt) {
        if self.model().is_none() {
            // The files that were refused may hold the key, so the user gets another chance.
            self.trust_asked = None;
        }
        self.scroll(Scroll::Bottom);
        self.outbox.push_back(prompt);
    }

    pub(crate) fn ask_to_quit(&mut self) {
        self.has_quit |= self.dialogs.top_is::<Quit>();
        self.dialogs.open(Quit::new(self.turn().is_some(), &self.theme));
    }

    /// A turn left behind could ask for a permission that nobody sees.
    pub(crate) fn may_leave_session(&mut self) -> bool {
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
                let changes_sessions = matches!(command, Command::RenameSession { .. } | Command::DeleteSession { .. });
                self.send(command);
                if changes_sessions {
                    self.ask(Query::Sessions);
                }
                return;
            }
            Reaction::Stay(then) => return then(self),
            Reaction::Do(then) => {
                self.dialogs.close_top();
                return then(self);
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
                self.command_then(Command::Trust, |app, result| match result {
                    Ok(()) => drop(app.awaiting.take_if(|awaiting| *awaiting == Awaiting::Trust)),
                    Err(failure) => app.give_up(failure),
                });
            }
        }
        self.dialogs.close_top();
    }
}
