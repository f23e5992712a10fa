//! The program's name in a colour gradient, as large block letters or as one word.

use ratatui::text::{Line, Span};

use crate::theme::styles;

const ROWS: [&str; 4] = [
    "                        ▄▄   ",
    "▄█▀▀▀ ██▄▀▀ ██ ██ ▄█▀▀▀ ██▀█▄",
    "██    ██    ██ ██  ▀▀█▄ ██ ██",
    " ▀▀▀▀ ▀▀     ▀▀▀▀ ▀▀▀▀  ▀▀ ▀▀",
];
/// The width of the large logo.
pub(crate) const WIDTH: usize = 29;
/// The height of the large logo.
pub(crate) const HEIGHT: usize = ROWS.len();

pub(crate) fn large() -> Vec<Line<'static>> {
    ROWS.into_iter().map(gradient).collect()
}

pub(crate) fn small() -> Line<'static> {
    gradient("crush").spans.into_iter().map(|span| span.patch_style(styles::STRONG)).collect()
}

/// Colours `text` from the theme's accent on the left to its glow on the right.
fn gradient(text: &str) -> Line<'static> {
    let length = text.chars().count();
    let mut line = Line::default();
    for (index, character) in text.chars().enumerate() {
        line.push_span(Span::styled(character.to_string(), styles::blend(index, length)));
    }
    line
}
