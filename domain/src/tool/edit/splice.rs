//! Carries changes from the text that a model sees to the bytes of the file.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::{BOM, EditError, MAX_BYTES};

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
    /// One position, in the text and in the bytes. All that lies before it is dealt with.
    in_text: usize,
    in_bytes: usize,
    /// The end of the line last asked about, and its ending. One long line may hold many matches.
    line: Option<(usize, &'static str)>,
}

impl<'a> Splicer<'a> {
    pub(super) fn new(original: &'a Original<'a>) -> Self {
        let in_bytes = if original.has_bom() { BOM.len() } else { 0 };
        let mut out = Vec::with_capacity(original.bytes.len());
        out.extend_from_slice(&original.bytes[..in_bytes]);
        Self { original, out, in_text: 0, in_bytes, line: None }
    }

    /// Puts LF text in the place of a range of the text. What the two share keeps its bytes.
    pub(super) fn replace(&mut self, range: Range<usize>, new: &str) -> Result<(), EditError> {
        let old = &self.original.text[range.clone()];
        let (before, after) = shared_ends(old, new);
        let (old, new) = (&old[before..old.len() - after], &new[before..new.len() - after]);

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
                (None, Some(line)) => self.push(line).and_then(|()| self.push(ending))?,
                (None, None) => self.push(line)?,
            }
        }
        Ok(())
    }

    pub(super) fn replace_all_verbatim(&mut self, text: &str) -> Result<(), EditError> {
        self.advance(self.original.text.len());
        self.push(text)
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>, EditError> {
        self.out.extend_from_slice(&self.original.bytes[self.in_bytes..]);
        match self.out {
            out if out.len() > MAX_BYTES => Err(EditError::TooLarge),
            out if out == self.original.bytes => Err(EditError::NoChange),
            out => Ok(out),
        }
    }

    fn push(&mut self, text: &str) -> Result<(), EditError> {
        if !self.original.is_utf8 && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(EditError::Lossy);
        }
        if self.out.len() + text.len() > MAX_BYTES {
            return Err(EditError::TooLarge);
        }
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// Moves to a position in the text, and gives the bytes passed over.
    fn advance(&mut self, to: usize) -> &'a [u8] {
        let (bytes, from) = (self.original.bytes, self.in_bytes);
        let is_same = matches!(self.original.text, Cow::Borrowed(_));
        while self.in_text < to {
            let (in_bytes, in_text) = if is_same {
                (to - self.in_text, to - self.in_text)
            } else {
                first_char_widths(&bytes[self.in_bytes..])
            };
            self.in_bytes += in_bytes;
            self.in_text += in_text;
        }
        &bytes[from..self.in_bytes]
    }

    /// The ending of the present line or, if it has none, of the one before.
    fn local_ending(&mut self) -> &'static str {
        if let Some((_, ending)) = self.line.filter(|(end, _)| self.in_bytes <= *end) {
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

/// How long the first character of `bytes` is there, and in the text.
fn first_char_widths(bytes: &[u8]) -> (usize, usize) {
    match bytes {
        [b'\r', b'\n', ..] => (2, 1),
        [first, ..] if first.is_ascii() => (1, 1),
        _ => bytes[..bytes.len().min(4)].utf8_chunks().next().map_or((0, 1), |chunk| {
            match chunk.valid().chars().next() {
                Some(first) => (first.len_utf8(), first.len_utf8()),
                None => (chunk.invalid().len(), char::REPLACEMENT_CHARACTER.len_utf8()),
            }
        }),
    }
}

fn ending_of(line: &[u8]) -> Option<&'static str> {
    ["\r\n", "\n"].into_iter().find(|ending| line.ends_with(ending.as_bytes()))
}

/// How many bytes two texts share at their start and, in what is left, at their end.
fn shared_ends(a: &str, b: &str) -> (usize, usize) {
    let shared = |(x, y): (char, char)| (x == y).then_some(x.len_utf8());
    let before: usize = a.chars().zip(b.chars()).map_while(shared).sum();
    (before, a[before..].chars().rev().zip(b[before..].chars().rev()).map_while(shared).sum())
}

/// For each new line, the value of an equal old line. Repeated lines pair up in order.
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
