//! Helpers that shorten text, make it safe to show, and suggest a name for a misspelt one.

use std::borrow::Cow;

/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const MIN_SIMILARITY: f64 = 0.6;

/// The longest start of `text` that fits in `max_bytes` and ends between characters.
pub fn head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The longest end of `text` that fits in `max_bytes` and starts between characters.
pub fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// Keeps about `max_bytes` of the two ends of `text`, around a note of how much is left out.
pub fn clip_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let start = head(text, max_bytes / 2);
    let end = tail(text, max_bytes / 2);
    let omitted = text.len() - start.len() - end.len();
    Cow::Owned(format!("{start}\n[… {omitted} bytes left out …]\n{end}"))
}

/// Folds `text` into one line of at most `max_chars` characters. A line that was cut ends in an ellipsis.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    // This joins the words with single spaces lazily, so that a long text is not read to its end.
    let mut chars = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.truncate(line.trim_end().len());
        line.push('…');
    }
    line
}

/// Replaces each character that a terminal would take as a command, or use to reorder a line, with a visible mark.
/// Newlines and tabs are kept, and carriage returns are removed. The pieces of a stream can be passed one by one.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_terminal_command) {
        return Cow::Borrowed(text);
    }
    text.chars().filter(|&c| c != '\r').map(visible_form).collect()
}

fn is_terminal_command(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && c != '\n' && c != '\t')
}

fn visible_form(c: char) -> char {
    if !is_terminal_command(c) {
        return c;
    }
    match c {
        // Unicode has a picture for each of these control characters, starting at U+2400.
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    }
}

/// Escapes `text` for a double-quoted attribute of a tag in a prompt.
pub fn attribute(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The candidate that `typed` most likely misspells.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = head(typed, 200).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Whether `typed` is `word`, or differs from it by one wrong, missing, added or swapped letter. Case does not matter.
pub fn is_almost(typed: &str, word: &str) -> bool {
    strsim::damerau_levenshtein(&head(typed, 200).to_lowercase(), &word.to_lowercase()) <= 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("한국어", 4), "한");
        assert_eq!(tail("한국어", 4), "어");
        assert_eq!(clip_middle("한국어 말", 8), "한\n[… 6 bytes left out …]\n 말");
    }

    #[test]
    fn one_line_folds_space_and_marks_a_cut() {
        assert_eq!(one_line("  fix\r\n the\tbug ", 20), "fix the bug");
        assert_eq!(one_line("fix the bug", 11), "fix the bug");
        assert_eq!(one_line("fix the bug", 9), "fix the…");
    }

    #[test]
    fn terminal_commands_become_visible() {
        assert_eq!(printable("a\x1b]0;x\x07\r\n\tb\u{9b}\u{202e}"), "a␛]0;x␇\n\tb��");
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("Veiw", ["view", "edit"]), Some("view"));
        assert_eq!(nearest("compile", ["view", "edit"]), None);
    }
}
