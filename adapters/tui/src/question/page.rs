//! One question, and the answer so far.

use crush_domain::session::question::{Kind, Question, Response};
use ratatui_textarea::WrapMode;

use crate::widgets::text_field::TextField;

pub(super) struct Page {
    pub question: Question,
    /// Yes is 0 and no is 1. Among choices, the row after the last is for the user's own words.
    pub cursor: usize,
    pub yes: Option<bool>,
    /// One for each choice.
    pub ticked: Vec<bool>,
    pub text: TextField,
    pub note: TextField,
    pub is_answered: bool,
}

impl Page {
    pub(super) fn new(mut question: Question) -> Self {
        let mut text = TextField::new("");
        if matches!(question.kind, Kind::YesNo | Kind::FreeText) {
            question.choices.clear();
            text.textarea.set_wrap_mode(WrapMode::WordOrGlyph);
        }
        let ticked = vec![false; question.choices.len()];
        Self { question, cursor: 0, yes: None, ticked, text, note: TextField::new(""), is_answered: false }
    }

    /// How many places the cursor has.
    pub(super) fn places(&self) -> usize {
        if self.question.kind == Kind::YesNo { 2 } else { self.ticked.len() + 1 }
    }

    pub(super) fn is_on_text(&self) -> bool {
        self.question.kind != Kind::YesNo && self.cursor == self.ticked.len()
    }

    pub(super) fn toggle(&mut self) {
        if let Some(ticked) = self.ticked.get_mut(self.cursor) {
            *ticked = !*ticked;
        }
    }

    /// Takes what the cursor is on as the answer, and says whether it is one.
    pub(super) fn accept(&mut self) -> bool {
        match self.question.kind {
            Kind::YesNo => self.yes = Some(self.cursor == 0),
            Kind::SingleChoice if self.is_on_text() && self.text.text().trim().is_empty() => return false,
            Kind::SingleChoice => self.ticked = (0..self.ticked.len()).map(|index| index == self.cursor).collect(),
            Kind::MultiChoice | Kind::FreeText => {}
        }
        self.is_answered = true;
        true
    }

    /// The user's own words, unless a single choice has taken their place.
    pub(super) fn own_words(&self) -> String {
        let is_replaced = self.question.kind == Kind::SingleChoice && self.ticked.contains(&true);
        if is_replaced { String::new() } else { self.text.text().trim().to_owned() }
    }

    pub(super) fn response(&self) -> Response {
        let chosen = self.question.choices.iter().zip(&self.ticked).filter(|(_, ticked)| **ticked);
        Response {
            yes: self.yes,
            selected: chosen.map(|(choice, _)| choice.id.clone()).collect(),
            text: self.own_words(),
            note: self.note.text().trim().to_owned(),
        }
    }

    /// The answer in a line; empty if there is none.
    pub(super) fn summary(&self) -> String {
        let chosen = self.question.choices.iter().zip(&self.ticked).filter(|(_, ticked)| **ticked);
        let (yes, words) = (self.yes.map(|yes| if yes { "Yes" } else { "No" }), self.own_words());
        let parts = yes.into_iter().chain(chosen.map(|(choice, _)| choice.label.as_str())).chain([words.as_str()]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}
