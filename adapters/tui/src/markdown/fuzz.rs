//! The fuzzer's way in.

use super::Markdown;

/// However the text arrives, it ends as the same rows, and none holds a control character. The first byte is the width.
pub fn markdown(data: &[u8]) {
    let Some((&width, text)) = data.split_first() else { return };
    let text = String::from_utf8_lossy(text);
    let rows = |step: usize| {
        let mut markdown = Markdown::default();
        for end in (0..text.len()).step_by(step).chain([text.len()]) {
            markdown.update(&text[..text.floor_char_boundary(end)], usize::from(width % 100) + 1);
        }
        markdown.lines().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    let whole = rows(usize::MAX);
    assert_eq!(whole.iter().find(|row| row.contains(char::is_control)), None);
    assert_eq!(rows(text.len() / 8 + 1), whole);
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("markdown", markdown);
}
