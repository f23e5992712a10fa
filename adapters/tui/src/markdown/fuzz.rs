//! The entry point for fuzzing the Markdown layout.

use super::Markdown;

/// Checks that a text ends up as the same rows whether it arrives whole or in steps, and that no row holds a control
/// character. The first byte of `data` chooses the width, and the rest is the text.
pub fn markdown(data: &[u8]) {
    let Some((&width, text)) = data.split_first() else { return };
    let width = usize::from(width % 100) + 1;
    let text = String::from_utf8_lossy(text);
    let whole = streamed_rows(&text, usize::MAX, width);
    assert_eq!(whole.iter().find(|row| row.contains(char::is_control)), None);
    assert_eq!(streamed_rows(&text, text.len() / 8 + 1, width), whole);
}

/// Returns the rows after `text` has arrived in steps of `step` bytes.
fn streamed_rows(text: &str, step: usize, width: usize) -> Vec<String> {
    let mut markdown = Markdown::default();
    for end in (0..text.len()).step_by(step).chain([text.len()]) {
        markdown.update(&text[..text.floor_char_boundary(end)], width);
    }
    markdown.rows().iter().map(ToString::to_string).collect()
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("markdown", markdown);
}
