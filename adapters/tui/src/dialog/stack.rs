//! The open dialogs, and whether the keyboard belongs to one of them.
//!
//! A dialog that the user opens gets the keyboard at once. A prompt is a dialog that appears by itself, perhaps while
//! the user is typing. It gets no key until the user turns to it with the answer key.

use std::any::Any;

use crush_ports::protocol::Answer;
use ratatui::Frame;
use ratatui::layout::Rect;

use super::{Dialog, Reaction, draw_with_help};
use crate::input::Input;
use crate::keys::Keymap;
use crate::syntax::HighlightedCode;

/// It holds at most one dialog of each type. The last is on top.
#[derive(Default)]
pub(crate) struct Stack(Vec<Layer>);

struct Layer {
    dialog: Box<dyn Dialog>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    OpenedByUser,
    /// A prompt that is shown while the keys go to the editor.
    Waiting,
    /// A prompt that the user has turned to.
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
    pub(crate) fn open_prompt<D: Dialog>(&mut self, dialog: D) {
        self.close::<D>();
        let mut layer = Layer { dialog: Box::new(dialog), state: State::Waiting };
        layer.dialog.set_focused(false);
        self.0.insert(0, layer);
    }

    /// Turns the dialog of this type into a waiting prompt, if it is on top.
    pub(crate) fn make_wait<D: Dialog>(&mut self) {
        if let Some(top) = self.0.last_mut()
            && top.holds::<D>()
        {
            top.set_state(State::Waiting);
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

    pub(crate) fn has_keyboard(&self) -> bool {
        matches!(self.top_state(), Some(State::OpenedByUser | State::Answering))
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.top_state() == Some(State::Waiting)
    }

    pub(crate) fn is_answering(&self) -> bool {
        self.top_state() == Some(State::Answering)
    }

    /// Gives the keyboard to the prompt on top, or takes it back. A dialog that the user opened keeps it.
    pub(crate) fn set_answering(&mut self, is_answering: bool) {
        if let Some(top) = self.0.last_mut()
            && top.state != State::OpenedByUser
        {
            top.set_state(if is_answering { State::Answering } else { State::Waiting });
        }
    }

    /// Returns `None` when no dialog has the keyboard.
    pub(crate) fn input(&mut self, input: &Input) -> Option<Reaction> {
        if !self.has_keyboard() {
            return None;
        }
        Some(self.0.last_mut()?.dialog.input(input))
    }

    /// Scrolls the dialog on top, so that a prompt can be read without turning to it.
    pub(crate) fn scroll(&mut self, rows: isize) {
        if let Some(top) = self.0.last_mut() {
            top.dialog.input(&Input::Wheel(rows));
        }
    }

    pub(crate) fn answered(&mut self, answer: &Answer) {
        for layer in &mut self.0 {
            layer.dialog.answered(answer);
        }
    }

    /// Draws the top dialog only, since two at once would each claim the cursor and the help line. A waiting prompt
    /// stays within `above_editor`.
    pub(crate) fn draw(
        &mut self,
        frame: &mut Frame,
        above_editor: Rect,
        keys: &Keymap,
        uncolored: &mut Vec<HighlightedCode>,
    ) {
        let Some(top) = self.0.last_mut() else { return };
        if top.state == State::Waiting {
            top.dialog.draw(frame, above_editor);
        } else {
            draw_with_help(top.dialog.as_mut(), frame, keys);
        }
        uncolored.append(&mut top.dialog.uncolored());
    }
}
