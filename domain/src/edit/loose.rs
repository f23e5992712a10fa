//! The fallback for text whose whitespace a model got wrong: whole lines, compared word by word.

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

/// Each line's words, one space apart, with a newline before the first line and after every one.
pub(super) fn collapse(text: &str) -> String {
    let mut collapsed = String::from("\n");
    for line in text.lines() {
        collapsed.extend(line.split_whitespace().flat_map(|word| [" ", word]).skip(1));
        collapsed.push('\n');
    }
    collapsed
}
