//! Gathers a frame, and writes it at once.

use std::io::{self, Write};

use crate::Colors;

const LONG_BLANK: &str = "            ";

pub(super) struct Output {
    frame: Vec<u8>,
    colors: Colors,
}

impl Output {
    pub(super) fn new(colors: Colors) -> Self {
        Self { frame: Vec::new(), colors }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.frame.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = without_repeats(&String::from_utf8_lossy(&self.frame));
        let frame = match self.colors {
            Colors::Basic => with_basic_colors(&frame),
            Colors::True => with_blanks_erased(&frame),
            _ => frame,
        };
        let written = io::stdout().write_all(frame.as_bytes()).and_then(|()| io::stdout().flush());
        self.frame.clear();
        written
    }
}

/// The numbers that follow `ESC [`, and the rest.
fn split_numbers(piece: &str) -> (&str, &str) {
    piece.split_at(piece.find(|c| !matches!(c, '0'..=';')).unwrap_or(0))
}

/// Ratatui names the row at every move, and the background at every change of colour.
fn without_repeats(frame: &str) -> String {
    let mut pieces = frame.split("\x1b[");
    let (mut short, mut row, mut ground) = (pieces.next().unwrap_or_default().to_owned(), None, None);
    for piece in pieces {
        let (numbers, rest) = split_numbers(piece);
        let kept = match (rest.chars().next(), numbers.split_once(';'), colors(numbers)) {
            (Some('H'), Some((to, column)), _) if row.replace(to) == Some(to) => [column, "G", &rest[1..]],
            (Some('m'), _, Some((ink, behind))) if ground.replace(behind) == Some(behind) => [ink, rest, ""],
            (Some('m'), _, None) if matches!(numbers, "" | "0" | "49") || numbers.starts_with("48") => {
                ground = None;
                [piece, "", ""]
            }
            _ => [piece, "", ""],
        };
        short.push_str("\x1b[");
        short.extend(kept);
    }
    short
}

/// Erases long runs of spaces instead. Terminals with true colour erase in the background that is set.
fn with_blanks_erased(mut frame: &str) -> String {
    // Spaces that are reversed, underlined or part of a title are not blank.
    let are_blank = !["\x1b[7m", "\x1b[4m", "\x1b]"].iter().any(|start| frame.contains(start));
    let mut short = String::new();
    while let Some(start) = frame.find(LONG_BLANK).filter(|_| are_blank) {
        let rest = frame[start..].trim_start_matches(' ');
        let count = frame.len() - start - rest.len();
        short.extend([&frame[..start], &format!("\x1b[{count}X\x1b[{count}C")]);
        frame = rest;
    }
    short + frame
}

/// The foreground and the background, of a sequence that sets both.
fn colors(numbers: &str) -> Option<(&str, &str)> {
    let (_, count) =
        [("39;", 1), ("38;5;", 3), ("38;2;", 5)].into_iter().find(|(start, _)| numbers.starts_with(start))?;
    let (at, _) = numbers.match_indices(';').nth(count - 1)?;
    Some((&numbers[..at], &numbers[at + 1..]))
}

/// Crossterm writes even the first sixteen colours in the form that only terminals with 256 know.
pub(crate) fn with_basic_colors(frame: &str) -> String {
    let mut pieces = frame.split("\x1b[");
    let mut basic = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (mut numbers, rest) = split_numbers(piece);
        basic.push_str("\x1b[");
        while let Some((before, after)) = numbers.split_once("8;5;").filter(|_| rest.starts_with('m')) {
            let (index, after) = after.split_at(after.find(';').unwrap_or(after.len()));
            let (before, layer) = before.split_at(before.len().saturating_sub(1));
            let (index, first) = (index.parse::<u8>().unwrap_or(0) % 16, if layer == "4" { 40 } else { 30 });
            basic.extend([before, &(first + index % 8 + index / 8 * 60).to_string()]);
            numbers = after;
        }
        basic.extend([numbers, rest]);
    }
    basic
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_colours_are_rewritten() {
        let frame = "\x1b[38;5H\x1b[38;5;5;48;5;9m38;5;1m\x1b[39;48;5;0m\x1b[?25l";
        assert_eq!(with_basic_colors(frame), "\x1b[38;5H\x1b[35;101m38;5;1m\x1b[39;40m\x1b[?25l");
    }

    #[test]
    fn a_row_or_a_background_is_not_named_twice() {
        let frame = "^2;1H^38;2;48;2;1;48;5;7ma^2;9H^38;5;1;48;5;7mb^3;9H^39;49mc^0m^39;49m".replace('^', "\x1b[");
        let short = "^2;1H^38;2;48;2;1;48;5;7ma^9G^38;5;1mb^3;9H^39;49mc^0m^39;49m".replace('^', "\x1b[");
        assert_eq!(without_repeats(&frame), short);
    }

    #[test]
    fn only_a_long_blank_is_erased() {
        assert_eq!(with_blanks_erased(&format!("a  b{:20}c", "")), "a  b\x1b[20X\x1b[20Cc");
        let reversed = format!("\x1b[7m{:20}", "");
        assert_eq!(with_blanks_erased(&reversed), reversed);
    }
}
