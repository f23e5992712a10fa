//! Turns a command's bytes into the text that a terminal would show, in a bounded amount of memory.
//!
//! Colours are dropped, and what moves the cursor or erases text is applied, so a progress bar leaves only its last
//! state. Unlike on a terminal, long lines are not wrapped, and clearing the screen loses nothing.

use std::collections::VecDeque;
use std::mem;

use crush_process::{TERMINAL_COLUMNS, TERMINAL_ROWS};
use vte::{Params, Parser, Perform};

const MAX_ROWS: usize = TERMINAL_ROWS as usize;
/// A line with more characters than this is passed on in pieces.
const MAX_ROW_CHARS: usize = 16 * 1024;
const COLUMNS: usize = TERMINAL_COLUMNS as usize;
/// Plain text of this length bypasses the parser.
const MIN_BYPASS_BYTES: usize = 1024;
const ESCAPE: u8 = 0x1b;

pub(super) struct Screen {
    parser: Parser,
    /// Whether the current line has had an escape character.
    has_escape: bool,
    rows: Rows,
}

impl Screen {
    /// `is_terminal` says whether the command knows the terminal's width, and so expects long lines to wrap.
    pub(super) fn new(is_terminal: bool) -> Self {
        Self { parser: Parser::new(), has_escape: false, rows: Rows { is_terminal, ..Rows::default() } }
    }

    /// Takes the next bytes, and returns the text that they have moved out of the cursor's reach.
    pub(super) fn push(&mut self, bytes: &[u8]) -> String {
        if let Some((first, last)) = self.bypass_for(bytes) {
            self.parse(&bytes[..=first]);
            self.rows.release_all();
            self.rows.released += &String::from_utf8_lossy(&bytes[first + 1..=last]);
            self.parse(&bytes[last + 1..]);
        } else {
            self.parse(bytes);
        }
        mem::take(&mut self.rows.released)
    }

    /// Returns the positions between which `bytes` need no parsing, if they are long and plain. The bytes outside those
    /// may belong to an escape sequence, or to a character that is split between two reads.
    fn bypass_for(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        if bytes.len() < MIN_BYPASS_BYTES {
            return None;
        }
        let mut newlines = None;
        for (position, &byte) in bytes.iter().enumerate() {
            match byte {
                b'\n' => newlines = Some((newlines.map_or(position, |(first, _)| first), position)),
                b'\t' | b' '.. => {}
                _ => return None,
            }
        }
        if newlines.is_some() || self.has_escape {
            return newlines;
        }
        Some((bytes.iter().position(u8::is_ascii)?, bytes.iter().rposition(u8::is_ascii)?))
    }

    fn parse(&mut self, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.parser.advance(&mut self.rows, line);
            self.has_escape |= line.contains(&ESCAPE);
            // A sequence that never ends, as in a binary file, would otherwise swallow all later output.
            if self.has_escape && line.ends_with(b"\n") {
                self.parser = Parser::new();
                self.has_escape = false;
            }
        }
    }

    /// Returns the lines above the cursor, which can then no longer be changed.
    pub(super) fn release_lines(&mut self) -> String {
        while !self.rows.above.is_empty() {
            self.rows.release_top();
        }
        mem::take(&mut self.rows.released)
    }

    /// Returns all the text that is left.
    pub(super) fn release_all(&mut self) -> String {
        self.rows.release_all();
        mem::take(&mut self.rows.released)
    }

    /// Returns the text that the command can still change.
    pub(super) fn live_text(&self) -> String {
        self.rows.text()
    }

    /// Whether the cursor stands after some text, as it does at a prompt.
    pub(super) fn is_inside_line(&self) -> bool {
        self.rows.column > 0
    }
}

/// The lines within the cursor's reach.
#[derive(Default)]
struct Rows {
    above: VecDeque<Vec<char>>,
    current: Vec<char>,
    /// The nearest of these lines comes last.
    below: Vec<Vec<char>>,
    column: usize,
    is_terminal: bool,
    /// The text that has left the cursor's reach, and that the caller has not taken yet.
    released: String,
}

impl Rows {
    fn text(&self) -> String {
        let mut text = String::new();
        for row in &self.above {
            text.extend(row);
            text.push('\n');
        }
        text.extend(&self.current);
        for row in self.below.iter().rev() {
            text.push('\n');
            text.extend(row);
        }
        text
    }

    fn release_top(&mut self) {
        if let Some(row) = self.above.pop_front() {
            self.released.extend(row);
            self.released.push('\n');
        }
    }

    fn release_all(&mut self) {
        self.released += &self.text();
        self.above.clear();
        self.current.clear();
        self.below.clear();
        self.column = 0;
    }

    /// The column at which the cursor's row of the terminal starts, in a line that a terminal has wrapped.
    fn left_edge(&self) -> usize {
        if self.is_terminal { self.column.saturating_sub(1) / COLUMNS * COLUMNS } else { 0 }
    }

    fn move_down(&mut self) {
        let next = self.below.pop().unwrap_or_default();
        self.above.push_back(mem::replace(&mut self.current, next));
        if self.above.len() > MAX_ROWS {
            self.release_top();
        }
    }

