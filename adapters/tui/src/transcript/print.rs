//! A whole transcript as text, for a pipe or a terminal's scrollback.

use std::fmt::Write;
use std::sync::Arc;

use crush_domain::session::message::Message;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::view::MAX_WIDTH;
use super::{RenderContext, Transcript};
use crate::terminal::with_basic_colors;
use crate::theme::Theme;
use crate::widgets::text::{BaseDirs, display_width};
use crate::{Colors, Options};

/// The messages as the chat view draws them. Any colours are the terminal's own sixteen, which suit its background.
pub fn transcript_text(messages: &[Arc<Message>], width: u16, options: &Options) -> String {
    let theme = Theme::basic(options.colors);
    let (base_dirs, area) =
        (BaseDirs { cwd: None, home: options.home.clone() }, Rect::new(0, 0, width.clamp(4, MAX_WIDTH), 1));
    let mut text = String::new();
    for mut item in Transcript::new(messages.to_vec()).items {
        if !text.is_empty() {
            text.push('\n');
        }
        let indent = item.indent() as u16;
        for row in item.rows(messages, area.width.into(), &RenderContext::at_rest(&base_dirs)) {
            let mut buffer = Buffer::empty(area);
            row.draw(&mut buffer, Rect { x: indent, width: area.width - indent, ..area }, &mut Vec::new());
            theme.apply(&mut buffer);
            write_row(&mut text, &buffer.content, options.colors != Colors::None);
        }
    }
    with_basic_colors(&text)
}

fn write_row(text: &mut String, row: &[Cell], is_styled: bool) {
    let mut covered = 0;
    let is_seen = |cell: &&Cell| {
        let is_seen = covered == 0;
        covered = if is_seen { display_width(cell.symbol()).saturating_sub(1) } else { covered - 1 };
        is_seen
    };
    let end = row.iter().rposition(|cell| cell.symbol() != " ").map_or(0, |last| last + 1);
    let seen: Vec<_> = row[..end].iter().filter(is_seen).collect();
    for run in seen.chunk_by(|one, next| one.style() == next.style()) {
        let fg = Some(run[0].fg).filter(|&color| color != Color::Reset);
        let style = if is_styled { Style { fg, add_modifier: run[0].modifier, ..Style::new() } } else { Style::new() };
        let _ =
            write!(text, "{}", style.into_crossterm().apply(run.iter().map(|cell| cell.symbol()).collect::<String>()));
    }
    text.push('\n');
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
