//! The name, drawn large and small.

use ratatui::text::{Line, Span};

use crate::theme::styles;

const ROWS: [&str; 4] = [
    "                        ▄▄   ",
    "▄█▀▀▀ ██▄▀▀ ██ ██ ▄█▀▀▀ ██▀█▄",
    "██    ██    ██ ██  ▀▀█▄ ██ ██",
    " ▀▀▀▀ ▀▀     ▀▀▀▀ ▀▀▀▀  ▀▀ ▀▀",
];
pub(crate) const WIDTH: usize = 29;
pub(crate) const HEIGHT: usize = ROWS.len();

pub(crate) fn large() -> Vec<Line<'static>> {
    ROWS.iter().map(|row| glowing(row)).collect()
}

pub(crate) fn small() -> Line<'static> {
    glowing("crush").spans.into_iter().map(|span| span.patch_style(styles::STRONG)).collect()
}

/// `text` in colours that run from the accent to the glow.
pub(crate) fn glowing(text: &str) -> Line<'static> {
    let length = text.chars().count();
    text.chars().enumerate().map(|(at, c)| Span::styled(c.to_string(), styles::blend(at, length))).collect()
}
