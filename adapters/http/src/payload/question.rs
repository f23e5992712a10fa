//! The model's questions to the user as the REST API shows them. The questions of one tool call form a batch.

use crush_domain::json::word;
use crush_domain::session::{SessionId, question};
use crush_ports::protocol::{QuestionRequest, RequestId};
use schemars::JsonSchema;
use serde::Serialize;

use super::go::is_zero;

#[derive(Serialize, JsonSchema)]
pub(crate) struct QuestionBatch {
    id: String,
    session_id: String,
    tool_call_id: String,
    questions: Vec<Question>,
    #[serde(skip_serializing_if = "is_zero")]
    confirm_title: String,
    #[serde(skip_serializing_if = "is_zero")]
    confirm_description: String,
}

#[derive(Serialize, JsonSchema)]
struct Question {
    id: String,
    /// `yes_no`, `single_choice`, `multi_choice` or `free_text`.
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "is_zero")]
    label: String,
    question: String,
    #[serde(skip_serializing_if = "is_zero")]
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    choices: Vec<Choice>,
}

#[derive(Serialize, JsonSchema)]
struct Choice {
    id: String,
    label: String,
    #[serde(skip_serializing_if = "is_zero")]
    description: String,
}

/// The API gives each question an id, whereas the engine knows a question only by its position in the batch.
pub(crate) fn question_id(batch: &RequestId, index: usize) -> String {
    format!("{}-{index}", batch.0)
}

impl QuestionBatch {
    pub(crate) fn new(session: &SessionId, request: &QuestionRequest) -> Self {
        let QuestionRequest { id, call_id, questions: form } = request.clone();
        let mut questions = Vec::new();
        for (index, question) in form.questions.into_iter().enumerate() {
            questions.push(Question {
                id: question_id(&id, index),
                kind: word(question.kind),
                label: question.label,
                question: question.question,
                description: question.description,
                choices: question.choices.into_iter().map(Choice::from).collect(),
            });
        }
        Self {
            id: id.0,
            session_id: session.0.clone(),
            tool_call_id: call_id,
            questions,
            confirm_title: form.confirm_title,
            confirm_description: form.confirm_description,
        }
    }
}

impl From<question::Choice> for Choice {
    fn from(choice: question::Choice) -> Self {
        Self { id: choice.id, label: choice.label, description: choice.description }
    }
}
