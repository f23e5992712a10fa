//! Converts between the protocol's positions, which count UTF-16 units, and ours, which count characters or bytes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crush_domain::tool::code::{Location, is_in_a_name};
use tower_lsp::lsp_types::{Position, Range, TextEdit};

const MAX_FILE_BYTES: u64 = 8 << 20;
const BOM: &str = "\u{feff}";
const COMMENT_STARTS: [&str; 4] = ["//", "#", "/*", "--"];

/// A file's text, with an index of its lines.
pub(crate) struct SourceText {
    /// All of the text, including any byte order mark.
    whole: String,
    /// The offset at which each line starts. The first line starts after the byte order mark.
    line_starts: Vec<usize>,
    /// Whether the file is valid UTF-8. If it is not, the text has lost bytes and must not be written back.
    pub is_valid_utf8: bool,
}

impl SourceText {
    /// Returns `None` for anything but a readable file within the size limit.
    pub(crate) fn read(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        Some(match String::from_utf8(bytes) {
            Ok(text) => Self::new(text),
            Err(error) => Self { is_valid_utf8: false, ..Self::new(String::from_utf8_lossy(error.as_bytes()).into()) },
        })
    }

    fn new(whole: String) -> Self {
        let mut line_starts = vec![if whole.starts_with(BOM) { BOM.len() } else { 0 }];
        // In the protocol, LF, CRLF and a lone CR each end one line.
        for (offset, _) in whole.match_indices(['\r', '\n']) {
            if !whole[offset..].starts_with("\r\n") {
                line_starts.push(offset + 1);
            }
        }
        Self { whole, line_starts, is_valid_utf8: true }
    }

    /// Returns the text as servers see it, which is without its byte order mark.
    pub(crate) fn content(&self) -> &str {
        &self.whole[self.line_starts[0]..]
    }

    pub(crate) fn into_whole(self) -> String {
        self.whole
    }

    /// Returns a line without its ending. A line past the end of the file is empty.
    fn line(&self, number: usize) -> &str {
        let Some(&start) = self.line_starts.get(number) else { return "" };
        self.whole[start..].split(['\r', '\n']).next().unwrap_or_default()
    }

    pub(crate) fn position(&self, location: &Location) -> Position {
        let units: usize = self.line(location.line).chars().take(location.column).map(char::len_utf16).sum();
        let to_u32 = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        Position::new(to_u32(location.line), to_u32(units))
    }

    /// Splits a line at a position. A position past the end of its line counts as that end.
    fn split_line(&self, position: Position) -> (&str, &str) {
        let line = self.line(position.line as usize);
        let mut units = 0;
        for (offset, character) in line.char_indices() {
            units += character.len_utf16();
            if units > position.character as usize {
                return line.split_at(offset);
            }
        }
        (line, "")
    }

    /// Returns the byte offset of a position in `whole`. A position past the last line counts as the end of the file.
    fn offset(&self, position: Position) -> usize {
        let Some(line_start) = self.line_starts.get(position.line as usize) else { return self.whole.len() };
        let (before, _) = self.split_line(position);
        line_start + before.len()
    }

    /// Returns the identifier that starts at `location`.
    pub(crate) fn word_at(&self, location: &Location) -> String {
        let rest_of_line = self.line(location.line).chars().skip(location.column);
        rest_of_line.take_while(|&character| is_in_a_name(character)).collect()
    }

    pub(crate) fn slice(&self, range: Range) -> &str {
        self.whole.get(self.offset(range.start)..self.offset(range.end)).unwrap_or_default()
    }

    /// Whether the range has its lines to itself, apart from keywords before it and a separator or a comment after it.
    pub(crate) fn has_own_lines(&self, range: Range) -> bool {
        let (before_start, _) = self.split_line(range.start);
        let follows_only_keywords =
            before_start.chars().all(|character| is_in_a_name(character) || character.is_whitespace());

        let (before_end, after_end) = self.split_line(range.end);
        let trailing = after_end.trim_start_matches([' ', '\t', ';', ',']);
        let is_comment = COMMENT_STARTS.iter().any(|start| trailing.starts_with(start));
        // A range that ends at the start of a line does not include that line.
        let ends_its_line = trailing.is_empty() || is_comment || before_end.is_empty();
        follows_only_keywords && ends_its_line
    }

    /// Returns the whole text after the edits, or `None` if they overlap. An edit that is listed twice counts once.
    pub(crate) fn apply_edits(&self, edits: &[TextEdit]) -> Option<String> {
        let mut replacements = Vec::with_capacity(edits.len());
        for edit in edits {
            replacements.push((self.offset(edit.range.start)..self.offset(edit.range.end), edit.new_text.as_str()));
        }
        replacements.sort_by_key(|(bytes, _)| bytes.start);
        replacements.dedup();

        let mut edited = String::new();
        let mut copied_to = 0;
        for (bytes, new_text) in replacements {
            edited.push_str(self.whole.get(copied_to..bytes.start)?);
            edited.push_str(new_text);
            copied_to = bytes.end.max(bytes.start);
        }
        edited.push_str(&self.whole[copied_to..]);
        Some(edited)
    }
}

/// Converts positions in any number of files, and reads each of those files only once.
#[derive(Default)]
pub(crate) struct Locator {
    texts: HashMap<PathBuf, Option<SourceText>>,
}

impl Locator {
    /// Returns `None` if the file cannot be read.
    pub(crate) fn locate(&mut self, path: &Path, position: Position) -> Option<Location> {
        let text = self.texts.entry(path.to_owned()).or_insert_with(|| SourceText::read(path)).as_ref()?;
        let (before, _) = text.split_line(position);
        Some(Location { path: path.to_owned(), line: position.line as usize, column: before.chars().count() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(line: u32, from: u32, to: u32, new_text: &str) -> TextEdit {
        TextEdit::new(Range::new(Position::new(line, from), Position::new(line, to)), new_text.into())
    }

    #[test]
    fn units_are_utf16_and_every_other_byte_stays() {
        let text = SourceText::new("\u{feff}a = 1\r\n\"é🙂\"; a\rb".into());
        assert_eq!(text.position(&Location { path: "".into(), line: 1, column: 6 }), Position::new(1, 7));
        let edits = [edit(1, 7, 8, "x"), edit(0, 0, 1, "x"), edit(2, 0, 99, "c"), edit(9, 0, 0, "!")];
        assert_eq!(text.apply_edits(&edits).unwrap(), "\u{feff}x = 1\r\n\"é🙂\"; x\rc!");
        assert_eq!(text.apply_edits(&[edit(0, 0, 3, ""), edit(0, 2, 4, "")]), None);
    }
}
