//! Finds the words that differ between the old and the new version of a line.

use std::ops::Range;

use similar::{DiffTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use crate::widgets::text::display_width;

/// Longer lines are not compared, because that would take too long.
const MAX_LINE_BYTES: usize = 400;
/// Two lines that are less similar than this count as replaced rather than edited, and get no changed words.
const MIN_SIMILARITY: f32 = 0.5;

/// The columns in which two versions of a line differ.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ChangedWords {
    /// The columns of the old line that the new line lacks.
    pub removed: Vec<Range<usize>>,
    /// The columns of the new line that the old line lacks.
    pub added: Vec<Range<usize>>,
}

impl ChangedWords {
    pub(super) fn between(old: &str, new: &str) -> Self {
        let mut changed = Self::default();
        if old.len().max(new.len()) > MAX_LINE_BYTES {
            return changed;
        }
        let old_words = split_words(old);
        let new_words = split_words(new);
        let diff = TextDiff::configure().diff_slices(&old_words, &new_words);
        if diff.ratio() < MIN_SIMILARITY {
            return changed;
        }
        for operation in diff.ops().iter().filter(|operation| operation.tag() != DiffTag::Equal) {
            if !operation.old_range().is_empty() {
                changed.removed.push(columns_of(&old_words, operation.old_range()));
            }
            if !operation.new_range().is_empty() {
                changed.added.push(columns_of(&new_words, operation.new_range()));
            }
        }
        changed
    }
}

/// Unicode treats `a.b` and `a:b` as one word, but in code each of them is two.
fn split_words(line: &str) -> Vec<&str> {
    line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':'])).collect()
}

/// Converts a range of indices into `words` to the columns that those words take in their line.
fn columns_of(words: &[&str], range: Range<usize>) -> Range<usize> {
    let width_before = |index: usize| words[..index].iter().map(|word| display_width(word)).sum();
    width_before(range.start)..width_before(range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_are_found_in_lines_that_are_alike() {
        let edited = ChangedWords::between("한 = item.price;", "한 = item.cost * 2;");
        assert_eq!(edited.removed, [Range { start: 10, end: 15 }]);
        assert_eq!(edited.added, [Range { start: 10, end: 18 }]);
        assert_eq!(ChangedWords::between("one thing", "quite_another()"), ChangedWords::default());
    }
}
