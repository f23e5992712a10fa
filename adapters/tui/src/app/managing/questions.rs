//! Puts the question form in the editor's place, and sends what it answers.

use crush_ports::protocol::{Command, Event, QuestionRequest, SessionEvent};
use ratatui::Frame;
use ratatui::layout::Rect;

use crate::app::chat::Asking;
use crate::app::{App, Focus};
use crate::dialog::picker::left_click;
use crate::input::Input;
use crate::keys::{Action, Scope};
use crate::manage::{Form, FormStep};

impl App {
    pub(super) fn question_event(&mut self, event: &Event) {
        match event {
            Event::SessionOpened(view) => self.set_question(view.question.as_ref()),
            Event::Session { session, event } if self.session().is_some_and(|open| open.id == *session) => {
                match event {
                    SessionEvent::QuestionAsked(request) => self.set_question(Some(request)),
                    SessionEvent::QuestionClosed(id) => {
                        self.managing.form.take_if(|form| form.request == *id);
                        if let Some(turn) = self.chat.as_mut().and_then(|chat| chat.turn.as_mut()) {
                            turn.asking.take_if(|asking| asking.request == *id);
                        }
                    }
                    SessionEvent::TurnEnded { .. } => self.set_question(None),
                    _ => {}
                }
            }
            _ if self.chat.is_none() => self.set_question(None),
            _ => {}
        }
    }

    fn set_question(&mut self, request: Option<&QuestionRequest>) {
        self.managing.form = request.cloned().map(Form::new);
        let Some(request) = request else { return };
        self.focus = Focus::Editor;
        if let Some(turn) = self.chat.as_mut().and_then(|chat| chat.turn.as_mut()) {
            turn.asking = Some(Asking { request: request.id.clone(), call: String::new() });
        }
    }

    pub(in crate::app) fn has_form(&self) -> bool {
        self.managing.form.is_some()
    }

    pub(in crate::app) fn managing_scopes(&self) -> Vec<Scope> {
        self.managing.form.as_ref().filter(|_| self.focus == Focus::Editor).map(Form::scopes).unwrap_or_default()
    }

    /// Returns whether it took the input. Nothing gets past a form to the draft that it hides.
    pub(in crate::app) fn managing_input(&mut self, input: &Input) -> bool {
        let action = self.action_of(input);
        let Some(form) = &mut self.managing.form else { return false };
        let click = left_click(input).filter(|&at| form.contains(at));
        match input {
            Input::Key(key) if self.focus == Focus::Editor => {
                let is_own = self.keys.action(&form.scopes(), *key).is_some();
                match action.filter(|_| !is_own) {
                    Some(Action::Scroll(_)) => return false,
                    Some(Action::Composing(_)) | None => {}
                    Some(action) => {
                        self.perform(action);
                        return true;
                    }
                }
            }
            Input::Paste(_) => {}
            _ if click.is_some() => {}
            _ => return false,
        }
        self.focus = Focus::Editor;
        if form.guard.ignores(input) {
            return true;
        }
        let request = form.request.clone();
        match click.map(|at| form.click(at)).unwrap_or_else(|| form.input(input)) {
            FormStep::Stay => {}
            FormStep::Refuse(why) => self.warn(&why),
            FormStep::Respond(responses) => self.send(Command::Respond { request, responses }),
        }
        true
    }

    /// `Some` while a question form takes the editor's place.
    pub(in crate::app) fn form_height(&mut self, width: u16, screen_height: u16) -> Option<u16> {
        Some(self.managing.form.as_ref()?.height((width, screen_height), self.focus == Focus::Editor, &self.theme))
    }

    pub(in crate::app) fn draw_form(&mut self, frame: &mut Frame, area: Rect) {
        if let Some(form) = &mut self.managing.form {
            form.draw(frame, area, self.focus == Focus::Editor && self.dialogs.is_empty(), &self.theme);
        }
    }
}
