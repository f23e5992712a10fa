//! Asks what to do with the plan that ends a turn in plan mode. The question is a form rather than a dialog, so that
//! the plan stays in view.

use crush_domain::permission::plan;
use crush_domain::session::question::{Choice, Kind, Question, Questions, Response};
use crush_ports::protocol::{QuestionRequest, RequestId};

/// The id of the form. The engine never sees it, since the interface asks this question itself.
const REQUEST_ID: &str = "plan";
const ACCEPT: &str = "accept";
const ACCEPT_EDITS: &str = "accept-edits";
const EDIT: &str = "edit";
const CHOICES: [(&str, &str); 4] =
    [(ACCEPT, "Accept"), (ACCEPT_EDITS, "Accept, and its edits too"), (EDIT, "Edit it first"), ("reject", "Reject")];

/// What the user wants done with a plan.
pub(super) enum PlanDecision {
    /// Leave plan mode and send `prompt`.
    Accept {
        accept_edits: bool,
        prompt: String,
    },
    /// Leave plan mode and put this text in the editor. Sending it is what accepts the plan.
    Edit(String),
    /// Stay in plan mode and send this feedback.
    Revise(String),
    Reject,
}

pub(super) fn is_plan_request(id: &RequestId) -> bool {
    id.0 == REQUEST_ID
}

pub(super) fn request() -> QuestionRequest {
    let choices = CHOICES.map(|(id, label)| Choice { id: id.into(), label: label.into(), description: String::new() });
    let question = Question {
        kind: Kind::SingleChoice,
        question: "Carry out this plan?".into(),
        description: "Or write what to change in it.".into(),
        label: String::new(),
        choices: choices.into(),
    };
    let questions = Questions { questions: vec![question], ..Questions::default() };
    QuestionRequest { id: RequestId(REQUEST_ID.into()), call_id: String::new(), questions }
}

pub(super) fn decide(response: &Response, plan_text: &str) -> PlanDecision {
    let with_note = |text: &str| format!("{text}\n\n{}", response.note).trim().to_owned();
    match response.selected.first().map(String::as_str) {
        Some(choice @ (ACCEPT | ACCEPT_EDITS)) => {
            PlanDecision::Accept { accept_edits: choice == ACCEPT_EDITS, prompt: with_note(&plan::go_ahead(None)) }
        }
        Some(EDIT) => PlanDecision::Edit(with_note(&plan::go_ahead(Some(plan_text)))),
        _ => {
            let feedback = with_note(&response.text);
            if feedback.is_empty() { PlanDecision::Reject } else { PlanDecision::Revise(feedback) }
        }
    }
}
