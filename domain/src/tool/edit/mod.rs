//! Text edits that change only the bytes asked for.
//!
//! A model sees a file without its byte order mark, with LF endings and with U+FFFD for bytes that
//! are not UTF-8. Edits are matched against that text and spliced into the file's own bytes.

mod closest;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod indent;
mod loose;
pub mod patch;
mod splice;
#[cfg(test)]
mod tests;
mod whole_lines;

use std::fmt;

pub use self::closest::Block;
use self::splice::{Original, Splicer};
pub use self::whole_lines::splice_lines;

/// The largest file that is edited, before or after the change.
pub const MAX_BYTES: usize = 32 << 20;
/// How many places of an ambiguous match are named.
const MAX_PLACES: usize = 5;
const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edit<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub replace_all: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Applied {
    pub content: Vec<u8>,
    pub replacements: usize,
    /// Whether the text matched only with whitespace ignored, so that the new text was re-indented.
    pub loosely: bool,
}

/// Displays as advice to the model that asked for the edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EditError {
    /// Nothing to look for, in a file that has content.
    EmptyOld,
    NotFound {
        closest: Option<Block>,
    },
    /// `lines` are those of the first few matches, counted from 1.
    Ambiguous {
        count: usize,
        lines: Vec<usize>,
    },
    NoChange,
    /// The new text would put U+FFFD where the file has bytes of another encoding.
    Lossy,
    TooLarge,
}

/// Replaces `edit.old` in `content`. An empty `old` fills an empty file.
pub fn apply(content: &[u8], edit: Edit<'_>) -> Result<Applied, EditError> {
    let original = Original::new(content);
    if edit.old.is_empty() {
        if !original.text.is_empty() {
            return Err(EditError::EmptyOld);
        }
        return Ok(Applied { content: rewrite(content, edit.new)?, replacements: 1, loosely: false });
    }
    let (old, new) = match edit.old.strip_prefix(BOM) {
        Some(old) if original.has_bom() && !old.is_empty() => (old, edit.new.strip_prefix(BOM).unwrap_or(edit.new)),
        _ => (edit.old, edit.new),
    };
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old == new {
        return Err(EditError::NoChange);
    }

    let text = &*original.text;
    let mut splicer = Splicer::new(&original);
    let loosely = !text.contains(&old);
    let replacements = if loosely {
        loose::replace(text, Edit { old: &old, new: &new, ..edit }, &mut splicer)?
    } else {
        let starts = locate(text, &old, old.len(), edit.replace_all)?;
        starts
            .map(|start| splicer.replace(start..start + old.len(), &new))
            .try_fold(0, |n, done| done.map(|()| n + 1))?
    };
    Ok(Applied { content: splicer.finish()?, replacements, loosely })
}

/// The bytes that make `text` the whole of a file that now holds `content`. The file keeps its byte
/// order mark, and its line endings unless `text` spells out CRLF itself.
pub fn rewrite(content: &[u8], text: &str) -> Result<Vec<u8>, EditError> {
    let original = Original::new(content);
    let text = text.strip_prefix(BOM).filter(|_| original.has_bom()).unwrap_or(text);
    let mut splicer = Splicer::new(&original);
    if text.contains("\r\n") {
        splicer.replace_all_verbatim(text)?;
    } else {
        splicer.replace(0..original.text.len(), text)?;
    }
    splicer.finish()
}

/// Where `needle` starts in `haystack`, each place at least `stride` after the last. Unless `all`
/// are wanted there must be only one, and places that overlap count.
fn locate<'a>(
    haystack: &'a str,
    needle: &'a str,
    stride: usize,
    all: bool,
) -> Result<impl Iterator<Item = usize> + 'a, EditError> {
    let finder = memchr::memmem::Finder::new(needle);
    let starts = move |stride: usize| {
        let finder = finder.clone();
        std::iter::successors(finder.find(haystack.as_bytes()), move |last| {
            finder.find(&haystack.as_bytes()[last + stride..]).map(|found| last + stride + found)
        })
    };
    if all || starts(1).nth(1).is_none() {
        return Ok(starts(stride));
    }
    // Counting every overlap of a repetitive needle would take quadratic time.
    let (count, stride) = match starts(stride).count() {
        1 => (2, 1),
        count => (count, stride),
    };
    let line = |start: usize| memchr::memchr_iter(b'\n', &haystack.as_bytes()[..start]).count() + 1;
    let mut lines: Vec<_> = starts(stride).take(count.min(MAX_PLACES)).map(line).collect();
    lines.dedup();
    Err(EditError::Ambiguous { count, lines })
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EmptyOld => f.write_str(
                "An empty old_string creates a file, but this one has content. Give the text to replace, or use write.",
            ),
            Self::NotFound { closest: None } => {
                f.write_str("old_string is not in the file. View it again and copy the text, without line numbers.")
            }
            Self::NotFound { closest: Some(block) } => {
                write!(f, "old_string is not in the file. The closest text is:{block}")
            }
            Self::Ambiguous { count, lines } => {
                let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                let more = if *count > MAX_PLACES { ", …" } else { "" };
                write!(f, "old_string matches {count} places (line {lines}{more}). ")?;
                f.write_str("Include more of the text around it, or set replace_all.")
            }
            Self::NoChange => f.write_str("This would change nothing: the text is the same, line endings aside."),
            Self::Lossy => f.write_str(
                "The file is not UTF-8, and \u{fffd} in the new text would destroy the bytes that it stands for. \
                 Make smaller edits that leave those characters out.",
            ),
            Self::TooLarge => {
                write!(f, "Files over {} MiB cannot be edited or written. Use a shell command.", MAX_BYTES >> 20)
            }
        }
    }
}

impl std::error::Error for EditError {}
