//! The form in which the user answers the model's questions. It waits above the editor, and takes the
//! editor's place once the user turns to it.

mod page;
mod view;

use crossterm::event::KeyCode;
use crush_domain::session::question::{Kind, Response};
use crush_ports::protocol::{QuestionRequest, RequestId};
use ratatui::layout::{Position, Rect};

use self::page::Page;
use crate::input::Input;
use crate::keys::{self, Action, Scope, Scroll};

const MAX_ANSWER_BYTES: usize = 64 * 1024;

pub(crate) struct Form {
    pub request: RequestId,
    /// Whether the user has turned to the form. Until then, keys go to the editor.
    pub is_answering: bool,
    pages: Vec<Page>,
    confirm_title: String,
    confirm_description: String,
    /// An index into `pages`, or one past them for the confirmation.
    tab: usize,
    /// On the confirmation, sending is 0 and going back is 1.
    confirm_cursor: usize,
    is_noting: bool,
    /// The first row shown of a page that is too tall.
    top: usize,
    /// Whether to bring the cursor's row into view.
    follows_cursor: bool,
    /// The rows that the page had when it was last drawn, if it had too few.
    overflowed: Option<usize>,
    targets: Vec<(Rect, Target)>,
}

/// What a click can land on.
#[derive(Clone, Copy)]
enum Target {
    Tab(usize),
    Place(usize),
    Note,
}

pub(crate) enum FormStep {
    Stay,
    Refuse(String),
    /// `None` dismisses the questions.
    Respond(Option<Vec<Response>>),
}

impl Form {
    pub(crate) fn new(QuestionRequest { id, questions, .. }: QuestionRequest) -> Self {
        Self {
            request: id,
            is_answering: false,
            pages: questions.questions.into_iter().map(Page::new).collect(),
            confirm_title: questions.confirm_title,
            confirm_description: questions.confirm_description,
            tab: 0,
            confirm_cursor: 0,
            is_noting: false,
            top: 0,
            follows_cursor: false,
            overflowed: None,
            targets: Vec::new(),
        }
    }

    fn has_tabs(&self) -> bool {
        self.pages.len() > 1
    }

    pub(crate) fn scopes(&self) -> Vec<Scope> {
        let page = self.pages.get(self.tab);
        let is_typing = page.is_some_and(Page::is_on_text);
        let own: &[Scope] = match page.map(|page| page.question.kind) {
            _ if self.is_noting => return vec![Scope::Note],
            None => &[Scope::FormYesNo, Scope::Confirmation],
            Some(Kind::YesNo) => &[Scope::FormYesNo, Scope::Question],
            Some(Kind::FreeText) => &[Scope::Question, Scope::FreeText],
            Some(_) if is_typing => &[Scope::CustomAnswer, Scope::Question],
            Some(Kind::SingleChoice) => &[Scope::Choices, Scope::Question],
            Some(Kind::MultiChoice) => &[Scope::Choices, Scope::Checkboxes, Scope::Question],
        };
        let tabs = if is_typing { Scope::FormTabsWhileTyping } else { Scope::FormTabs };
        let more = [self.has_tabs().then_some(tabs), self.overflowed.map(|_| Scope::TallQuestion)];
        own.iter().copied().chain(more.into_iter().flatten()).collect()
    }

    pub(crate) fn input(&mut self, input: &Input) -> FormStep {
        let action = input.key().and_then(|key| keys::action(&self.scopes(), key));
        self.follows_cursor = true;
        match action {
            Some(Action::Scroll(scroll)) => self.scroll(scroll),
            Some(Action::Note) => self.is_noting = !self.is_noting,
            Some(Action::Dismiss) => return FormStep::Respond(None),
            Some(Action::PreviousTab) => self.go_to((self.tab + self.pages.len()) % (self.pages.len() + 1)),
            Some(Action::NextTab) => self.go_to((self.tab + 1) % (self.pages.len() + 1)),
            Some(Action::Tick) => self.pages.get_mut(self.tab).into_iter().for_each(Page::toggle),
            Some(Action::Newline) => return self.write(&Input::Paste("\n".into())),
            Some(step @ (Action::Previous | Action::Next)) => {
                let (cursor, places) = self.cursor();
                *cursor = (*cursor + if step == Action::Next { 1 } else { places - 1 }) % places;
            }
            Some(Action::Yes) => return self.choose(0),
            Some(Action::No) => return self.choose(1),
            Some(Action::Accept) => return self.accept(),
            _ => return self.write(input),
        }
        FormStep::Stay
    }

