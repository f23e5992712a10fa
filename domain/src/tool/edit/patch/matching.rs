//! Finding each hunk in a file, after the one before it.

use std::cell::OnceCell;
use std::fmt;

use memchr::memmem;

use super::Hunk;
use crate::text;
use crate::tool::edit::splice::{Original, Splicer};
use crate::tool::edit::{Block, EditError, closest, loose};

/// Ways to spell a line, the strictest first.
const NORMALIZERS: [fn(&str) -> String; 3] = [str::to_owned, |line| line.trim_end().to_owned(), to_plain_text];

/// Displays as advice to the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mismatch {
    Anchor(String),
    /// `number` counts from 1.
    Hunk {
        number: usize,
        closest: Option<Block>,
    },
    Edit(EditError),
}

/// Lines of context keep their own bytes, however the patch spells them.
pub fn apply(content: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, Mismatch> {
    let original = Original::new(content);
    let (file, mut splicer, mut cursor) = (Lines::of(&original.text), Splicer::new(&original), 0);
    let mut has_open_end = !file.text.is_empty() && !file.text.ends_with('\n');
    for (number, hunk) in (1..).zip(hunks) {
        let first = file.find_hunk(hunk, cursor, number)?;
        let (mut new, mut at) = (String::new(), first);
        for (mark, line) in &hunk.lines {
            match mark {
                '+' => new.extend([line, "\n"]),
                ' ' => new.extend([file.line(at), "\n"]),
                _ => {}
            }
            at += usize::from(*mark != '+');
        }
        // A file without a final newline stays so.
        if at == file.count() && has_open_end {
            has_open_end = new.pop().is_some() || first == at;
            new.insert_str(0, if first == at { "\n" } else { "" });
        }
        splicer.replace(file.starts[first]..file.starts[at], &new).map_err(Mismatch::Edit)?;
        cursor = at;
    }
    match splicer.finish() {
        Err(EditError::NoChange) => Ok(content.to_vec()),
        finished => finished.map_err(Mismatch::Edit),
    }
}

struct Lines<'a> {
    text: &'a str,
    /// Of each line, and then the end.
    starts: Vec<usize>,
    /// The text in each spelling with a newline around every line, and where those newlines are.
    normalized: [OnceCell<(String, Vec<usize>)>; 3],
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let ends = text.split_inclusive('\n').scan(0, |end, line| Some(std::mem::replace(end, *end + line.len())));
        Self { text, starts: ends.chain([text.len()]).collect(), normalized: Default::default() }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn line(&self, index: usize) -> &str {
        self.text[self.starts[index]..self.starts[index + 1]].trim_end_matches('\n')
    }

    /// The first line of a hunk that comes at `from` or later.
    fn find_hunk(&self, hunk: &Hunk, mut from: usize, number: usize) -> Result<usize, Mismatch> {
        for anchor in &hunk.anchors {
            let in_part = || (from..self.count()).find(|&index| self.line(index).contains(anchor));
            match self.find(&[anchor], from).or_else(in_part) {
                Some(found) => from = found,
                // Hunks in one function each name it.
                None if self.text.contains(anchor) => {}
                None => return Err(Mismatch::Anchor(text::head(anchor, 200).to_owned())),
            }
        }
        let old: Vec<_> = hunk.without('+').collect();
        if old.is_empty() {
            return Ok(if hunk.anchors.is_empty() || hunk.is_at_end {
                self.count()
            } else {
                self.count().min(from + 1)
            });
        }
        let last = self.count().checked_sub(old.len()).filter(|&last| hunk.is_at_end && last >= from);
        last.and_then(|last| self.find(&old, last)).or_else(|| self.find(&old, from)).ok_or_else(|| {
            let (all, wanted) = (loose::collapse(self.text), loose::collapse(&old.join("\n")));
            Mismatch::Hunk { number, closest: closest::find(self.text, &all[1..], &wanted[1..]) }
        })
    }

    fn find(&self, wanted: &[&str], from: usize) -> Option<usize> {
        NORMALIZERS.iter().zip(&self.normalized).find_map(|(normalize, normalized)| {
            let (haystack, breaks) = normalized.get_or_init(|| {
                let haystack = framed((0..self.count()).map(|index| normalize(self.line(index))));
                let breaks = memchr::memchr_iter(b'\n', haystack.as_bytes()).collect();
                (haystack, breaks)
            });
            let needle = framed(wanted.iter().map(|line| normalize(line)));
            let found = memmem::find(&haystack.as_bytes()[breaks[from]..], needle.as_bytes())?;
            breaks.binary_search(&(breaks[from] + found)).ok()
        })
    }
}

fn framed(lines: impl Iterator<Item = String>) -> String {
    lines.fold("\n".to_owned(), |text, line| text + &line + "\n")
}

/// Without indentation, and with the typography that models write as ASCII.
fn to_plain_text(line: &str) -> String {
    let ascii = |c| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        c if char::is_whitespace(c) => ' ',
        c => c,
    };
    line.trim().chars().map(ascii).collect()
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anchor(anchor) => write!(f, "the line after @@ is not in the file: {anchor:?}."),
            Self::Hunk { number, closest } => {
                write!(f, "the old lines of hunk {number} are not in the file, after the hunks before it. ")?;
                match closest {
                    Some(block) => write!(f, "The closest text is:{block}"),
                    None => f.write_str("View it, and copy them."),
                }
            }
            Self::Edit(error) => error.fmt(f),
        }
    }
}
