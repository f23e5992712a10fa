//! A change as a unified diff, in bounded time and space.

use std::fmt::Write;
use std::time::Duration;

use crush_domain::text;
use similar::{ChangeTag, TextDiff};

use super::MAX_RECORDED_BYTES;

/// After this the diff is still right, but may not be the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

#[derive(Default)]
pub(super) struct Diff {
    /// Cut short if it is very long. The counts are always of the whole.
    pub(super) unified: String,
    /// The lines that the diff shows, as they were and as they are. A small edit of a large file stays small.
    pub(super) old_lines: String,
    pub(super) new_lines: String,
    pub(super) additions: usize,
    pub(super) removals: usize,
}

impl Diff {
    pub(super) fn new(name: &str, before: &[u8], after: &[u8]) -> Self {
        let (skipped, before, after) = narrow(before, after);
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        // `similar` would also end a line at a lone CR.
        let (before, after): (Vec<_>, Vec<_>) =
            (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
        let lines = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&before, &after);

        let name = name.trim_start_matches('/');
        let mut diff = Self { unified: format!("--- a/{name}\n+++ b/{name}\n"), ..Self::default() };
        for hunk in lines.grouped_ops(CONTEXT_LINES) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let span =
                |start: usize, end: usize| format!("{},{}", skipped + start + usize::from(end > start), end - start);
            let old = span(first.old_range().start, last.old_range().end);
            let new = span(first.new_range().start, last.new_range().end);
            diff.push(&["@@ -", &old, " +", &new, " @@\n"]);
            for change in hunk.iter().flat_map(|op| lines.iter_changes(op)) {
                diff.additions += usize::from(change.tag() == ChangeTag::Insert);
                diff.removals += usize::from(change.tag() == ChangeTag::Delete);
                if change.tag() != ChangeTag::Insert {
                    diff.old_lines.push_str(change.value());
                }
                if change.tag() != ChangeTag::Delete {
                    diff.new_lines.push_str(change.value());
                }
                let ending = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                diff.push(&[&change.tag().to_string(), change.value(), ending]);
            }
        }
        if diff.unified.len() > MAX_RECORDED_BYTES {
            diff.unified.truncate(text::head(&diff.unified, MAX_RECORDED_BYTES).len());
            let _ = write!(diff.unified, "\n\\ The diff is cut at {} MiB\n", MAX_RECORDED_BYTES >> 20);
        }
        diff
    }

    fn push(&mut self, pieces: &[&str]) {
        if self.unified.len() <= MAX_RECORDED_BYTES {
            self.unified.extend(pieces.iter().copied());
        }
    }
}

/// Leaves out the lines that both share at either end, but for some context. Gives how many went
/// from the start. A small change to a large file then costs little.
fn narrow<'a>(before: &'a [u8], after: &'a [u8]) -> (usize, &'a [u8], &'a [u8]) {
    let is_same = |(a, b): &(&u8, &u8)| a == b;
    let shared = before.iter().zip(after).take_while(is_same).count();
    let start = memchr::memrchr_iter(b'\n', &before[..shared]).nth(CONTEXT_LINES).map_or(0, |newline| newline + 1);
    let shared = before[shared..].iter().rev().zip(after[shared..].iter().rev()).take_while(is_same).count();
    let end = memchr::memchr_iter(b'\n', &before[before.len() - shared..]).nth(CONTEXT_LINES);
    let spare = end.map_or(0, |newline| shared - newline - 1);
    let skipped = memchr::memchr_iter(b'\n', &before[..start]).count();
    (skipped, &before[start..before.len() - spare], &after[start..after.len() - spare])
}
