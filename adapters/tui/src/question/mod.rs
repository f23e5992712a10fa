//! The form in which the user answers the model's questions. Each question has a tab, and with more than one, a last
//! tab confirms the answers. This file has the form's state and its keys, and `view.rs` draws it.

mod page;
mod rows;
mod view;

use crossterm::event::KeyCode;
use crush_domain::session::question::{Kind, Response};
use crush_ports::protocol::{QuestionRequest, RequestId};
use ratatui::layout::{Position, Rect};

use self::page::{NO, Page, YES};
use self::rows::Target;
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll};

const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// The confirmation has two buttons: one to send, and one to go back.
const CONFIRMATION_OPTIONS: usize = 2;

/// A set of questions, and the answers so far.
pub(crate) struct Form {
    request: RequestId,
    pages: Vec<Page>,
    confirm_title: String,
    confirm_description: String,
    /// The open tab, as an index into `pages`, or one past them for the confirmation.
    tab: usize,
    /// The selected button of the confirmation: `YES` sends, and `NO` goes back.
    confirm_cursor: usize,
    is_writing_note: bool,
    /// The first row in view of a page that is too tall.
    top: usize,
    /// Whether the next frame should bring the cursor's row into view.
    follows_cursor: bool,
    /// How many rows the last frame could show of the page, if that was not all of them.
    clipped_height: Option<usize>,
    /// What the last frame drew that can be clicked.
    targets: Vec<(Rect, Target)>,
}

/// What came of an input to the form.
pub(crate) enum FormStep {
    Stay,
    /// The input was not taken, for this reason.
    Refuse(String),
    /// The user is done. `None` means that they dismissed the questions.
    Respond(Option<Vec<Response>>),
}

impl Form {
    pub(crate) fn new(request: QuestionRequest) -> Self {
        Self {
            request: request.id,
            pages: request.questions.questions.into_iter().map(Page::new).collect(),
            confirm_title: request.questions.confirm_title,
            confirm_description: request.questions.confirm_description,
            tab: 0,
            confirm_cursor: YES,
            is_writing_note: false,
            top: 0,
            follows_cursor: false,
            clipped_height: None,
            targets: Vec::new(),
        }
    }

    pub(crate) fn request(&self) -> &RequestId {
        &self.request
    }

    fn has_tabs(&self) -> bool {
        self.pages.len() > 1
    }

    /// Returns the open question, or `None` on the confirmation.
    fn page(&self) -> Option<&Page> {
        self.pages.get(self.tab)
    }

    /// Returns the scopes whose keys apply now.
    pub(crate) fn scopes(&self) -> Vec<Scope> {
        if self.is_writing_note {
            return vec![Scope::Note];
        }
        let is_typing = self.page().is_some_and(Page::is_on_text);
        let mut scopes = match self.page().map(|page| page.question.kind) {
            None => vec![Scope::FormYesNo, Scope::Confirmation],
            Some(Kind::YesNo) => vec![Scope::FormYesNo, Scope::Question],
            Some(Kind::FreeText) => vec![Scope::Question, Scope::FreeText],
            Some(_) if is_typing => vec![Scope::CustomAnswer, Scope::Question],
            Some(Kind::SingleChoice) => vec![Scope::Choices, Scope::Question],
            Some(Kind::MultiChoice) => vec![Scope::Choices, Scope::Checkboxes, Scope::Question],
        };
        if self.has_tabs() {
            scopes.push(if is_typing { Scope::FormTabsWhileTyping } else { Scope::FormTabs });
        }
        if self.clipped_height.is_some() {
            scopes.push(Scope::TallQuestion);
        }
        scopes
    }

    pub(crate) fn handle_input(&mut self, input: &Input) -> FormStep {
        let action = input.key().and_then(|key| keys::action(&self.scopes(), key));
        let tab_count = self.pages.len() + 1;
        let option_count = self.page().map_or(CONFIRMATION_OPTIONS, Page::option_count);
        self.follows_cursor = true;
        match action {
            Some(Action::Scroll(scroll)) => self.scroll(scroll),
            Some(Action::Note) => self.is_writing_note = !self.is_writing_note,
            Some(Action::Dismiss) => return FormStep::Respond(None),
            Some(Action::PreviousTab) => self.open_tab((self.tab + tab_count - 1) % tab_count),
            Some(Action::NextTab) => self.open_tab((self.tab + 1) % tab_count),
            Some(Action::Previous) => self.set_cursor((self.cursor() + option_count - 1) % option_count),
            Some(Action::Next) => self.set_cursor((self.cursor() + 1) % option_count),
            Some(Action::Tick) => {
                if let Some(page) = self.pages.get_mut(self.tab) {
                    page.toggle();
                }
            }
            Some(Action::Newline) => return self.handle_text(&Input::Paste("\n".into())),
            Some(Action::Yes) => return self.choose(YES),
            Some(Action::No) => return self.choose(NO),
            Some(Action::Accept) => return self.accept(),
            _ => return self.handle_text(input),
        }
        FormStep::Stay
    }

