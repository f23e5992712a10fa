//! Holds the question form while there is one. The form first waits above the editor and gets no keys, so that text
//! typed for the editor cannot answer it. Once the user turns to it, it takes the editor's place.

use crush_ports::protocol::{QuestionRequest, RequestId};
use ratatui::Frame;
use ratatui::layout::{Position, Rect, Size};
use ratatui::widgets::Block;

use super::layout::{Window, box_area, take_bottom};
use crate::input::Input;
use crate::pane::border::{self, BORDER_ROWS};
use crate::question::{Form, FormStep};
use crate::theme::styles;

/// The open question form, if there is one, and whether the user has turned to it.
#[derive(Default)]
pub(super) struct FormPane {
    form: Option<Form>,
    is_answering: bool,
    /// Where the last frame drew the waiting form. It is empty if there was none.
    waiting_area: Rect,
}

impl FormPane {
    pub(super) fn open(&mut self, request: QuestionRequest) {
        self.form = Some(Form::new(request));
        self.is_answering = false;
    }

    pub(super) fn close(&mut self) {
        self.form = None;
    }

    pub(super) fn close_request(&mut self, id: &RequestId) {
        if self.request() == Some(id) {
            self.close();
        }
    }

    pub(super) fn request(&self) -> Option<&RequestId> {
        self.form.as_ref().map(Form::request)
    }

    pub(super) fn is_open(&self) -> bool {
        self.form.is_some()
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.is_open() && !self.is_answering
    }

    /// Returns the form if the user has turned to it.
    pub(super) fn active(&self) -> Option<&Form> {
        if self.is_answering { self.form.as_ref() } else { None }
    }

    pub(super) fn active_mut(&mut self) -> Option<&mut Form> {
        if self.is_answering { self.form.as_mut() } else { None }
    }

    pub(super) fn toggle_answering(&mut self) {
        self.is_answering = !self.is_answering;
    }

    /// Gives the form an input, which also turns to it.
    pub(super) fn handle_input(&mut self, input: &Input) -> FormStep {
        let Some(form) = &mut self.form else { return FormStep::Stay };
        let step = match input.left_click() {
            Some(at) => form.click(at),
            None => form.handle_input(input),
        };
        // An answered form stays until the engine closes it, and what is typed meanwhile is for the editor.
        self.is_answering = !matches!(step, FormStep::Respond(_));
        step
    }

    pub(super) fn hover(&mut self, at: Position) {
        if let Some(form) = &mut self.form {
            form.hover(at);
        }
    }

    pub(super) fn is_waiting_at(&self, at: Position) -> bool {
        self.waiting_area.contains(at)
    }

    /// Draws the form if it is waiting, in rows that it takes from the bottom of `area`.
    pub(super) fn draw_waiting(&mut self, frame: &mut Frame, area: &mut Rect, window: Window) {
        self.waiting_area = Rect::ZERO;
        if self.is_answering {
            return;
        }
        let Some(form) = &mut self.form else { return };
        let block = if window.is_roomy() { border::rounded(styles::ACCENT) } else { Block::new() };
        let border_rows = if window.is_roomy() { BORDER_ROWS } else { 0 };
        let width = block.inner(box_area(*area)).width;
        let rows = border_rows + form.full_height(Size::new(width, window.area.height));
        self.waiting_area = box_area(take_bottom(area, rows.into()));
        let has_focus = false;
        form.draw(frame, block.inner(self.waiting_area), has_focus);
        frame.render_widget(block, self.waiting_area);
    }
}
