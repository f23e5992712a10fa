//! The fallback for an edit whose whitespace the model got wrong. It matches whole lines, comparing them word by word.

use std::collections::HashSet;

use super::indent::Reindenter;
use super::splice::Splicer;
use super::{Edit, EditError, closest, locate};

/// Makes the edit wherever its lines match, and returns the number of replacements.
pub(super) fn replace(text: &str, edit: Edit<'_>, splicer: &mut Splicer<'_>) -> Result<usize, EditError> {
    if edit.old.trim().is_empty() {
        return Err(EditError::NotFound { closest: None });
    }
    let haystack = collapse(text);
    let needle = collapse(edit.old);
    let not_found = || EditError::NotFound { closest: closest::find(text, &haystack[1..], &needle[1..]) };
    // Neighbouring matches share the newline between them.
    let mut starts = locate(&haystack, &needle, needle.len() - 1, edit.replace_all)?.peekable();
    if starts.peek().is_none() {
        return Err(not_found());
    }

    let reindenter = Reindenter::new(text, edit.old, edit.new);
    let height = edit.old.lines().count();
    // `start` is the offset in `text` of the line that begins at `in_haystack` in the collapsed text.
    let mut in_haystack = 0;
    let mut start = 0;
    let mut count = 0;
    for found in starts {
        start += length_of_lines(&text[start..], haystack[in_haystack..found].matches('\n').count());
        in_haystack = found;
        let mut block = &text[start..start + length_of_lines(&text[start..], height)];
        if !edit.old.ends_with('\n') {
            block = block.strip_suffix('\n').unwrap_or(block);
        }
        if changes_spacing(block, edit) || nests_differently(block, edit.old) {
            return Err(not_found());
        }
        let mut new = reindenter.fit(block)?;
        // The file's last line stays without a newline.
        if edit.old.ends_with('\n') && !block.ends_with('\n') && new.ends_with('\n') {
            new.pop();
        }
        splicer.replace(start..start + block.len(), &new)?;
        count += 1;
    }
    Ok(count)
}

/// Returns the length in bytes of the first `count` lines of `text`.
fn length_of_lines(text: &str, count: usize) -> usize {
    text.split_inclusive('\n').take(count).map(str::len).sum()
}

/// Whether the new text keeps two words with a gap between them that the model got wrong. The edit would then change
/// that gap, which may be a tab inside a string.
fn changes_spacing(block: &str, edit: Edit<'_>) -> bool {
    let kept: HashSet<_> = edit.new.lines().flat_map(word_pairs).collect();
    let real = block.lines().flat_map(word_pairs);
    edit.old.lines().flat_map(word_pairs).zip(real).any(|(given, real)| given != real && kept.contains(given))
}

/// Returns each two neighbouring words of a line, with the gap between them.
fn word_pairs(line: &str) -> Vec<&str> {
    let mut pairs = Vec::new();
    let mut previous_start = None;
    let mut end = 0;
    for word in line.split_whitespace() {
        let start = line.len() - line[end..].trim_start().len();
        end = start + word.len();
        if let Some(previous) = previous_start {
            pairs.push(&line[previous..end]);
        }
        previous_start = Some(start);
    }
    pairs
}

/// Whether the model has two neighbouring lines at one depth that the file has at two, or the reverse. In Python or
/// YAML, the edit would then move a line to another block.
fn nests_differently(block: &str, old: &str) -> bool {
    let lines = old.lines().zip(block.lines()).filter(|(given, _)| !given.trim().is_empty());
    let mut indents: Vec<_> = lines.map(|(given, real)| (indent(given), indent(real))).collect();
    // A model often starts its text at the first word, and leaves out that line's indentation.
    if indents.first().is_some_and(|(given, real)| given.is_empty() && !real.is_empty()) {
        indents.remove(0);
    }
    let mut neighbours = indents.iter().zip(indents.iter().skip(1));
    neighbours.any(|((given, real), (next_given, next_real))| (given == next_given) != (real == next_real))
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Puts each line's words one space apart. A newline goes before the first line and after every line, so that a search
/// matches only whole lines.
pub(super) fn collapse(text: &str) -> String {
    let mut collapsed = String::from("\n");
    for line in text.lines() {
        for (index, word) in line.split_whitespace().enumerate() {
            if index > 0 {
                collapsed.push(' ');
            }
            collapsed.push_str(word);
        }
        collapsed.push('\n');
    }
    collapsed
}
