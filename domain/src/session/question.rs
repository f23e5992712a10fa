//! Questions that the model puts to the user.

use std::collections::HashSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

const MAX_QUESTIONS: usize = 5;
const CHOICES: std::ops::RangeInclusive<usize> = 2..=5;
/// Well past what a form can show, so that a wordy model is not refused.
const MAX_TEXT_BYTES: usize = 2000;

/// The arguments of the `question` tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Questions {
    pub questions: Vec<Question>,
    /// For the last tab, which a form of several questions has.
    #[serde(default)]
    pub confirm_title: String,
    #[serde(default)]
    pub confirm_description: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub question: String,
    #[serde(default)]
    pub description: String,
    /// A word or two for its tab.
    #[serde(default)]
    pub label: String,
    #[serde(default, alias = "options")]
    pub choices: Vec<Choice>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    YesNo,
    SingleChoice,
    MultiChoice,
    FreeText,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub label: String,
    #[serde(default)]
    pub description: String,
}

/// The user's answer to one question. All of it may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    pub yes: Option<bool>,
    /// Ids of choices.
    pub selected: Vec<String>,
    /// Free text, which may also stand beside or in place of a choice.
    pub text: String,
    pub note: String,
}

impl Questions {
    /// The error tells the model what to correct.
    pub fn check(&self) -> Result<(), String> {
        if !(1..=MAX_QUESTIONS).contains(&self.questions.len()) {
            return Err(format!("Ask 1 to {MAX_QUESTIONS} questions."));
        }
        let check = |(question, number): (&Question, usize)| {
            question.check().map_err(|fault| format!("Question {number} {fault}."))
        };
        self.questions.iter().zip(1..).try_for_each(check)
    }

    /// The answers, as the model reads them.
    pub fn report(&self, responses: &[Response]) -> String {
        let (mut report, blank) = (String::new(), Response::default());
        for (question, response) in self.questions.iter().zip(responses.iter().chain(std::iter::repeat(&blank))) {
            let chosen = question.choices.iter().filter(|choice| response.selected.contains(&choice.id));
            let yes = response.yes.map(|yes| if yes { "yes" } else { "no" });
            let parts = yes.into_iter().chain(chosen.map(|choice| choice.label.as_str())).chain([response.text.trim()]);
            let answer = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ");
            let _ = writeln!(
                report,
                "Q: {}\nA: {}",
                question.question,
                if answer.is_empty() { "(no answer)" } else { &answer }
            );
            if !response.note.trim().is_empty() {
                let _ = writeln!(report, "Note: {}", response.note.trim());
            }
        }
        report.trim_end().to_owned()
    }
}

impl Question {
    fn check(&self) -> Result<(), String> {
        let mut texts = self
            .choices
            .iter()
            .flat_map(|choice| [&choice.label, &choice.description])
            .chain([&self.question, &self.description]);
        let ids: HashSet<_> = self.choices.iter().map(|choice| &choice.id).collect();
        let has_choices = matches!(self.kind, Kind::SingleChoice | Kind::MultiChoice);
        if self.question.trim().is_empty() {
            Err("has no text".into())
        } else if texts.any(|text| text.len() > MAX_TEXT_BYTES) {
            Err(format!("has a text over {MAX_TEXT_BYTES} bytes"))
        } else if has_choices && (!CHOICES.contains(&ids.len()) || ids.len() < self.choices.len()) {
            Err(format!("needs {} to {} choices, each with an id of its own", CHOICES.start(), CHOICES.end()))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn asking(ids: &[&str]) -> Questions {
        let options: Vec<_> = ids.iter().map(|id| json!({"id": id, "label": id.to_uppercase()})).collect();
        let questions = json!([{"type": "yes_no", "question": "Go?"}, {"type": "multi_choice", "question": "Which?", "options": options}]);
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
