//! Matches text that differs only in characters that look alike, which a model often can neither tell apart nor type.
//! These are the kinds of space, dash and quote, and accented letters in their composed and decomposed forms.

use std::ops::Range;

use similar::{Algorithm, DiffOp};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

use super::splice::Splicer;
use super::{Edit, EditError, locate};

/// The most old and new text for which this match is tried, because comparing the two can take quadratic time.
const MAX_EDIT_BYTES: usize = 20_000;

/// Returns `text` in a form that is the same for all texts that look like it.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        push_folded(&mut folded, character);
    }
    folded
}

/// Whether a reader would take the character for an ASCII one, or for a part of the letter before it.
pub fn is_hard_to_tell(character: char) -> bool {
    ascii_twin(character).is_some() || is_combining_mark(character)
}

fn push_folded(folded: &mut String, character: char) {
    decompose_canonical(ascii_twin(character).unwrap_or(character), |part| folded.push(part));
}

fn ascii_twin(character: char) -> Option<char> {
    match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{2018}'..='\u{201b}' => Some('\''),
        '\u{201c}'..='\u{201f}' => Some('"'),
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => Some(' '),
        _ => None,
    }
}

/// Makes the edit wherever the text looks like its old text, and returns the number of replacements, which may be 0.
pub(super) fn replace(text: &str, edit: Edit<'_>, splicer: &mut Splicer<'_>) -> Result<usize, EditError> {
    if (text.is_ascii() && edit.old.is_ascii()) || edit.old.len() + edit.new.len() > MAX_EDIT_BYTES {
        return Ok(0);
    }
    let ranges = find(text, edit)?;
    if ranges.is_empty() {
        return Ok(0);
    }
    let old_tokens = tokens(edit.old);
    let new_tokens = tokens(edit.new);
    let changes = similar::capture_diff_slices(Algorithm::Myers, &old_tokens, &new_tokens);
    let mut count = 0;
    for range in ranges {
        let file_tokens = tokens(&text[range.clone()]);
        if file_tokens.len() != old_tokens.len() {
            continue;
        }
        let mut new = String::new();
        for change in &changes {
            match change {
                DiffOp::Equal { .. } => new += &file_tokens[change.old_range()].concat(),
                _ => new += &new_tokens[change.new_range()].concat(),
            }
        }
        splicer.replace(range, &new)?;
        count += 1;
    }
    Ok(count)
}

/// Returns the ranges of `text` that look like the old text. None of them parts a letter from its accent.
fn find(text: &str, edit: Edit<'_>) -> Result<Vec<Range<usize>>, EditError> {
    let haystack = fold(text);
    let needle = fold(edit.old);
    let mut cursor = Cursor { text, offset: 0, folded: String::new() };
    let mut ranges = Vec::new();
    for found in locate(&haystack, &needle, needle.len(), edit.replace_all)? {
        let Some(start) = cursor.advance_to(found) else { continue };
        let Some(end) = cursor.advance_to(found + needle.len()) else { continue };
        if !text[end..].starts_with(is_combining_mark) {
            ranges.push(start..end);
        }
    }
    Ok(ranges)
}

/// Translates offsets in a folded text, in rising order, into offsets in the text itself.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    /// The folded form of the text before `offset`.
    folded: String,
}

impl Cursor<'_> {
    /// Returns `None` if the offset lies inside the folded form of one character.
    fn advance_to(&mut self, folded_offset: usize) -> Option<usize> {
        while self.folded.len() < folded_offset {
            let character = self.text[self.offset..].chars().next()?;
            push_folded(&mut self.folded, character);
            self.offset += character.len_utf8();
        }
        if self.folded.len() == folded_offset { Some(self.offset) } else { None }
    }
}

/// Splits a text into words and single other characters, each with its accents.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let continues = |next: char| is_combining_mark(next) || (first.is_alphanumeric() && next.is_alphanumeric());
        let after = rest[first.len_utf8()..].trim_start_matches(continues);
        tokens.push(&rest[..rest.len() - after.len()]);
        rest = after;
    }
    tokens
}
