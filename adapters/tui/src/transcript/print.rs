//! A whole transcript as text, for a pipe or a terminal's scrollback.

use std::fmt::Write;
use std::sync::Arc;

use crush_domain::message::Message;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;

use super::view::MAX_WIDTH;
use super::{Scene, Transcript};
use crate::Options;
use crate::text::Places;
use crate::theme::Theme;

/// The messages as the chat view draws them, with ANSI styles unless `options.no_color` is set.
pub fn transcript_text(messages: &[Arc<Message>], width: u16, options: &Options) -> String {
    let (theme, places) = (Theme::new(options), Places { cwd: None, home: options.home.clone() });
    let scene = Scene { theme: &theme, places: &places, turn: None, focused: false };
    let mut text = String::new();
    for mut item in Transcript::new(messages.to_vec()).items {
        if !text.is_empty() {
            text.push('\n');
        }
        for line in item.lines(messages, width.clamp(2, MAX_WIDTH).into(), &scene) {
            for span in &line.spans {
                let style = if options.no_color { Style::new() } else { line.style.patch(span.style) };
                let _ = write!(text, "{}", style.into_crossterm().apply(&span.content));
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::samples::{prompt, reply};
    use crate::text::without_colors;

    #[test]
    fn styles_are_the_only_escape_sequences() {
        let messages = [prompt("p", "Say \x1b[2J"), reply("r", "one **two** three", &[])].map(Arc::new);
        let plain = transcript_text(&messages, 12, &Options { no_color: true, ..Options::default() });
        assert_eq!(plain, "┃ Say ␛[2J\n\none two\nthree\n");
        let styled = transcript_text(&messages, 12, &Options::default());
        assert!(styled.contains("\x1b[1mtwo"), "{styled:?}");
        assert_eq!(without_colors(&styled), plain);
    }
}
