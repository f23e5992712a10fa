//! Settling the plan with which a turn in plan mode ends. The form leaves the plan in view.

use crush_domain::permission::plan;
use crush_domain::session::question::{Choice, Kind, Question, Questions, Response};
use crush_ports::protocol::{QuestionRequest, RequestId};

use super::App;
use crate::question::Form;

const REQUEST: &str = "plan";
const CHOICES: [(&str, &str); 4] = [
    ("accept", "Accept"),
    ("accept-edits", "Accept, and its edits too"),
    ("edit", "Edit it first"),
    ("reject", "Reject"),
];

pub(super) fn is_about_a_plan(form: &Form) -> bool {
    form.request.0 == REQUEST
}

impl App {
    /// Not over a draft, which is the user's answer already.
    pub(super) fn offer_plan(&mut self) {
        if !self.mode().plan || self.plan().is_none() || self.composer.has_text() || !self.outbox.prompts.is_empty() {
            return;
        }
        let choice =
            |(id, label): (&str, &str)| Choice { id: id.into(), label: label.into(), description: String::new() };
        let question = Question {
            kind: Kind::SingleChoice,
            question: "Carry out this plan?".into(),
            description: "Or write what to change in it.".into(),
            label: String::new(),
            choices: CHOICES.map(choice).into(),
        };
        let questions = Questions { questions: vec![question], ..Questions::default() };
        self.form =
            Some(Form::new(QuestionRequest { id: RequestId(REQUEST.into()), call_id: String::new(), questions }));
    }

    fn plan(&self) -> Option<String> {
        self.chat.as_ref()?.transcript.final_answer().map(str::to_owned)
    }

    pub(super) fn settle_plan(&mut self, response: Option<Response>) {
        self.form = None;
        let (Response { selected, text, note, .. }, plan) =
            (response.unwrap_or_default(), self.plan().unwrap_or_default());
        let with_note = |prompt: String| format!("{prompt}\n\n{note}").trim().to_owned();
        match selected.first().map(String::as_str) {
            Some(choice @ ("accept" | "accept-edits")) => {
                self.set_mode(self.mode().after_planning(choice == "accept-edits"));
                self.post(with_note(plan::go_ahead(None)).as_str().into());
            }
            // Sending the draft is what accepts it.
            Some("edit") => {
                self.set_mode(self.mode().after_planning(false));
                self.restore_draft(with_note(plan::go_ahead(Some(&plan))).as_str().into());
                self.edit_externally();
            }
            _ => match with_note(text) {
                none if none.is_empty() => self.info("Still planning. Say what to change."),
                feedback => self.post(feedback.as_str().into()),
            },
        }
    }
}
