//! What a turn asks of the user: a permission, or the answers to a form.

use crush_ports::protocol::{Activity, Command, PermissionRequest, QuestionRequest, RequestId};

use super::chat::{Asking, Turn};
use super::{App, Focus};
use crate::dialog::Permission;
use crate::dialog::picker::left_click;
use crate::input::Input;
use crate::question::{Form, FormStep};

impl App {
    fn start_asking(&mut self, request: RequestId, call: String) {
        let Some(chat) = &mut self.chat else { return };
        let turn = chat.turn.get_or_insert_with(|| Turn::new(Activity::AskingModel));
        turn.asking = Some(Asking { request, call });
    }

    pub(super) fn permission_asked(&mut self, request: PermissionRequest) {
        self.start_asking(request.id.clone(), request.call_id.clone());
        self.dialogs.open_prompt(Permission::new(&request, &self.base_dirs, self.preferences.diff_mode));
        self.notify("needs your permission");
    }

    pub(super) fn question_asked(&mut self, request: QuestionRequest) {
        self.start_asking(request.id.clone(), String::new());
        self.form = Some(Form::new(request));
        self.notify("has a question");
    }

    pub(super) fn request_closed(&mut self, id: &RequestId) {
        self.form.take_if(|form| form.request == *id);
        let Some(turn) = self.chat.as_mut().and_then(|chat| chat.turn.as_mut()) else { return };
        if turn.asking.as_ref().is_some_and(|asking| asking.request == *id) {
            turn.asking = None;
            self.dialogs.close::<Permission>();
        }
    }

    /// The form, if the user has turned to it and it has taken the editor's place.
    pub(super) fn active_form(&self) -> Option<&Form> {
        self.form.as_ref().filter(|form| form.is_answering)
    }

    /// Whether a dialog or a form is shown that gets no keys yet.
    pub(super) fn has_waiting_prompt(&self) -> bool {
        self.dialogs.is_waiting() || self.form.as_ref().is_some_and(|form| !form.is_answering)
    }

    /// Moves the keyboard to the prompt that waits, or back to the editor. Only the answer key and a click on a form
    /// give a prompt the keyboard, so text that is typed for the editor cannot answer one.
    pub(super) fn toggle_answering(&mut self) {
        if self.dialogs.is_waiting() || self.dialogs.is_answering() {
            self.dialogs.set_answering(self.dialogs.is_waiting());
        } else if let Some(form) = &mut self.form {
            form.is_answering = !form.is_answering;
            self.set_focus(Focus::Editor);
        }
    }

    pub(super) fn form_binds(&self, input: &Input) -> bool {
        let form = self.active_form().filter(|_| self.focus == Focus::Editor);
        form.zip(input.key()).is_some_and(|(form, key)| self.keys.action(&form.scopes(), key).is_some())
    }

    pub(super) fn fill_in(&mut self, input: &Input) {
        let Some(form) = &mut self.form else { return };
        self.focus = Focus::Editor;
        form.is_answering = true;
        let request = form.request.clone();
        match left_click(input).map(|at| form.click(at)).unwrap_or_else(|| form.input(input)) {
            FormStep::Stay => {}
            FormStep::Refuse(why) => self.warn(&why),
            FormStep::Respond(responses) if super::planning::is_about_a_plan(form) => {
                self.settle_plan(responses.and_then(|all| all.into_iter().next()))
            }
            FormStep::Respond(responses) => {
                // The form stays until the engine closes it, and what is typed meanwhile is for the editor.
                form.is_answering = false;
                self.send(Command::Respond { request, responses });
            }
        }
    }
}
