//! Changing whole lines, by their numbers.

use std::ops::Range;

/// `content` with `added` in place of `lines`, in the file's own line endings.
pub fn splice_lines(content: &str, lines: Range<usize>, added: &str) -> String {
    let body = content.trim_start_matches('\u{feff}');
    let start_of =
        |line| content.len() - body.len() + body.split_inclusive('\n').take(line).map(str::len).sum::<usize>();
    let (before, after) = (&content[..start_of(lines.start)], &content[start_of(lines.end.max(lines.start))..]);
    let ending = if content.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if lines.start > 0 && !before.ends_with('\n') { ending } else { "" };
    [before, gap].into_iter().chain(added.lines().flat_map(|line| [line, ending])).chain([after]).collect()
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