    fn move_up(&mut self) {
        if self.left_edge() > 0 {
            self.column -= COLUMNS;
        } else if let Some(previous) = self.above.pop_back() {
            self.below.push(mem::replace(&mut self.current, previous));
        }
    }

    fn start_line(&mut self) {
        self.move_down();
        self.column = 0;
    }

    /// The columns of up to `count` characters from the cursor on.
    fn ahead(&self, count: usize) -> std::ops::Range<usize> {
        let length = self.current.len();
        self.column.min(length)..(self.column + count).min(length)
    }

    fn erase_in_line(&mut self, mode: usize) {
        match mode {
            0 => self.current.truncate(self.column),
            1 if self.column + 1 < self.current.len() => self.current[..=self.column].fill(' '),
            _ => self.current.clear(),
        }
    }
}

impl Perform for Rows {
    fn print(&mut self, character: char) {
        if self.column >= MAX_ROW_CHARS {
            self.release_all();
        }
        if let Some(cell) = self.current.get_mut(self.column) {
            *cell = character;
        } else {
            self.current.resize(self.column, ' ');
            self.current.push(character);
        }
        self.column += 1;
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => self.start_line(),
            b'\r' => self.column = self.left_edge(),
            b'\t' => self.print('\t'),
            b'\x08' => self.column = self.column.saturating_sub(1),
            // Programs separate names with NUL, which must not run together.
            b'\0' => self.print('␀'),
            // The parser takes these bytes for controls, but in output they are text that is not UTF-8.
            0x80.. => self.print(char::REPLACEMENT_CHARACTER),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], is_malformed: bool, action: char) {
        if is_malformed || !intermediates.is_empty() {
            return;
        }
        let mode = parameters.iter().flatten().next().map_or(0, |&number| usize::from(number));
        // No move goes further than a terminal is wide, so that a few bytes cannot make a great deal of text.
        let count = mode.clamp(1, COLUMNS);
        match action {
            'A' | 'F' => {
                for _ in 0..count {
                    self.move_up();
                }
            }
            'B' | 'E' => {
                for _ in 0..count.min(self.below.len().max(1)) {
                    self.move_down();
                }
            }
            'C' => self.column = (self.column + count).min(self.current.len() + COLUMNS),
            'D' => self.column = self.column.saturating_sub(count),
            'G' => self.column = self.left_edge() + count - 1,
            // A program that draws a whole screen gets a new line for each place that it moves to.
            'H' | 'f' if !self.current.is_empty() => self.start_line(),
            'J' if mode == 0 => {
                self.erase_in_line(0);
                self.below.clear();
            }
            'K' => self.erase_in_line(mode),
            'P' => drop(self.current.drain(self.ahead(count))),
            'X' => {
                let erased = self.ahead(count);
                self.current[erased].fill(' ');
            }
            '@' if self.current.len() < MAX_ROW_CHARS => {
                drop(self.current.splice(self.ahead(0), std::iter::repeat_n(' ', count)));
            }
            _ => {}
        }
        if matches!(action, 'E' | 'F') {
            self.column = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(bytes: &[u8], piece_bytes: usize) -> String {
        let mut screen = Screen::new(false);
        let mut text = String::new();
        for piece in bytes.chunks(piece_bytes) {
            text += &screen.push(piece);
        }
        text + &screen.release_all()
    }

    #[test]
    fn the_text_is_what_a_person_would_see() {
        let cases: [(&[u8], &str); 10] = [
            (b"\x1b[1;31mERROR\x1b[0m disk full\n", "ERROR disk full\n"),
            (b"10%\r50%\r100%\r\ndone", "100%\ndone"),
            (b"downloading\r\x1b[Kok\n", "ok\n"),
            (b"working\x1b[2K\x1b[1Gok", "ok"),
            (b"a 1\nb 1\n\x1b[2Aa 2\nb 2\n", "a 2\nb 2\n"),
            (b"|\x08/\x08-\x07\tx", "-\tx"),
            (b"\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\\x1b[?25h", "link"),
            (b"\x1b]never ended\nnext\n", "next\n"),
            (b"a\0b\xff\x85", "a␀b��"),
            ("한글\r국".as_bytes(), "국글"),
        ];
        for (bytes, expected) in cases {
            for size in [1, 2, 100] {
                assert_eq!(shown(bytes, size), expected);
            }
        }
    }

    #[test]
    fn long_plain_text_passes_unchanged_and_is_not_held() {
        let text = format!("{}{}\nend", "한 line\n".repeat(5000), "x한".repeat(30_000));
        for size in [100, 4099] {
            assert!(shown(text.as_bytes(), size) == text);
        }
        let mut screen = Screen::new(false);
        for _ in 0..1000 {
            screen.push(&[b'x'; 100]);
        }
        assert!(screen.live_text().len() <= MAX_ROW_CHARS);
    }

    #[test]
    fn no_sequence_causes_a_panic() {
        let mut screen = Screen::new(true);
        for first in b'@'..=b'Z' {
            for second in b'@'..=b'Z' {
                for number in [0, 1, 2, 65_535] {
                    let [first, second] = [first, second].map(char::from);
                    screen.push(format!("ab\x1b[{number}{first}\x1b[{number}{second}c").as_bytes());
                }
            }
        }
    }
}
