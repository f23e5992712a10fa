//! Finds what a model most likely meant when its old text is not in the file, so that the error can show it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use crate::text::head;

const MAX_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 300;
/// A line such as `}` votes for only so many positions, which keeps the search linear.
const MAX_VOTES_PER_LINE: usize = 8;

/// Lines of a file, shortened to fit in a message. An invisible character is written as an escape such as `\u{200b}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// The number of the first line, counted from 1.
    pub first_line: usize,
    pub lines: Vec<String>,
}

/// Writes each line after a newline, numbered as the `view` tool does.
impl std::fmt::Display for Block {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (number, line) in (self.first_line..).zip(&self.lines) {
            write!(f, "\n{number}|{line}")?;
        }
        Ok(())
    }
}

/// Returns the block of `text` that has at least half of `wanted`. `collapsed` is `text` with its whitespace collapsed,
/// and `wanted` must be collapsed too.
pub(super) fn find(text: &str, collapsed: &str, wanted: &str) -> Option<Block> {
    let range = if wanted.trim().contains('\n') {
        closest_block(collapsed, wanted)?
    } else {
        let line = closest_line(collapsed, wanted.trim())?;
        line..line + 1
    };
    let lines = text.lines().take(range.end).skip(range.start).take(MAX_LINES).map(shorten).collect();
    Some(Block { first_line: range.start + 1, lines })
}

fn shorten(line: &str) -> String {
    let start = head(line, MAX_LINE_BYTES);
    let mut shown = String::new();
    for character in start.chars() {
        if is_invisible(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    if start.len() < line.len() {
        shown.push('…');
    }
    shown
}

/// Whether a character takes no room, so that a reader could not tell why two texts differ.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Returns the range of lines that is most like `wanted`. Every line of the file that is also a wanted line votes for
/// where the block would end.
fn closest_block(collapsed: &str, wanted: &str) -> Option<Range<usize>> {
    let height = wanted.lines().count();
    let mut distances_to_end: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut nonblank_count = 0;
    for (index, line) in wanted.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
        distances_to_end.entry(line).or_default().push(height - index);
        nonblank_count += 1;
    }
    let mut votes = vec![0_u32; collapsed.lines().count() + height];
    for (index, line) in collapsed.lines().enumerate() {
        for distance in distances_to_end.get(line).into_iter().flatten().take(MAX_VOTES_PER_LINE) {
            votes[index + distance] += 1;
        }
    }
    let (end, &most) = votes.iter().enumerate().rev().max_by_key(|&(_, votes)| votes)?;
    if most * 2 >= nonblank_count { Some(end.saturating_sub(height)..end) } else { None }
}

/// Returns the index of the line that shares the most of its start and end with `wanted`.
fn closest_line(collapsed: &str, wanted: &str) -> Option<usize> {
    let scores = collapsed.lines().map(|line| similarity(line, wanted));
    let (index, best) = scores.enumerate().min_by_key(|&(_, score)| Reverse(score))?;
    if best * 2 >= wanted.len() { Some(index) } else { None }
}

/// Counts the bytes that `line` shares with the start and with the end of `wanted`.
fn similarity(line: &str, wanted: &str) -> usize {
    let start = line.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).count();
    let end = line.bytes().rev().zip(wanted.bytes().skip(start).rev()).take_while(|(a, b)| a == b).count();
    start + end
}
