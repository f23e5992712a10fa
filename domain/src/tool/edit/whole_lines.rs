//! Replaces whole lines of a file by their numbers.

use std::ops::Range;

/// Returns `content` with `added` in place of `lines`, which count from 0. The new lines get the file's own line
/// endings.
pub fn splice_lines(content: &str, lines: Range<usize>, added: &str) -> String {
    let body = content.trim_start_matches('\u{feff}');
    let bom_length = content.len() - body.len();
    let start_of = |line| bom_length + body.split_inclusive('\n').take(line).map(str::len).sum::<usize>();
    let ending = if content.contains("\r\n") { "\r\n" } else { "\n" };

    let mut spliced = content[..start_of(lines.start)].to_owned();
    if lines.start > 0 && !spliced.ends_with('\n') {
        spliced += ending;
    }
    for line in added.lines() {
        spliced += line;
        spliced += ending;
    }
    spliced + &content[start_of(lines.end.max(lines.start))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_the_file_keeps_its_bytes() {
        assert_eq!(splice_lines("\u{feff}a\r\nb\r\nc", 0..2, "x\ny"), "\u{feff}x\r\ny\r\nc");
        assert_eq!(splice_lines("a\nb", 2..2, "c\n"), "a\nb\nc\n");
        assert_eq!(splice_lines("a\nb\n", 1..9, ""), "a\n");
    }
}
