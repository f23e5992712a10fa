//! The changes to a file, shown as numbered lines in one column or in two.

mod hunk;
mod words;

use std::time::Duration;

use crush_domain::settings::preferences::DiffMode;
use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};

use self::hunk::{DiffLine, HunkWriter};
use super::listing::Listing;
use super::text::sanitize;
use crate::theme::styles;

const CONTEXT_LINES: usize = 3;
/// When comparing takes this long, the diff is still correct but may not be the shortest one.
const DIFF_TIMEOUT: Duration = Duration::from_millis(100);

/// The differences between two versions of a file. The default has none.
#[derive(Default)]
pub(crate) struct Diff {
    hunks: Vec<Vec<DiffLine>>,
}

impl Diff {
    pub(crate) fn between(before: &str, after: &str) -> Self {
        // The lines are split here, because `diff_lines` would also split at a lone carriage return.
        let old_lines: Vec<_> = before.split_inclusive('\n').collect();
        let new_lines: Vec<_> = after.split_inclusive('\n').collect();
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&old_lines, &new_lines);
        let mut hunks = Vec::new();
        for operations in diff.grouped_ops(CONTEXT_LINES) {
            let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
            let lines = changes.map(|change| DiffLine {
                tag: change.tag(),
                old_number: change.old_index().unwrap_or_default() + 1,
                new_number: change.new_index().unwrap_or_default() + 1,
                text: sanitize(change.value().trim_end_matches('\n')).into_owned(),
            });
            hunks.push(lines.collect());
        }
        Self { hunks }
    }

    /// Reads a diff in the unified format. Returns `None` if it has no hunk, or if a hunk's header is malformed.
    pub(crate) fn parse(unified: &str) -> Option<Self> {
        let mut hunks: Vec<Vec<DiffLine>> = Vec::new();
        let mut old_number = 0;
        let mut new_number = 0;
        for line in unified.lines().skip_while(|line| !line.starts_with("@@ -")) {
            let tag = match line.as_bytes().first() {
                Some(b'+') => ChangeTag::Insert,
                Some(b'-') => ChangeTag::Delete,
                Some(b' ') => ChangeTag::Equal,
                Some(b'@') => {
                    old_number = first_line_number(line, '-')?;
                    new_number = first_line_number(line, '+')?;
                    hunks.push(Vec::new());
                    continue;
                }
                _ => continue,
            };
            let text = sanitize(&line[1..]).into_owned();
            hunks.last_mut()?.push(DiffLine { tag, old_number, new_number, text });
            if tag != ChangeTag::Insert {
                old_number += 1;
            }
            if tag != ChangeTag::Delete {
                new_number += 1;
            }
        }
        if hunks.is_empty() { None } else { Some(Self { hunks }) }
    }

    /// Returns how many lines were added and how many were removed.
    pub(crate) fn line_counts(&self) -> (usize, usize) {
        let count = |tag| self.lines().filter(|line| line.tag == tag).count();
        (count(ChangeTag::Insert), count(ChangeTag::Delete))
    }

    /// Adds the diff to `listing`, with the syntax colours that suit `path`.
    pub(crate) fn append_to(&self, listing: &mut Listing, path: &str, mode: DiffMode) {
        let largest_number = self.lines().map(|line| line.old_number.max(line.new_number)).max().unwrap_or(0);
        let mut writer = HunkWriter::new(listing, path, mode, largest_number.to_string().len());
        for (index, hunk) in self.hunks.iter().enumerate() {
            if index > 0 {
                writer.write_separator();
            }
            writer.write_hunk(hunk);
        }
    }

    fn lines(&self) -> impl Iterator<Item = &DiffLine> {
        self.hunks.iter().flatten()
    }
}

/// Reads the number after `sign` in a hunk's header, such as `@@ -12,7 +12,8 @@`.
fn first_line_number(header: &str, sign: char) -> Option<usize> {
    let (_, rest) = header.split_once(sign)?;
    let number: u32 = rest.split([',', ' ']).next()?.parse().ok()?;
    Some(number as usize)
}

/// Shows the numbers of added and removed lines, as in ` +3 -1`. A zero is left out.
pub(crate) fn count_spans(added: usize, removed: usize) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    if added > 0 {
        spans.push(Span::styled(format!(" +{added}"), styles::GOOD));
    }
    if removed > 0 {
        spans.push(Span::styled(format!(" -{removed}"), styles::BAD));
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(diff: &Diff, mode: DiffMode) -> Vec<String> {
        let mut listing = Listing::default();
        diff.append_to(&mut listing, "a.txt", mode);
        listing.rows(31).iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn a_parsed_diff_looks_like_one_computed_from_its_two_texts() {
        let before: String = (1..30).map(|n| format!("-- {n}\n")).collect();
        let after = before.replace("-- 2\n", "++ two\nmore\n").replace("-- 25\n", "");
        let unified = TextDiff::from_lines(&before, &after).unified_diff().header("a", "b").to_string();
        let diff = Diff::between(&before, &after);
        assert_eq!(shown(&Diff::parse(&unified).unwrap(), DiffMode::Split), shown(&diff, DiffMode::Split));
        assert_eq!(shown(&diff, DiffMode::Unified)[..3], ["  1   -- 1", "  2 - -- 2", "  2 + ++ two"]);
        let split = ["  2 - -- 2        2 + ++ two", "                  3 + more", "  3   -- 3        4   -- 3"];
        assert_eq!(shown(&diff, DiffMode::Split)[1..4], split);
        assert_eq!(diff.line_counts(), (2, 2));
        assert!(Diff::parse("@@ -x +y @@").is_none());
        assert!(Diff::parse("text").is_none());
    }
}
