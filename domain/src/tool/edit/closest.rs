//! What a model most likely meant by text that is not in the file.

use std::collections::HashMap;

use crate::text::head;

const MAX_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 300;
/// A line such as `}` votes for only so many positions, which keeps the search linear.
const MAX_VOTES_PER_LINE: usize = 8;

/// Lines of a file, shortened to fit in a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Counted from 1.
    pub first_line: usize,
    pub lines: Vec<String>,
}

/// Each line after a newline, numbered as `view` does.
impl std::fmt::Display for Block {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (self.first_line..).zip(&self.lines).try_for_each(|(number, line)| write!(f, "\n{number:>6}|{line}"))
    }
}

/// The block of `text` that has at least half of `wanted`. Both that and `collapsed`, which has the
/// lines of `text`, come with their whitespace collapsed.
pub(super) fn find(text: &str, collapsed: &str, wanted: &str) -> Option<Block> {
    let (first, end) = if wanted.trim().contains('\n') {
        closest_block(collapsed, wanted)?
    } else {
        closest_line(collapsed, wanted.trim()).map(|line| (line, line + 1))?
    };
    let shorten = |line: &str| match head(line, MAX_LINE_BYTES) {
        start if start.len() < line.len() => format!("{start}…"),
        whole => whole.to_owned(),
    };
    let lines = text.lines().take(end).skip(first).take(MAX_LINES).map(shorten).collect();
    Some(Block { first_line: first + 1, lines })
}

/// Every line of the file that is also a wanted line votes for where the block would end.
fn closest_block(collapsed: &str, wanted: &str) -> Option<(usize, usize)> {
    let height = wanted.lines().count();
    let mut to_end: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut filled = 0;
    for (index, line) in wanted.lines().enumerate().filter(|(_, line)| !line.is_empty()) {
        to_end.entry(line).or_default().push(height - index);
        filled += 1;
    }
    let mut votes = vec![0_u32; collapsed.lines().count() + height];
    for (index, line) in collapsed.lines().enumerate() {
        for distance in to_end.get(line).into_iter().flatten().take(MAX_VOTES_PER_LINE) {
            votes[index + distance] += 1;
        }
    }
    let (end, &most) = votes.iter().enumerate().rev().max_by_key(|&(_, votes)| votes)?;
    (most * 2 >= filled).then_some((end.saturating_sub(height), end))
}

/// The line that shares the most of its start and end with `wanted`.
fn closest_line(collapsed: &str, wanted: &str) -> Option<usize> {
    let is_same = |(a, b): &(u8, u8)| a == b;
    let similarity = |line: &str| {
        let start = line.bytes().zip(wanted.bytes()).take_while(is_same).count();
        start + line.bytes().rev().zip(wanted.bytes().skip(start).rev()).take_while(is_same).count()
    };
    let (index, most) =
        collapsed.lines().map(similarity).enumerate().min_by_key(|&(_, similarity)| std::cmp::Reverse(similarity))?;
    (most * 2 >= wanted.len()).then_some(index)
}
