//! Reading the transcript.

use crossterm::event::MouseEvent;
use crush_domain::settings::preferences::DiffMode;

use super::{App, Focus};
use crate::input::{DOUBLE_CLICK, Input};
use crate::keys::{Action, Scroll};
use crate::transcript::{MouseGesture, RenderContext, Transcript, TurnProgress};

impl App {
    pub(super) fn transcript(&mut self) -> Option<(&mut Transcript, RenderContext<'_>)> {
        let chat = self.chat.as_mut()?;
        let context = RenderContext {
            base_dirs: &self.base_dirs,
            turn: chat.turn.as_ref().map(|turn| TurnProgress {
                activity: &turn.activity,
                call_awaiting_permission: turn.asking.as_ref().map(|request| request.call.as_str()),
            }),
            diff_mode: self.preferences.diff_mode.unwrap_or(DiffMode::Unified),
            scrollbar: self.preferences.scrollbar,
            focused: self.focus == Focus::Transcript,
        };
        Some((&mut chat.transcript, context))
    }

    pub(super) fn read(&mut self, action: Action) {
        let Some((transcript, context)) = self.transcript() else { return };
        match action {
            Action::Previous => transcript.select_by(-1),
            Action::Next => transcript.select_by(1),
            Action::Expand => transcript.toggle_selected(),
            Action::Sideways(direction) => transcript.scroll_selected_sideways(direction),
            Action::Copy => {
                if let Some(text) = transcript.selected_text(&context).filter(|text| !text.is_empty()) {
                    self.copy(text);
                }
            }
            _ => {}
        }
    }

    pub(super) fn scroll(&mut self, scroll: Scroll) {
        match &mut self.chat {
            Some(_) if self.focus == Focus::Sidebar => self.sidebar.scroll(scroll),
            Some(chat) => chat.transcript.scroll(scroll),
            None => {}
        }
    }

    pub(super) fn is_searching(&self) -> bool {
        self.chat.as_ref().is_some_and(|chat| chat.transcript.is_searching())
    }

    pub(super) fn search(&mut self, input: &Input, action: Option<Action>) {
        if let Some((transcript, context)) = self.transcript() {
            transcript.handle_search_input(input, action, &context);
        }
    }

    pub(super) fn point(&mut self, event: MouseEvent) {
        match self.transcript().and_then(|(transcript, context)| transcript.handle_mouse(event, &context)) {
            Some(MouseGesture::Selected(text)) => self.copy(text),
            Some(MouseGesture::Click) => {
                self.set_focus(Focus::Transcript);
                self.after(DOUBLE_CLICK, |app| app.chat.iter_mut().for_each(|chat| chat.transcript.finish_click()));
            }
            None => {}
        }
    }
}
