//! The questions that a model asks the user through the `question` tool, and the answers to them.

use std::collections::HashSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

const MAX_QUESTIONS: usize = 5;
/// How many choices a question may offer.
const CHOICES: std::ops::RangeInclusive<usize> = 2..=5;
/// This limit is well past what a form can show, so that a wordy model is not refused.
const MAX_TEXT_BYTES: usize = 2000;

/// The arguments of the `question` tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Questions {
    pub questions: Vec<Question>,
    /// The title of the confirmation tab, which ends a form of several questions.
    #[serde(default)]
    pub confirm_title: String,
    #[serde(default)]
    pub confirm_description: String,
}

/// One question, which a form shows as one tab.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub question: String,
    #[serde(default)]
    pub description: String,
    /// A word or two for the question's tab.
    #[serde(default)]
    pub label: String,
    #[serde(default)]
    pub choices: Vec<Choice>,
}

/// The kind of answer that a question takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    YesNo,
    SingleChoice,
    MultiChoice,
    FreeText,
}

/// One answer that the user can pick.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub label: String,
    #[serde(default)]
    pub description: String,
}

/// The user's answer to one question. Every field may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    pub yes: Option<bool>,
    /// The ids of the choices that were picked.
    pub selected: Vec<String>,
    /// Free text, which the user may also give beside a choice or in place of one.
    pub text: String,
    pub note: String,
}

impl Questions {
    /// Checks that the questions can be shown. The error tells the model what to correct.
    pub fn check(&self) -> Result<(), String> {
        if !(1..=MAX_QUESTIONS).contains(&self.questions.len()) {
            return Err(format!("Ask 1 to {MAX_QUESTIONS} questions."));
        }
        for (index, question) in self.questions.iter().enumerate() {
            question.check().map_err(|problem| format!("Question {} {problem}.", index + 1))?;
        }
        Ok(())
    }

    /// The questions with their answers, worded for the model. A missing response counts as no answer.
    pub fn report(&self, responses: &[Response]) -> String {
        let blank = Response::default();
        let mut report = String::new();
        for (index, question) in self.questions.iter().enumerate() {
            let response = responses.get(index).unwrap_or(&blank);
            let _ = writeln!(report, "Q: {}\nA: {}", question.question, question.answer_text(response));
            let note = response.note.trim();
            if !note.is_empty() {
                let _ = writeln!(report, "Note: {note}");
            }
        }
        report.trim_end().to_owned()
    }
}

impl Question {
    /// The error continues a sentence that starts with "Question 2".
    fn check(&self) -> Result<(), String> {
        if self.question.trim().is_empty() {
            return Err("has no text".into());
        }
        let choice_texts = self.choices.iter().flat_map(|choice| [&choice.label, &choice.description]);
        if choice_texts.chain([&self.question, &self.description]).any(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(format!("has a text over {MAX_TEXT_BYTES} bytes"));
        }
        let needs_choices = matches!(self.kind, Kind::SingleChoice | Kind::MultiChoice);
        let ids: HashSet<_> = self.choices.iter().map(|choice| &choice.id).collect();
        if needs_choices && (!CHOICES.contains(&ids.len()) || ids.len() < self.choices.len()) {
            return Err(format!("needs {} to {} choices, each with an id of its own", CHOICES.start(), CHOICES.end()));
        }
        Ok(())
    }

    /// Everything that the user answered, in one text. Choices appear by their labels.
    fn answer_text(&self, response: &Response) -> String {
        let mut parts = Vec::new();
        if let Some(yes) = response.yes {
            parts.push(if yes { "yes" } else { "no" });
        }
        for choice in &self.choices {
            if response.selected.contains(&choice.id) {
                parts.push(&choice.label);
            }
        }
        parts.push(response.text.trim());
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() { "(no answer)".to_owned() } else { parts.join("; ") }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn asking(ids: &[&str]) -> Questions {
        let options: Vec<_> = ids.iter().map(|id| json!({"id": id, "label": id.to_uppercase()})).collect();
        let questions = json!([
            {"type": "yes_no", "question": "Go?"},
            {"type": "multi_choice", "question": "Which?", "choices": options},
        ]);
        serde_json::from_value(json!({"questions": questions})).unwrap()
    }

    #[test]
    fn a_choice_needs_distinct_options() {
        assert_eq!(asking(&["a", "b"]).check(), Ok(()));
        for ids in [&["a"][..], &["a", "b", "a"]] {
            assert!(asking(ids).check().unwrap_err().starts_with("Question 2 needs 2 to 5 choices"));
        }
    }

    #[test]
    fn answers_are_reported_by_their_labels() {
        let second = Response { selected: vec!["b".into()], text: "or C".into(), note: "soon".into(), yes: None };
        let report = asking(&["a", "b"]).report(&[Response::default(), second]);
        assert_eq!(report, "Q: Go?\nA: (no answer)\nQ: Which?\nA: B; or C\nNote: soon");
    }

    #[test]
    fn a_form_holds_five_questions_of_five_choices() {
        assert_eq!(asking(&["a", "b", "c", "d", "e"]).check(), Ok(()));
        assert!(asking(&["a", "b", "c", "d", "e", "f"]).check().unwrap_err().contains("2 to 5 choices"));
        let mut form = asking(&["a", "b"]);
        form.questions = vec![form.questions[0].clone(); 6];
        assert_eq!(form.check().unwrap_err(), "Ask 1 to 5 questions.");
    }
}
