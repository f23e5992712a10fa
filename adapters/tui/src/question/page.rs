//! One question of a form, and the answer to it so far.

use crush_domain::session::question::{Choice, Kind, Question, Response};
use ratatui_textarea::WrapMode;

use crate::widgets::text_field::TextField;

/// The cursor's place on the first of two buttons.
pub(super) const YES: usize = 0;
/// The cursor's place on the second of two buttons.
pub(super) const NO: usize = 1;

/// A question with its options. They are either two buttons, or any number of choices followed by a text field.
pub(super) struct Page {
    pub question: Question,
    /// The index of the option that the cursor is on.
    pub cursor: usize,
    /// The answer in the user's own words.
    pub text: TextField,
    pub note: TextField,
    pub is_answered: bool,
    yes: Option<bool>,
    /// For each choice, whether it is ticked.
    ticked: Vec<bool>,
}

impl Page {
    pub(super) fn new(mut question: Question) -> Self {
        let mut text = TextField::new("");
        if matches!(question.kind, Kind::YesNo | Kind::FreeText) {
            question.choices.clear();
            text.textarea.set_wrap_mode(WrapMode::WordOrGlyph);
        }
        let ticked = vec![false; question.choices.len()];
        Self { question, cursor: 0, text, note: TextField::new(""), is_answered: false, yes: None, ticked }
    }

    /// Returns the question's short name, or the question itself if it has none.
    pub(super) fn label(&self) -> &str {
        if self.question.label.trim().is_empty() { &self.question.question } else { &self.question.label }
    }

    pub(super) fn has_choices(&self) -> bool {
        !self.ticked.is_empty()
    }

    pub(super) fn option_count(&self) -> usize {
        if self.question.kind == Kind::YesNo { 2 } else { self.ticked.len() + 1 }
    }

    pub(super) fn is_on_text(&self) -> bool {
        self.question.kind != Kind::YesNo && self.cursor == self.ticked.len()
    }

    /// Whether an option is part of the answer. The text field is, as soon as it has text.
    pub(super) fn is_ticked(&self, option: usize) -> bool {
        self.ticked.get(option).copied().unwrap_or_else(|| !self.custom_answer().is_empty())
    }

    pub(super) fn toggle(&mut self) {
        if let Some(ticked) = self.ticked.get_mut(self.cursor) {
            *ticked = !*ticked;
        }
    }

    /// Moves to the text field and adds text to it. Beside choices, the field has room for one line only.
    pub(super) fn paste(&mut self, text: &str) {
        self.cursor = self.ticked.len();
        if self.has_choices() {
            self.text.insert_as_line(text);
        } else {
            self.text.insert(text);
        }
    }

    /// A single choice cannot be answered with an empty text field.
    pub(super) fn can_accept(&self) -> bool {
        self.question.kind != Kind::SingleChoice || !self.is_on_text() || !self.text.text().trim().is_empty()
    }

    /// Takes what the cursor is on as the answer.
    pub(super) fn accept(&mut self) {
        match self.question.kind {
            Kind::YesNo => self.yes = Some(self.cursor == YES),
            Kind::SingleChoice => self.ticked = (0..self.ticked.len()).map(|index| index == self.cursor).collect(),
            Kind::MultiChoice | Kind::FreeText => {}
        }
        self.is_answered = true;
    }

    /// Returns the user's own words, unless a single choice has taken their place.
    fn custom_answer(&self) -> String {
        let is_replaced = self.question.kind == Kind::SingleChoice && self.ticked.contains(&true);
        if is_replaced { String::new() } else { self.text.text().trim().to_owned() }
    }

    fn ticked_choices(&self) -> impl Iterator<Item = &Choice> {
        self.question.choices.iter().zip(&self.ticked).filter(|(_, ticked)| **ticked).map(|(choice, _)| choice)
    }

    pub(super) fn response(&self) -> Response {
        Response {
            yes: self.yes,
            selected: self.ticked_choices().map(|choice| choice.id.clone()).collect(),
            text: self.custom_answer(),
            note: self.note.text().trim().to_owned(),
        }
    }

    /// Returns the answer as one line, which is empty if there is no answer.
    pub(super) fn summary(&self) -> String {
        let custom_answer = self.custom_answer();
        let mut parts = Vec::new();
        if let Some(yes) = self.yes {
            parts.push(if yes { "Yes" } else { "No" });
        }
        parts.extend(self.ticked_choices().map(|choice| choice.label.as_str()));
        parts.push(&custom_answer);
        parts.retain(|part| !part.is_empty());
        parts.join(", ")
    }
}
