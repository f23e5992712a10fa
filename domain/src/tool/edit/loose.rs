//! The fallback for text whose whitespace a model got wrong: whole lines, compared word by word.

use std::collections::HashSet;

use super::indent::Reindenter;
use super::splice::Splicer;
use super::{Edit, EditError, closest, locate};

/// Makes the edit wherever its lines match, and says in how many places.
pub(super) fn replace(text: &str, edit: Edit<'_>, splicer: &mut Splicer<'_>) -> Result<usize, EditError> {
    if edit.old.trim().is_empty() {
        return Err(EditError::NotFound { closest: None });
    }
    let (haystack, needle) = (collapse(text), collapse(edit.old));
    // Neighbouring matches share the newline between them.
    let mut starts = locate(&haystack, &needle, needle.len() - 1, edit.replace_all)?.peekable();
    if starts.peek().is_none() {
        return Err(EditError::NotFound { closest: closest::find(text, &haystack[1..], &needle[1..]) });
    }

    let reindenter = Reindenter::new(text, edit.old, edit.new);
    let height = edit.old.lines().count();
    let length =
        |from: usize, lines: usize| text[from..].split_inclusive('\n').take(lines).map(str::len).sum::<usize>();
    let (mut in_haystack, mut start, mut count) = (0, 0, 0);
    for found in starts {
        start += length(start, haystack[in_haystack..found].matches('\n').count());
        in_haystack = found;
        let mut block = &text[start..start + length(start, height)];
        if !edit.old.ends_with('\n') {
            block = block.strip_suffix('\n').unwrap_or(block);
        }
        if changes_spacing(block, edit) || nests_differently(block, edit.old) {
            return Err(EditError::NotFound { closest: closest::find(text, &haystack[1..], &needle[1..]) });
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

/// Whether the new text keeps two words with a gap between them that the model got wrong. The edit would then change
/// that gap, which may be a tab inside a string.
fn changes_spacing(block: &str, edit: Edit<'_>) -> bool {
    let kept: HashSet<_> = edit.new.lines().flat_map(word_pairs).collect();
    let real = block.lines().flat_map(word_pairs);
    edit.old.lines().flat_map(word_pairs).zip(real).any(|(given, real)| given != real && kept.contains(given))
}

/// Each two neighbouring words of a line, with the gap between them.
fn word_pairs(line: &str) -> Vec<&str> {
    let mut pairs = Vec::new();
    let mut previous_start = None;
    let mut end = 0;
    for word in line.split_whitespace() {
        let start = line.len() - line[end..].trim_start().len();
        end = start + word.len();
        pairs.extend(previous_start.replace(start).map(|from| &line[from..end]));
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
    indents.windows(2).any(|pair| (pair[0].0 == pair[1].0) != (pair[0].1 == pair[1].1))
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Each line's words, one space apart, with a newline before the first line and after every one.
pub(super) fn collapse(text: &str) -> String {
    let mut collapsed = String::from("\n");
    for line in text.lines() {
        collapsed.extend(line.split_whitespace().flat_map(|word| [" ", word]).skip(1));
        collapsed.push('\n');
    }
    collapsed
}
