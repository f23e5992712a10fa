//! Carries changes from the text that a model sees to the bytes of the file, so that untouched bytes stay as they are.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::{BOM, EditError, MAX_BYTES};

/// A file before an edit, both as bytes and as text.
pub(super) struct Original<'a> {
    bytes: &'a [u8],
    /// The file as a model sees it.
    pub(super) text: Cow<'a, str>,
    is_utf8: bool,
}

impl<'a> Original<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        let text = String::from_utf8_lossy(bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes));
        let is_utf8 = matches!(text, Cow::Borrowed(_));
        let text = if text.contains("\r\n") { Cow::Owned(text.replace("\r\n", "\n")) } else { text };
        Self { bytes, text, is_utf8 }
    }

    pub(super) fn has_bom(&self) -> bool {
        self.bytes.starts_with(BOM.as_bytes())
    }
}

/// Builds the new content in one pass, so replacements must come in order.
pub(super) struct Splicer<'a> {
    original: &'a Original<'a>,
    out: Vec<u8>,
    /// The current position in the original's text. Everything before it has been handled.
    in_text: usize,
    /// The same position in the original's bytes.
    in_bytes: usize,
    /// The offset at which the current line ends, and its line ending. It is cached because one long line may hold many
    /// matches.
    line: Option<(usize, &'static str)>,
}

impl<'a> Splicer<'a> {
    pub(super) fn new(original: &'a Original<'a>) -> Self {
        let in_bytes = if original.has_bom() { BOM.len() } else { 0 };
        let mut out = Vec::with_capacity(original.bytes.len());
        out.extend_from_slice(&original.bytes[..in_bytes]);
        Self { original, out, in_text: 0, in_bytes, line: None }
    }

    /// Replaces a range of the text with `new`, which has LF endings. Whatever the old and new text share keeps its
    /// bytes.
    pub(super) fn replace(&mut self, range: Range<usize>, new: &str) -> Result<(), EditError> {
        let old = &self.original.text[range.clone()];
        let (before, after) = shared_ends(old, new);
        let old = &old[before..old.len() - after];
        let new = &new[before..new.len() - after];

        let untouched = self.advance(range.start + before);
        self.out.extend_from_slice(untouched);
        let mut ending = self.local_ending();
        let old_bytes = self.advance(range.end - after);
        let old_lines = || old_bytes.split_inclusive(|&byte| byte == b'\n');

        let new_lines: Vec<_> = new.split_inclusive('\n').collect();
        let kept = pair_up(&new_lines, old.split_inclusive('\n').zip(old_lines()));
        let mut old_endings = old_lines().filter_map(ending_of);
        for (line, kept) in new_lines.into_iter().zip(kept) {
            ending = old_endings.next().unwrap_or(ending);
            match (kept, line.strip_suffix('\n')) {
                (Some(bytes), _) => self.out.extend_from_slice(bytes),
                (None, Some(line)) => {
                    self.push(line)?;
                    self.push(ending)?;
                }
                (None, None) => self.push(line)?,
            }
        }
        Ok(())
    }

    /// Replaces the whole text, without adapting the line endings of `text`.
    pub(super) fn replace_all_verbatim(&mut self, text: &str) -> Result<(), EditError> {
        self.advance(self.original.text.len());
        self.push(text)
    }

    /// Returns the new content, or an error if it is too large or the same as before.
    pub(super) fn finish(mut self) -> Result<Vec<u8>, EditError> {
        self.out.extend_from_slice(&self.original.bytes[self.in_bytes..]);
        if self.out.len() > MAX_BYTES {
            return Err(EditError::TooLarge);
        }
        if self.out == self.original.bytes {
            return Err(EditError::NoChange);
        }
        Ok(self.out)
    }

    fn push(&mut self, text: &str) -> Result<(), EditError> {
        if !self.original.is_utf8 && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(EditError::Lossy);
        }
        if !self.original.is_utf8 && !text.is_ascii() {
            return Err(EditError::MixedEncodings);
        }
        if self.out.len() + text.len() > MAX_BYTES {
            return Err(EditError::TooLarge);
        }
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// Moves to a position in the text, and returns the bytes that it passed over.
    fn advance(&mut self, to: usize) -> &'a [u8] {
        let bytes = self.original.bytes;
        let from = self.in_bytes;
        // Text that is borrowed needed no conversion, so its offsets advance in step with those of the bytes.
        let is_unconverted = matches!(self.original.text, Cow::Borrowed(_));
        if is_unconverted && self.in_text < to {
            self.in_bytes += to - self.in_text;
            self.in_text = to;
        }
        while self.in_text < to {
            let (in_bytes, in_text) = first_char_widths(&bytes[self.in_bytes..]);
            self.in_bytes += in_bytes;
            self.in_text += in_text;
        }
        &bytes[from..self.in_bytes]
    }

    /// Returns the ending of the current line or, if it has none, of the line before.
    fn local_ending(&mut self) -> &'static str {
        if let Some((end, ending)) = self.line
            && self.in_bytes <= end
        {
            return ending;
        }
        let bytes = self.original.bytes;
        let next = memchr::memchr(b'\n', &bytes[self.in_bytes..]).map(|found| self.in_bytes + found);
        let newline = next.or_else(|| memchr::memrchr(b'\n', bytes));
        let ending = newline.and_then(|at| ending_of(&bytes[..=at])).unwrap_or("\n");
        self.line = Some((next.unwrap_or(bytes.len()), ending));
        ending
    }
}

/// Returns how many bytes the first character takes in the file, and how many in the text.
fn first_char_widths(bytes: &[u8]) -> (usize, usize) {
    match bytes {
        [b'\r', b'\n', ..] => (2, 1),
        [first, ..] if first.is_ascii() => (1, 1),
        _ => {
            let Some(chunk) = bytes[..bytes.len().min(4)].utf8_chunks().next() else { return (0, 1) };
            match chunk.valid().chars().next() {
                Some(first) => (first.len_utf8(), first.len_utf8()),
                None => (chunk.invalid().len(), char::REPLACEMENT_CHARACTER.len_utf8()),
            }
        }
    }
}

fn ending_of(line: &[u8]) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|ending| line.ends_with(ending.as_bytes()))
}

/// Returns how many bytes two texts share at their start and, in what is left, at their end.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let start = shared_length(old.chars(), new.chars());
    let end = shared_length(old[start..].chars().rev(), new[start..].chars().rev());
    (start, end)
}

/// Returns the length in bytes of the characters that both sequences begin with.
fn shared_length(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).map(|(shared, _)| shared.len_utf8()).sum()
}

/// Returns, for each new line, the value that comes with an equal old line. Repeated lines pair up in order.
pub(super) fn pair_up<'a, T: Clone>(new: &[&'a str], old: impl Iterator<Item = (&'a str, T)>) -> Vec<Option<T>> {
    let mut wanted: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, line) in new.iter().enumerate() {
        wanted.entry(line).or_default().push_back(index);
    }
    let mut paired = vec![None; new.len()];
    for (line, value) in old {
        if let Some(index) = wanted.get_mut(line).and_then(VecDeque::pop_front) {
            paired[index] = Some(value);
        }
    }
    paired
}
