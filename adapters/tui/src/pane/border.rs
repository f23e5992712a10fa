//! The rounded border that the editor, the dialogs and the details all have.

use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Padding};

/// The rows that the border takes.
pub(crate) const BORDER_ROWS: u16 = 2;
/// The columns that the border and its padding take.
pub(crate) const BORDER_COLUMNS: u16 = 4;

pub(crate) fn rounded(style: Style) -> Block<'static> {
    Block::bordered().border_type(BorderType::Rounded).border_style(style).padding(Padding::horizontal(1))
}
