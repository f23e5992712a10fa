//! The protocol's places, which count UTF-16 units, and ours.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crush_domain::tool::code::{Location, is_in_a_name};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

const MAX_FILE_BYTES: u64 = 8 << 20;
const BOM: &str = "\u{feff}";

pub(crate) fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub(crate) fn path(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

/// A file as servers see it, which is without its byte order mark.
pub(crate) struct Text {
    whole: String,
    /// Where each line starts. A lone CR ends one too.
    starts: Vec<usize>,
    pub is_exact: bool,
}

impl Text {
    pub(crate) fn read(path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        let bytes = std::fs::read(path).ok()?;
        Some(Self { is_exact: str::from_utf8(&bytes).is_ok(), ..Self::new(String::from_utf8_lossy(&bytes).into()) })
    }

    fn new(whole: String) -> Self {
        let ends = whole.match_indices(['\r', '\n']).filter(|&(at, _)| !whole[at..].starts_with("\r\n"));
        let first = if whole.starts_with(BOM) { BOM.len() } else { 0 };
        Self { starts: [first].into_iter().chain(ends.map(|(at, _)| at + 1)).collect(), whole, is_exact: true }
    }

    pub(crate) fn shown(&self) -> &str {
        &self.whole[self.starts[0]..]
    }

    pub(crate) fn into_whole(self) -> String {
        self.whole
    }

    fn line(&self, number: usize) -> &str {
        let rest = self.starts.get(number).map_or("", |&start| &self.whole[start..]);
        rest.split(['\r', '\n']).next().unwrap_or_default()
    }

    pub(crate) fn position(&self, spot: &Location) -> Value {
        let units: usize = self.line(spot.line).chars().take(spot.column).map(char::len_utf16).sum();
        json!({"line": spot.line, "character": units})
    }

    /// The line's number, and what precedes the position on it. A position past the end is the end.
    fn before(&self, position: &Value) -> (usize, &str) {
        let (number, mut left) = (count(&position["line"]), count(&position["character"]));
        let line = self.line(number);
        let is_reached = |(_, c): &(usize, char)| left.checked_sub(c.len_utf16()).map(|rest| left = rest).is_none();
        (number, &line[..line.char_indices().find(is_reached).map_or(line.len(), |(at, _)| at)])
    }

    fn offset(&self, position: &Value) -> usize {
        let (number, before) = self.before(position);
        self.starts.get(number).map_or(self.whole.len(), |start| start + before.len())
    }

    pub(crate) fn word_at(&self, spot: &Location) -> String {
        self.line(spot.line).chars().skip(spot.column).take_while(|&c| is_in_a_name(c)).collect()
    }

    pub(crate) fn within(&self, range: &Value) -> &str {
        self.whole.get(self.offset(&range["start"])..self.offset(&range["end"])).unwrap_or_default()
    }

    /// Whether its lines hold nothing else but keywords before it, and a separator or a comment after.
    pub(crate) fn is_filled_by(&self, range: &Value) -> bool {
        let ((_, head), (last, reached)) = (self.before(&range["start"]), self.before(&range["end"]));
        let tail = self.line(last)[reached.len()..].trim_start_matches([' ', '\t', ';', ',']);
        let is_comment = ["//", "#", "/*", "--"].iter().any(|start| tail.starts_with(start));
        head.chars().all(|c| is_in_a_name(c) || c.is_whitespace())
            && (tail.is_empty() || is_comment || reached.is_empty())
    }

    /// `None` if the edits overlap.
    pub(crate) fn edited(&self, edits: &[Value]) -> Option<String> {
        let span = |edit: &Value| ["start", "end"].map(|end| self.offset(&edit["range"][end]));
        let mut edits: Vec<_> = edits.iter().map(|edit| (span(edit), edit["newText"].as_str())).collect();
        edits.sort_by_key(|([start, _], _)| *start);
        edits.dedup();
        let (mut after, mut copied) = (String::new(), 0);
        for ([start, end], new) in edits {
            after.extend([self.whole.get(copied..start)?, new?]);
            copied = end.max(start);
        }
        Some(after + &self.whole[copied..])
    }
}

pub(crate) fn count(value: &Value) -> usize {
    value.as_u64().map_or(0, |count| count.min(u32::MAX.into()) as usize)
}

/// Reads each file once.
#[derive(Default)]
pub(crate) struct Locator(HashMap<PathBuf, Option<Text>>);

impl Locator {
    /// `None` if the file is gone.
    pub(crate) fn spot(&mut self, path: &Path, position: &Value) -> Option<Location> {
        let text = self.0.entry(path.to_owned()).or_insert_with(|| Text::read(path)).as_ref()?;
        let (line, before) = text.before(position);
        Some(Location { path: path.to_owned(), line, column: before.chars().count() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(line: usize, from: usize, to: usize, new: &str) -> Value {
        json!({"range": {"start": {"line": line, "character": from}, "end": {"line": line, "character": to}}, "newText": new})
    }

    #[test]
    fn units_are_utf16_and_every_other_byte_stays() {
        let text = Text::new("\u{feff}a = 1\r\n\"é🙂\"; a\rb".into());
        assert_eq!(
            text.position(&Location { path: "".into(), line: 1, column: 6 }),
            json!({"line": 1, "character": 7})
        );
        let edits = [edit(1, 7, 8, "x"), edit(0, 0, 1, "x"), edit(2, 0, 99, "c"), edit(9, 0, 0, "!")];
        assert_eq!(text.edited(&edits).unwrap(), "\u{feff}x = 1\r\n\"é🙂\"; x\rc!");
        assert_eq!(text.edited(&[edit(0, 0, 3, ""), edit(0, 2, 4, "")]), None);
    }
}
