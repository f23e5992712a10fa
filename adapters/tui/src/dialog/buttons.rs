//! A row of answers, each with a key of its own.

use ratatui::text::{Line, Span};

use crate::keys::{Action, key_for};
use crate::theme::styles;
use crate::widgets::text::display_width;

pub(crate) struct Buttons {
    buttons: Vec<(Action, &'static str)>,
    selected: usize,
    /// Whether keys reach the buttons. If not, none is highlighted.
    pub is_focused: bool,
}

impl Buttons {
    pub(crate) fn new(buttons: Vec<(Action, &'static str)>, default: Action) -> Self {
        let selected = buttons.iter().position(|button| button.0 == default).unwrap_or(0);
        Self { buttons, selected, is_focused: true }
    }

    /// Moves between the buttons, and turns confirming one into its action. Other actions pass through.
    pub(crate) fn resolve(&mut self, action: Option<Action>) -> Option<Action> {
        let count = self.buttons.len();
        match action? {
            Action::Previous => self.selected = (self.selected + count - 1) % count,
            Action::Next => self.selected = (self.selected + 1) % count,
            Action::Accept => return Some(self.buttons[self.selected].0),
            other => return Some(other),
        }
        None
    }

    /// At most `max_rows` rows, the selected button's among them.
    pub(crate) fn lines(&self, width: u16, max_rows: u16) -> Vec<Line<'static>> {
        let (mut lines, mut used, mut selected_row) = (vec![Line::default()], 0, 0);
        for (index, &(action, label)) in self.buttons.iter().enumerate() {
            let (key, label) = (format!(" {} ", key_for(action)), format!("{label} "));
            let size = display_width(&key) + display_width(&label);
            if used > 0 && used + size > width.into() {
                lines.push(Line::default());
                used = 0;
            }
            used += size + 1;
            let row = lines.len() - 1;
            let mut styles = (styles::ACCENT.bold(), styles::TEXT);
            if !self.is_focused {
                styles = (styles::MUTED, styles::MUTED);
            } else if index == self.selected {
                (selected_row, styles) = (row, (styles::SELECTED, styles::SELECTED));
            }
            lines[row].extend([Span::styled(key, styles.0), Span::styled(label, styles.1), Span::raw(" ")]);
        }
        let max_rows = usize::from(max_rows.max(1));
        lines.into_iter().skip((selected_row + 1).saturating_sub(max_rows)).take(max_rows).collect()
    }
}