    fn target_at(&self, at: Position) -> Option<Target> {
        self.targets.iter().find(|(area, _)| area.contains(at)).map(|&(_, target)| target)
    }

    /// Moves the cursor to what the mouse is over, unless the user is writing.
    pub(crate) fn hover(&mut self, at: Position) {
        let is_writing_answer = self.page().is_some_and(|page| page.is_on_text() && !page.text.textarea.is_empty());
        if self.is_writing_note || is_writing_answer {
            return;
        }
        if let Some(Target::Option(option)) = self.target_at(at) {
            self.set_cursor(option);
        }
    }

    pub(crate) fn click(&mut self, at: Position) -> FormStep {
        match self.target_at(at) {
            Some(Target::Tab(tab)) => self.open_tab(tab),
            Some(Target::Option(option)) => return self.choose(option),
            Some(Target::Note) => self.is_writing_note = true,
            None => {}
        }
        FormStep::Stay
    }

    fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.clipped_height.unwrap_or(0)));
        self.follows_cursor = false;
    }

    fn cursor(&self) -> usize {
        self.page().map_or(self.confirm_cursor, |page| page.cursor)
    }

    fn set_cursor(&mut self, option: usize) {
        match self.pages.get_mut(self.tab) {
            Some(page) => page.cursor = option,
            None => self.confirm_cursor = option,
        }
    }

    fn open_tab(&mut self, tab: usize) {
        self.tab = tab;
        self.confirm_cursor = YES;
        self.is_writing_note = false;
        self.top = 0;
        self.follows_cursor = false;
    }

    /// Picks an option by its own key or by a click. That answers the question, unless there is more to tick or write.
    fn choose(&mut self, option: usize) -> FormStep {
        self.set_cursor(option);
        self.is_writing_note = false;
        match self.pages.get_mut(self.tab) {
            Some(page) if page.is_on_text() => {}
            Some(page) if page.question.kind == Kind::MultiChoice => page.toggle(),
            _ => return self.accept(),
        }
        FormStep::Stay
    }

    /// Takes what the cursor is on as the answer, and moves to the next tab or finishes the form.
    fn accept(&mut self) -> FormStep {
        let Some(page) = self.pages.get_mut(self.tab) else { return self.confirm() };
        if !page.can_accept() {
            return FormStep::Stay;
        }
        page.accept();
        if !self.has_tabs() {
            return self.respond();
        }
        self.open_tab(self.tab + 1);
        FormStep::Stay
    }

    /// Sends the answers, or goes back to the first question that has none.
    fn confirm(&mut self) -> FormStep {
        if self.confirm_cursor == YES {
            return self.respond();
        }
        self.open_tab(self.pages.iter().position(|page| !page.is_answered).unwrap_or(0));
        FormStep::Stay
    }

    fn respond(&self) -> FormStep {
        FormStep::Respond(Some(self.pages.iter().map(Page::response).collect()))
    }

    /// Handles an input that is not in the key table: text for a field, or the digit of a choice.
    fn handle_text(&mut self, input: &Input) -> FormStep {
        let Some(page) = self.pages.get_mut(self.tab) else { return FormStep::Stay };
        if self.is_writing_note {
            page.note.handle_line_input(input);
        } else if let Input::Paste(text) = input
            && page.question.kind != Kind::YesNo
        {
            if page.text.text().len() + text.len() > MAX_ANSWER_BYTES {
                return FormStep::Refuse(format!("An answer holds {} KiB at most.", MAX_ANSWER_BYTES / 1024));
            }
            page.paste(text);
        } else if page.is_on_text() {
            page.text.handle_line_input(input);
        } else if let Some(option) = option_of_digit(input)
            && page.has_choices()
            && option < page.option_count()
        {
            return self.choose(option);
        }
        FormStep::Stay
    }
}

/// Returns the index of the option that a digit key stands for. The options are numbered from 1.
fn option_of_digit(input: &Input) -> Option<usize> {
    let key = input.key()?;
    match key.code {
        KeyCode::Char(digit @ '1'..='9') if key.modifiers.is_empty() => Some(digit as usize - '1' as usize),
        _ => None,
    }
}
