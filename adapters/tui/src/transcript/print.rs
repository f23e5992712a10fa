//! Renders a whole transcript as text, for a pipe or for the terminal's scrollback.

use std::sync::Arc;

use crush_domain::session::message::Message;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::context::{MAX_WIDTH, RenderContext};
use super::item_list::ItemList;
use crate::options::{Colors, Options};
use crate::terminal::with_basic_colors;
use crate::theme::Theme;
use crate::widgets::text::{BaseDirs, display_width};

/// A smaller width is raised to this, which leaves room for a mark and one wide character.
const MIN_WIDTH: u16 = 4;

/// Returns the messages as the interface draws them. If there are colours, they are the terminal's own sixteen, which
/// suit its background.
pub fn transcript_text(messages: &[Arc<Message>], width: u16, options: &Options) -> String {
    let theme = Theme::basic(options.colors);
    let base_dirs = BaseDirs { cwd: None, home: options.home.clone() };
    let context = RenderContext::idle(&base_dirs);
    let area = Rect::new(0, 0, width.clamp(MIN_WIDTH, MAX_WIDTH), 1);
    let mut text = String::new();
    // Each item is dropped once it is written, so that only one layout is in memory at a time.
    for mut item in ItemList::new(messages.to_vec()).into_items() {
        if !text.is_empty() {
            text.push('\n');
        }
        let indent = item.indent() as u16;
        for row in item.rows(messages, area.width.into(), &context) {
            let mut buffer = Buffer::empty(area);
            row.draw(&mut buffer, Rect { x: indent, width: area.width - indent, ..area }, &mut Vec::new());
            theme.apply(&mut buffer);
            write_row(&mut text, &buffer.content, options.colors);
        }
    }
    with_basic_colors(&text)
}

/// Appends a drawn row to `text`, with escape sequences for its styles unless the terminal has no colours.
fn write_row(text: &mut String, row: &[Cell], colors: Colors) {
    for run in printed_cells(row).chunk_by(|cell, next| cell.style() == next.style()) {
        let symbols: String = run.iter().map(|cell| cell.symbol()).collect();
        let style = if colors == Colors::None { Style::new() } else { foreground_style(run[0]) };
        text.push_str(&style.into_crossterm().apply(symbols).to_string());
    }
    text.push('\n');
}

/// Returns the cells of a row without its trailing spaces, and without those that a wide character covers.
fn printed_cells(row: &[Cell]) -> Vec<&Cell> {
    let end = row.iter().rposition(|cell| cell.symbol() != " ").map_or(0, |last| last + 1);
    let mut cells = Vec::new();
    let mut column = 0;
    while column < end {
        let cell = &row[column];
        cells.push(cell);
        column += display_width(cell.symbol()).max(1);
    }
    cells
}

/// Returns a cell's style without its background.
fn foreground_style(cell: &Cell) -> Style {
    let style = Style::new().add_modifier(cell.modifier);
    if cell.fg == Color::Reset { style } else { style.fg(cell.fg) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::samples::{prompt, reply};
    use crate::widgets::text::strip_colors;

    #[test]
    fn styles_are_the_only_escape_sequences() {
        let messages = [prompt("p", "한글 \x1b[2J"), reply("r", "one **two** three", &[])].map(Arc::new);
        let plain = transcript_text(&messages, 12, &Options { colors: Colors::None, ..Options::default() });
        assert_eq!(plain, "┃ 한글 ␛[2J\n\n  one two\n  three\n");
        let styled = transcript_text(&messages, 12, &Options::default());
        assert!(styled.contains("\x1b[1mtwo"), "{styled:?}");
        assert_eq!(strip_colors(&styled), plain);
    }
}
