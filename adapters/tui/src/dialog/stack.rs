//! The open dialogs, and whether the keyboard belongs to one of them.
//!
//! A dialog that the user opens gets the keyboard at once. A prompt is a dialog that appears by itself, perhaps while
//! the user is typing. It gets no key until the user turns to it with the answer key.

use std::any::Any;

use ratatui::Frame;
use ratatui::layout::Rect;

use super::frame::draw_backdrop;
use super::{Dialog, Reaction};
use crate::input::Input;
use crate::keys::Keymap;
use crate::widgets::syntax::HighlightedCode;

/// Holds at most one dialog of each type. The last one is on top.
#[derive(Default)]
pub(crate) struct Stack(Vec<Layer>);

struct Layer {
    dialog: Box<dyn Dialog>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    OpenedByUser,
    /// The dialog is a prompt that is shown while the keys go to the editor.
    Waiting,
    /// The dialog is a prompt that the user has turned to.
    Answering,
}

impl Layer {
    fn holds<D: Dialog>(&self) -> bool {
        (self.dialog.as_ref() as &dyn Any).is::<D>()
    }

    fn set_state(&mut self, state: State) {
        self.state = state;
        self.dialog.set_focused(state != State::Waiting);
    }
}

impl Stack {
    /// Opens a dialog that the user asked for.
    pub(crate) fn open<D: Dialog>(&mut self, dialog: D) {
        self.close::<D>();
        self.0.push(Layer { dialog: Box::new(dialog), state: State::OpenedByUser });
    }

    /// Opens a prompt. It goes under the other dialogs, because the user may be typing in one of them.
    pub(crate) fn open_prompt<D: Dialog>(&mut self, mut dialog: D) {
        self.close::<D>();
        dialog.set_focused(false);
        self.0.insert(0, Layer { dialog: Box::new(dialog), state: State::Waiting });
    }

    /// Turns the dialog of this type into a waiting prompt, if it is on top.
    pub(crate) fn make_wait<D: Dialog>(&mut self) {
        if self.top_is::<D>() {
            self.set_top_state(State::Waiting);
        }
    }

    pub(crate) fn close<D: Dialog>(&mut self) {
        self.0.retain(|layer| !layer.holds::<D>());
    }

    pub(crate) fn close_top(&mut self) {
        self.0.pop();
    }

    pub(crate) fn has<D: Dialog>(&self) -> bool {
        self.0.iter().any(Layer::holds::<D>)
    }

    pub(crate) fn get_mut<D: Dialog>(&mut self) -> Option<&mut D> {
        self.0.iter_mut().find_map(|layer| (layer.dialog.as_mut() as &mut dyn Any).downcast_mut())
    }

    pub(crate) fn top_is<D: Dialog>(&self) -> bool {
        self.0.last().is_some_and(Layer::holds::<D>)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn top_state(&self) -> Option<State> {
        self.0.last().map(|top| top.state)
    }

    fn set_top_state(&mut self, state: State) {
        if let Some(top) = self.0.last_mut() {
            top.set_state(state);
        }
    }

    pub(crate) fn has_keyboard(&self) -> bool {
        matches!(self.top_state(), Some(State::OpenedByUser | State::Answering))
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.top_state() == Some(State::Waiting)
    }

    pub(crate) fn is_answering(&self) -> bool {
        self.top_state() == Some(State::Answering)
    }

    pub(crate) fn has_prompt_on_top(&self) -> bool {
        self.is_waiting() || self.is_answering()
    }

    /// Gives the keyboard to the prompt on top, or takes it back. A dialog that the user opened keeps it.
    pub(crate) fn toggle_answering(&mut self) {
        if self.is_waiting() {
            self.set_top_state(State::Answering);
        } else {
            self.stop_answering();
        }
    }

    pub(crate) fn stop_answering(&mut self) {
        if self.is_answering() {
            self.set_top_state(State::Waiting);
        }
    }

    /// Gives an input to the dialog that has the keyboard. Returns `None` if none has it.
    pub(crate) fn handle_input(&mut self, input: &Input) -> Option<Reaction> {
        if !self.has_keyboard() {
            return None;
        }
        Some(self.0.last_mut()?.dialog.handle_input(input))
    }

    /// Scrolls the dialog on top, so that a prompt can be read without turning to it.
    pub(crate) fn scroll(&mut self, rows: isize) {
        if let Some(top) = self.0.last_mut() {
            top.dialog.handle_input(&Input::Wheel(rows));
        }
    }

    /// Draws only the top dialog, since two at once would each claim the cursor and the help line. A waiting prompt
    /// stays within `above_editor`. Returns the code in view that has no colours yet.
    pub(crate) fn draw(&mut self, frame: &mut Frame, above_editor: Rect, keys: &Keymap) -> Vec<HighlightedCode> {
        let Some(top) = self.0.last_mut() else { return Vec::new() };
        let area = match top.state {
            State::Waiting => above_editor,
            State::OpenedByUser | State::Answering => draw_backdrop(frame, top.dialog.scopes(), keys),
        };
        top.dialog.draw(frame, area);
        top.dialog.take_uncolored()
    }
}
