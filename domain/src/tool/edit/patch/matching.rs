//! Applies a patch's hunks to a file, by finding each one after the hunk before it.

use std::cell::OnceCell;
use std::fmt;

use memchr::memmem;

use super::Hunk;
use crate::text;
use crate::tool::edit::splice::{Original, Splicer};
use crate::tool::edit::{Block, EditError, closest, look_alike, loose};

/// Ways to normalise a line before it is compared, the strictest first.
const NORMALIZERS: [fn(&str) -> String; 3] = [str::to_owned, |line| line.trim_end().to_owned(), to_plain_text];

/// Why a patch does not fit its file. It displays as advice to the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mismatch {
    /// The line that follows `@@` is not in the file.
    Anchor(String),
    /// A hunk's old lines are not in the file. `number` counts from 1.
    Hunk {
        number: usize,
        closest: Option<Block>,
    },
    Edit(EditError),
}

/// Returns `content` with the hunks applied. Lines of context keep their own bytes, however the patch spells them.
pub fn apply(content: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, Mismatch> {
    let original = Original::new(content);
    let file = Lines::of(&original.text);
    let mut splicer = Splicer::new(&original);
    let mut cursor = 0;
    let mut lacks_final_newline = !file.text.is_empty() && !file.text.ends_with('\n');
    for (number, hunk) in (1..).zip(hunks) {
        let first = file.find_hunk(hunk, cursor, number)?;
        let mut new = String::new();
        let mut end = first;
        for (mark, line) in &hunk.lines {
            match mark {
                '+' => new.extend([line, "\n"]),
                ' ' => {
                    new.extend([file.line(end), "\n"]);
                    end += 1;
                }
                _ => end += 1,
            }
        }
        // A file without a final newline stays so.
        if end == file.count() && lacks_final_newline {
            let last_newline = new.pop();
            if first == end {
                // Lines that are only appended must first end the file's last line.
                new.insert(0, '\n');
            } else if last_newline.is_none() {
                // The last line is deleted, so the file now ends with the newline before it.
                lacks_final_newline = false;
            }
        }
        splicer.replace(file.starts[first]..file.starts[end], &new).map_err(Mismatch::Edit)?;
        cursor = end;
    }
    match splicer.finish() {
        Err(EditError::NoChange) => Ok(content.to_vec()),
        finished => finished.map_err(Mismatch::Edit),
    }
}

/// A file's text, indexed by line.
struct Lines<'a> {
    text: &'a str,
    /// The offset at which each line starts, followed by the length of the text.
    starts: Vec<usize>,
    /// The text as each of the [`NORMALIZERS`] gives it, made on first use.
    normalized: [OnceCell<NormalizedText>; 3],
}

/// A file's normalised lines, with a newline around each so that a search matches only whole lines.
struct NormalizedText {
    text: String,
    /// The offsets of the newlines. The one at index `n` comes just before line `n`.
    newlines: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let mut starts = vec![0];
        let mut end = 0;
        for line in text.split_inclusive('\n') {
            end += line.len();
            starts.push(end);
        }
        Self { text, starts, normalized: Default::default() }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn line(&self, index: usize) -> &str {
        self.text[self.starts[index]..self.starts[index + 1]].trim_end_matches('\n')
    }

    /// Returns the index of the line, at `from` or later, at which the hunk applies. `number` is for the error.
    fn find_hunk(&self, hunk: &Hunk, mut from: usize, number: usize) -> Result<usize, Mismatch> {
        for anchor in &hunk.anchors {
            let in_part = || (from..self.count()).find(|&index| self.line(index).contains(anchor));
            match self.find(&[anchor], from).or_else(in_part) {
                Some(found) => from = found,
                // An anchor before `from` is fine, because several hunks in one function each name it.
                None if self.text.contains(anchor) => {}
                None => return Err(Mismatch::Anchor(text::head(anchor, 200).to_owned())),
            }
        }
        let old: Vec<_> = hunk.without('+').collect();
        if old.is_empty() {
            // A hunk that only adds lines goes just after its anchor, or else at the end of the file.
            let is_appended = hunk.anchors.is_empty() || hunk.is_at_end;
            return Ok(if is_appended { self.count() } else { self.count().min(from + 1) });
        }
        if hunk.is_at_end
            && let Some(last) = self.count().checked_sub(old.len())
            && last >= from
            && let Some(found) = self.find(&old, last)
        {
            return Ok(found);
        }
        if let Some(found) = self.find(&old, from) {
            return Ok(found);
        }
        let collapsed = loose::collapse(self.text);
        let wanted = loose::collapse(&old.join("\n"));
        Err(Mismatch::Hunk { number, closest: closest::find(self.text, &collapsed[1..], &wanted[1..]) })
    }

    /// Returns the index of the first run of `wanted` lines at `from` or later, under the strictest normaliser that
    /// finds one.
    fn find(&self, wanted: &[&str], from: usize) -> Option<usize> {
        for (normalize, cached) in NORMALIZERS.into_iter().zip(&self.normalized) {
            let NormalizedText { text, newlines } = cached.get_or_init(|| self.normalize_with(normalize));
            let needle = framed(wanted.iter().map(|line| normalize(line)));
            if let Some(found) = memmem::find(&text.as_bytes()[newlines[from]..], needle.as_bytes())
                && let Ok(index) = newlines.binary_search(&(newlines[from] + found))
            {
                return Some(index);
            }
        }
        None
    }

    fn normalize_with(&self, normalize: fn(&str) -> String) -> NormalizedText {
        let text = framed((0..self.count()).map(|index| normalize(self.line(index))));
        let newlines = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        NormalizedText { text, newlines }
    }
}

/// Joins lines, with a newline before the first and after each.
fn framed(lines: impl Iterator<Item = String>) -> String {
    lines.fold("\n".to_owned(), |text, line| text + &line + "\n")
}

/// Trims a line, and gives one form to its tabs, spaces and other characters that look alike.
fn to_plain_text(line: &str) -> String {
    look_alike::fold(line.trim()).replace(char::is_whitespace, " ")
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
