//! What a turn asks of the user: a permission, or the answers to a form in the editor's place.

use std::time::Duration;

use crush_ports::protocol::{Activity, Command, PermissionRequest, QuestionRequest, RequestId};
use tokio::time::Instant;

use super::chat::{Asking, Turn};
use super::{App, Focus};
use crate::dialog::Permission;
use crate::dialog::picker::left_click;
use crate::input::Input;
use crate::question::{Form, FormStep};

/// A request that follows an answer this closely finds the user answering, not typing.
const ANSWERING: Duration = Duration::from_millis(500);

impl App {
    /// Returns whether the user may be typing.
    fn start_asking(&mut self, request: RequestId, call: String) -> bool {
        let Some(chat) = &mut self.chat else { return true };
        let turn = chat.turn.get_or_insert_with(|| Turn::new(Activity::AskingModel));
        turn.asking = Some(Asking { request, call });
        turn.answered_at.is_none_or(|at| at.elapsed() > ANSWERING)
    }

    pub(super) fn permission_asked(&mut self, request: PermissionRequest) {
        let guarded = self.start_asking(request.id.clone(), request.call_id.clone());
        self.dialogs.open(Permission::new(&request, guarded, &self.places, self.preferences.diff_mode));
        self.notify("needs your permission");
    }

    pub(super) fn question_asked(&mut self, request: QuestionRequest) {
        self.start_asking(request.id.clone(), String::new());
        self.form = Some(Form::new(request));
        self.set_focus(Focus::Editor);
        self.notify("has a question");
    }

    pub(super) fn request_closed(&mut self, id: &RequestId) {
        self.form.take_if(|form| form.request == *id);
        if let Some(turn) = self.chat.as_mut().and_then(|chat| chat.turn.as_mut())
            && turn.asking.take_if(|asking| asking.request == *id).is_some()
        {
            turn.answered_at = Some(Instant::now());
            self.dialogs.close::<Permission>();
        }
    }

    pub(super) fn form_binds(&self, input: &Input) -> bool {
        let form = self.form.as_ref().filter(|_| self.focus == Focus::Editor);
        form.zip(input.key()).is_some_and(|(form, key)| self.keys.action(&form.scopes(), key).is_some())
    }

    pub(super) fn fill_in(&mut self, input: &Input) {
        let Some(form) = &mut self.form else { return };
        self.focus = Focus::Editor;
        if form.guard.ignores(input) {
            return;
        }
        let request = form.request.clone();
        match left_click(input).map(|at| form.click(at)).unwrap_or_else(|| form.input(input)) {
            FormStep::Stay => {}
            FormStep::Refuse(why) => self.warn(&why),
            FormStep::Respond(responses) if super::planning::is_about_a_plan(form) => {
                self.settle_plan(responses.and_then(|all| all.into_iter().next()))
            }
            FormStep::Respond(responses) => self.send(Command::Respond { request, responses }),
        }
    }
}
