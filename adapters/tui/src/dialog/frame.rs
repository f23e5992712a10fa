//! What is drawn around a dialog: its titled box, the dimmed screen behind it, and the line that names its keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Margin, Rect, Size};
use ratatui::style::Color;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use crate::keys::{Keymap, Scope};
use crate::pane::border::{self, BORDER_COLUMNS};
use crate::theme::styles::{self, Role};
use crate::widgets::text::shorten;

/// In a lower window, a dialog also takes the help line's row.
const MIN_HEIGHT_FOR_HELP: u16 = 10;

/// Returns the line under a waiting prompt that tells how to answer it. `key` is empty if the user has unbound it.
pub(crate) fn answer_hint(key: &str) -> Line<'static> {
    let action = match key {
        "" => " Choose Answer in the command palette ".to_owned(),
        key => format!(" Press {key} to answer "),
    };
    let aside = "  Until then, what you type goes to your message.";
    Line::from(vec![Span::styled(action, Role::Warning.badge()), Span::styled(aside, styles::MUTED)])
}

/// Dims all that has been drawn so far and adds the help line for `scopes`. Returns the room that is left for a dialog.
pub(super) fn draw_backdrop(frame: &mut Frame, scopes: &[Scope], keys: &Keymap) -> Rect {
    let mut screen = frame.area();
    frame.buffer_mut().set_style(screen, styles::MUTED.not_bold().bg(Color::Reset));
    if screen.height >= MIN_HEIGHT_FOR_HELP {
        screen.height -= 1;
        let row = Rect { y: screen.bottom(), height: 1, ..screen }.inner(Margin::new(2, 0));
        frame.render_widget(keys.help_line(scopes, row.width.into()), row);
    }
    screen
}

/// Draws a titled box in the middle of `screen`, as near to `size` as fits, and returns its inside.
pub(super) fn draw_box(frame: &mut Frame, screen: Rect, title: &str, size: Size) -> Rect {
    let area = screen.centered(Constraint::Length(size.width), Constraint::Length(size.height));
    let title = format!(" {} ", shorten(title, area.width.saturating_sub(BORDER_COLUMNS).into()));
    let block = border::rounded(styles::ACCENT).title(Span::styled(title, styles::ACCENT.bold()));
    let inside = block.inner(area);
    // One more column is cleared on each side, so that no wide character behind lies half under the border.
    frame.render_widget(Clear, area.outer(Margin::new(1, 0)).intersection(screen));
    frame.render_widget(block, area);
    inside
}
