//! A row of buttons at the bottom of a dialog. Each has a key of its own, and can also be reached with the arrows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::keys::{Action, key_for};
use crate::theme::styles;
use crate::widgets::text::display_width;

/// The buttons, each as the action that it stands for and its label, and which of them is selected.
pub(super) struct Buttons {
    buttons: Vec<(Action, &'static str)>,
    selected: usize,
    /// Whether keys reach the buttons. If they do not, none is highlighted.
    is_focused: bool,
}

impl Buttons {
    /// `buttons` must not be empty.
    pub(super) fn new(buttons: Vec<(Action, &'static str)>, default: Action) -> Self {
        let selected = buttons.iter().position(|(action, _)| *action == default).unwrap_or(0);
        Self { buttons, selected, is_focused: true }
    }

    pub(super) fn set_focused(&mut self, is_focused: bool) {
        self.is_focused = is_focused;
    }

    /// Moves between the buttons, and turns confirming one into its own action. Other actions pass through.
    pub(super) fn handle_action(&mut self, action: Option<Action>) -> Option<Action> {
        let count = self.buttons.len();
        match action? {
            Action::Previous => self.selected = (self.selected + count - 1) % count,
            Action::Next => self.selected = (self.selected + 1) % count,
            Action::Accept => return Some(self.buttons[self.selected].0),
            other => return Some(other),
        }
        None
    }

    /// Wraps the buttons to `width`, and returns at most `max_rows` rows, which include the selected button.
    pub(super) fn lines(&self, width: u16, max_rows: u16) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let mut line = Line::default();
        let mut used_width = 0;
        let mut selected_row = 0;
        for (index, &(action, label)) in self.buttons.iter().enumerate() {
            let key = format!(" {} ", key_for(action));
            let label = format!("{label} ");
            let button_width = display_width(&key) + display_width(&label);
            if used_width > 0 && used_width + button_width > width.into() {
                lines.push(line);
                line = Line::default();
                used_width = 0;
            }
            used_width += button_width + 1;
            if self.is_focused && index == self.selected {
                selected_row = lines.len();
            }
            line.push_span(Span::styled(key, self.style(index, styles::ACCENT.bold())));
            line.push_span(Span::styled(label, self.style(index, styles::TEXT)));
            line.push_span(Span::raw(" "));
        }
        lines.push(line);
        let max_rows = usize::from(max_rows.max(1));
        lines.into_iter().skip((selected_row + 1).saturating_sub(max_rows)).take(max_rows).collect()
    }

    fn style(&self, index: usize, default: Style) -> Style {
        if !self.is_focused {
            styles::MUTED
        } else if index == self.selected {
            styles::SELECTED
        } else {
            default
        }
    }
}