    fn target(&self, at: Position) -> Option<Target> {
        self.targets.iter().find(|(area, _)| area.contains(at)).map(|&(_, target)| target)
    }

    /// The cursor follows the mouse, unless the user is writing.
    pub(crate) fn hover(&mut self, at: Position) {
        let is_writing = self.is_noting
            || self.pages.get(self.tab).is_some_and(|page| page.is_on_text() && !page.text.textarea.is_empty());
        if let Some(Target::Place(place)) = self.target(at).filter(|_| !is_writing) {
            *self.cursor().0 = place;
        }
    }

    pub(crate) fn click(&mut self, at: Position) -> FormStep {
        match self.target(at) {
            Some(Target::Tab(tab)) => self.go_to(tab),
            Some(Target::Place(place)) => return self.choose(place),
            Some(Target::Note) => self.is_noting = true,
            None => {}
        }
        FormStep::Stay
    }

    fn scroll(&mut self, scroll: Scroll) {
        self.top = self.top.saturating_add_signed(scroll.rows(self.overflowed.unwrap_or(0)));
        self.follows_cursor = false;
    }

    /// The cursor of the open tab, and how many places it has.
    fn cursor(&mut self) -> (&mut usize, usize) {
        match self.pages.get_mut(self.tab) {
            Some(page) => {
                let places = page.places();
                (&mut page.cursor, places)
            }
            None => (&mut self.confirm_cursor, 2),
        }
    }

    fn go_to(&mut self, tab: usize) {
        (self.tab, self.confirm_cursor, self.is_noting, self.top, self.follows_cursor) = (tab, 0, false, 0, false);
    }

    /// What a digit or a click does.
    fn choose(&mut self, place: usize) -> FormStep {
        (*self.cursor().0, self.is_noting) = (place, false);
        match self.pages.get_mut(self.tab) {
            Some(page) if page.is_on_text() => {}
            Some(page) if page.question.kind == Kind::MultiChoice => page.toggle(),
            _ => return self.accept(),
        }
        FormStep::Stay
    }

    fn accept(&mut self) -> FormStep {
        match self.pages.get_mut(self.tab).map(Page::accept) {
            Some(false) => {}
            Some(true) if self.has_tabs() => self.go_to(self.tab + 1),
            None if self.confirm_cursor == 1 => {
                self.go_to(self.pages.iter().position(|page| !page.is_answered).unwrap_or(0));
            }
            _ => return FormStep::Respond(Some(self.pages.iter().map(Page::response).collect())),
        }
        FormStep::Stay
    }

    /// Takes input that no key of the table stands for.
    fn write(&mut self, input: &Input) -> FormStep {
        let Some(page) = self.pages.get_mut(self.tab) else { return FormStep::Stay };
        let has_choices = !page.ticked.is_empty();
        if let Input::Paste(text) = input
            && !self.is_noting
            && page.question.kind != Kind::YesNo
        {
            if page.text.text().len() + text.len() > MAX_ANSWER_BYTES {
                return FormStep::Refuse(format!("An answer holds {} KiB at most.", MAX_ANSWER_BYTES / 1024));
            }
            page.cursor = page.ticked.len();
            if has_choices {
                page.text.insert_as_line(text);
            } else {
                page.text.insert(text);
            }
        } else if self.is_noting {
            page.note.handle_line_input(input);
        } else if page.is_on_text() {
            page.text.handle_line_input(input);
        } else if let Some(key) = input.key().filter(|key| has_choices && key.modifiers.is_empty())
            && let KeyCode::Char(digit @ '1'..='9') = key.code
            && let place = digit as usize - '1' as usize
            && place < page.places()
        {
            return self.choose(place);
        }
        FormStep::Stay
    }
}
