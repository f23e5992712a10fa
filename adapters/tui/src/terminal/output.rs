//! Gathers a frame, and writes it at once.

use std::io::{self, Write};

use crate::Colors;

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
        if self.colors == Colors::Basic {
            self.frame = with_basic_colors(&String::from_utf8_lossy(&self.frame)).into_bytes();
        }
        let written = io::stdout().write_all(&self.frame).and_then(|()| io::stdout().flush());
        self.frame.clear();
        written
    }
}

/// Crossterm writes even the first sixteen colours in the form that only terminals with 256 know.
pub(crate) fn with_basic_colors(frame: &str) -> String {
    let mut pieces = frame.split("\x1b[");
    let mut basic = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (mut numbers, rest) = piece.split_at(piece.find(|c| !matches!(c, '0'..=';')).unwrap_or(0));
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
}
