//! Text edits that change only the bytes asked for.
//!
//! A model sees a file without its byte order mark, with LF endings and with U+FFFD for bytes that
//! are not UTF-8. Edits are matched against that text and spliced into the file's own bytes.

mod closest;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod indent;
pub mod look_alike;
mod loose;
pub mod patch;
mod splice;
#[cfg(test)]
mod tests;
mod whole_lines;

use std::fmt;

use memchr::memmem::Finder;

pub use self::closest::Block;
use self::splice::{Original, Splicer};
pub use self::whole_lines::splice_lines;

/// The largest file that is edited, before or after the change.
pub const MAX_BYTES: usize = 32 << 20;
/// How many matches of an ambiguous edit are named in the error.
const MAX_PLACES: usize = 5;
const BOM: &str = "\u{feff}";

/// A request to replace the text `old` with `new`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edit<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub replace_all: bool,
}

/// The result of a successful edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Applied {
    pub content: Vec<u8>,
    pub replacements: usize,
    pub matched: Match,
}

/// How closely the old text matched the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Match {
    Exact,
    /// The text matched except for characters that look alike, and the file has kept its own.
    LookAlike,
    /// The text matched only with whitespace ignored, so the new text was re-indented.
    Loose,
}

/// Why an edit failed. It displays as advice to the model that asked for the edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EditError {
    /// The old text is empty, but the file is not.
    EmptyOld,
    NotFound {
        closest: Option<Block>,
    },
    /// The old text matches in several places. `lines` has those of the first few, counted from 1.
    Ambiguous {
        count: usize,
        lines: Vec<usize>,
    },
    NoChange,
    /// The new text would put U+FFFD where the file has bytes of another encoding.
    Lossy,
    /// The new text is not ASCII, and the file is not UTF-8.
    MixedEncodings,
    TooLarge,
}

/// Replaces `edit.old` in `content`. An empty `old` fills an empty file.
pub fn apply(content: &[u8], edit: Edit<'_>) -> Result<Applied, EditError> {
    let original = Original::new(content);
    if edit.old.is_empty() {
        if !original.text.is_empty() {
            return Err(EditError::EmptyOld);
        }
        return Ok(Applied { content: rewrite(content, edit.new)?, replacements: 1, matched: Match::Exact });
    }
    let mut old = edit.old;
    let mut new = edit.new;
    // The text that edits are matched against has no byte order mark, so one that the model sends is dropped.
    if original.has_bom()
        && let Some(rest) = old.strip_prefix(BOM)
        && !rest.is_empty()
    {
        old = rest;
        new = new.strip_prefix(BOM).unwrap_or(new);
    }
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old == new {
        return Err(EditError::NoChange);
    }

    let text = &*original.text;
    let mut splicer = Splicer::new(&original);
    let edit = Edit { old: &old, new: &new, ..edit };
    let (matched, replacements) = if text.contains(&old) {
        (Match::Exact, replace_exact(text, edit, &mut splicer)?)
    } else {
        match look_alike::replace(text, edit, &mut splicer)? {
            0 => (Match::Loose, loose::replace(text, edit, &mut splicer)?),
            count => (Match::LookAlike, count),
        }
    };
    Ok(Applied { content: splicer.finish()?, replacements, matched })
}

/// Fails if `text` cannot be written into a file that holds `content` without changing or mixing its encoding.
pub fn check_encoding(content: &[u8], text: &str) -> Result<(), EditError> {
    if text.is_ascii() || str::from_utf8(content).is_ok() { Ok(()) } else { Err(EditError::MixedEncodings) }
}

/// Makes the edit wherever its old text occurs exactly, and returns the number of replacements.
fn replace_exact(text: &str, edit: Edit<'_>, splicer: &mut Splicer<'_>) -> Result<usize, EditError> {
    let mut count = 0;
    for start in locate(text, edit.old, edit.old.len(), edit.replace_all)? {
        splicer.replace(start..start + edit.old.len(), edit.new)?;
        count += 1;
    }
    Ok(count)
}

/// Returns the bytes that replace the whole of `content` with `text`. The file keeps its byte order mark, and its line
/// endings unless `text` has CRLF itself.
pub fn rewrite(content: &[u8], text: &str) -> Result<Vec<u8>, EditError> {
    let original = Original::new(content);
    let text = if original.has_bom() { text.strip_prefix(BOM).unwrap_or(text) } else { text };
    let mut splicer = Splicer::new(&original);
    if text.contains("\r\n") {
        splicer.replace_all_verbatim(text)?;
    } else {
        splicer.replace(0..original.text.len(), text)?;
    }
    splicer.finish()
}

/// Returns the offsets of `needle` in `haystack`, each at least `stride` after the last. Without `replace_all`, a
/// second match is an error, even one that overlaps the first.
fn locate<'a>(
    haystack: &'a str,
    needle: &'a str,
    stride: usize,
    replace_all: bool,
) -> Result<impl Iterator<Item = usize> + 'a, EditError> {
    let finder = Finder::new(needle);
    let starts = |stride: usize| match_starts(finder.clone(), haystack.as_bytes(), stride);
    if replace_all || starts(1).nth(1).is_none() {
        return Ok(starts(stride));
    }
    // Counting every overlap of a repetitive needle would take quadratic time. If the matches only overlap, the
    // first two are reported.
    let (count, stride) = match starts(stride).count() {
        1 => (2, 1),
        count => (count, stride),
    };
    let line_number = |start: usize| memchr::memchr_iter(b'\n', &haystack.as_bytes()[..start]).count() + 1;
    let mut lines: Vec<_> = starts(stride).take(count.min(MAX_PLACES)).map(line_number).collect();
    lines.dedup();
    Err(EditError::Ambiguous { count, lines })
}

/// Yields the offset of each match, searching on from `stride` bytes after the start of the last.
fn match_starts<'a>(finder: Finder<'a>, haystack: &'a [u8], stride: usize) -> impl Iterator<Item = usize> + 'a {
    std::iter::successors(finder.find(haystack), move |last| {
        let from = last + stride;
        finder.find(&haystack[from..]).map(|found| from + found)
    })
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
            Self::MixedEncodings => f.write_str(
                "The file is not UTF-8, so new text that is not ASCII would leave it in two encodings. Keep the new \
                 text to ASCII, or convert the file with iconv, edit it and convert it back.",
            ),
            Self::TooLarge => {
                write!(f, "Files over {} MiB cannot be edited or written. Use a shell command.", MAX_BYTES >> 20)
            }
        }
    }
}

impl std::error::Error for EditError {}
