//! Describes a change as a unified diff, in bounded time and space.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use crush_domain::text;
use similar::{ChangeTag, TextDiff};

/// The largest text that a session stores for a change: a diff, or a file's content before or after.
pub(super) const MAX_RECORDED_BYTES: usize = 1 << 20;
/// After this time the diff is still right, but may not be the shortest.
const TIMEOUT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

#[derive(Default)]
pub(super) struct Diff {
    /// The diff's text, which is cut if it is very long. The counts below are always of the whole change.
    pub(super) unified: String,
    /// The lines that the diff shows, as they were. These stay small for a small edit of a large file.
    pub(super) old_lines: String,
    /// The same lines as they are now.
    pub(super) new_lines: String,
    /// Where the diff's hunks are in the new content, in lines counted from 0.
    pub(super) new_ranges: Vec<Range<usize>>,
    pub(super) additions: usize,
    pub(super) removals: usize,
}

impl Diff {
    pub(super) fn new(name: &str, before: &[u8], after: &[u8]) -> Self {
        let region = ChangedRegion::find(before, after);
        let old_text = String::from_utf8_lossy(region.before);
        let new_text = String::from_utf8_lossy(region.after);
        // The lines are split here because `similar` would also end one at a lone CR.
        let old_lines: Vec<_> = old_text.split_inclusive('\n').collect();
        let new_lines: Vec<_> = new_text.split_inclusive('\n').collect();
        let compared = TextDiff::configure().timeout(TIMEOUT).diff_slices(&old_lines, &new_lines);

        let name = name.trim_start_matches('/');
        let mut diff = Self { unified: format!("--- a/{name}\n+++ b/{name}\n"), ..Self::default() };
        for hunk in compared.grouped_ops(CONTEXT_LINES) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let old_range = region.hunk_range(first.old_range().start..last.old_range().end);
            let in_region = first.new_range().start..last.new_range().end;
            diff.new_ranges.push(region.skipped_lines + in_region.start..region.skipped_lines + in_region.end);
            let new_range = region.hunk_range(in_region);
            diff.append(&["@@ -", &old_range, " +", &new_range, " @@\n"]);
            for change in hunk.iter().flat_map(|operation| compared.iter_changes(operation)) {
                diff.add_line(change.tag(), change.value());
            }
        }
        if diff.unified.len() > MAX_RECORDED_BYTES {
            diff.unified.truncate(text::head(&diff.unified, MAX_RECORDED_BYTES).len());
            let _ = write!(diff.unified, "\n\\ The diff is cut at {} MiB\n", MAX_RECORDED_BYTES >> 20);
        }
        diff
    }

    fn add_line(&mut self, tag: ChangeTag, line: &str) {
        match tag {
            ChangeTag::Equal => {
                self.old_lines.push_str(line);
                self.new_lines.push_str(line);
            }
            ChangeTag::Delete => {
                self.removals += 1;
                self.old_lines.push_str(line);
            }
            ChangeTag::Insert => {
                self.additions += 1;
                self.new_lines.push_str(line);
            }
        }
        let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        self.append(&[&tag.to_string(), line, ending]);
    }

    /// Appends to the diff's text, unless that is already too long to be stored.
    fn append(&mut self, pieces: &[&str]) {
        if self.unified.len() <= MAX_RECORDED_BYTES {
            self.unified.extend(pieces.iter().copied());
        }
    }
}

/// Two versions of a file without the lines that they share at either end, except for some context.
/// Comparing only these makes a small change to a large file cheap.
struct ChangedRegion<'a> {
    /// How many lines of the file come before the region.
    skipped_lines: usize,
    before: &'a [u8],
    after: &'a [u8],
}

impl<'a> ChangedRegion<'a> {
    fn find(before: &'a [u8], after: &'a [u8]) -> Self {
        let prefix_length = before.iter().zip(after).take_while(|(old, new)| old == new).count();
        let shared_prefix = &before[..prefix_length];
        let start = match memchr::memrchr_iter(b'\n', shared_prefix).nth(CONTEXT_LINES) {
            Some(newline) => newline + 1,
            None => 0,
        };

        let from_the_end = before[prefix_length..].iter().rev().zip(after[prefix_length..].iter().rev());
        let suffix_length = from_the_end.take_while(|(old, new)| old == new).count();
        let shared_suffix = &before[before.len() - suffix_length..];
        let dropped_from_end = match memchr::memchr_iter(b'\n', shared_suffix).nth(CONTEXT_LINES) {
            Some(newline) => suffix_length - newline - 1,
            None => 0,
        };

        Self {
            skipped_lines: memchr::memchr_iter(b'\n', &before[..start]).count(),
            before: &before[start..before.len() - dropped_from_end],
            after: &after[start..after.len() - dropped_from_end],
        }
    }

    /// Formats lines of the region for a hunk's header, as the first line's number in the file and their count.
    /// The format gives an empty range the number of the line before it.
    fn hunk_range(&self, lines: Range<usize>) -> String {
        let lines_before = self.skipped_lines + lines.start;
        let first = if lines.is_empty() { lines_before } else { lines_before + 1 };
        format!("{first},{}", lines.len())
    }
}
