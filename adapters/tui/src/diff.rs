//! Changes to a file, as numbered lines in unified order.

use std::time::Duration;

use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};

use crate::listing::Listing;
use crate::text::Wrap;
use crate::theme::Theme;

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(100);

/// `None` separates hunks.
pub(crate) struct Diff(Vec<Option<Change>>);

struct Change {
    tag: ChangeTag,
    /// In the old file for a removed line, otherwise in the new.
    number: usize,
    text: String,
}

impl Diff {
    pub(crate) fn between(before: &str, after: &str) -> Self {
        // Split here, because `diff_lines` would also break at a lone carriage return.
        let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        let mut rows = Vec::new();
        for hunk in diff.grouped_ops(CONTEXT_LINES) {
            rows.push(None);
            rows.extend(hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|change| {
                let number = change.new_index().or(change.old_index()).unwrap_or_default() + 1;
                Some(Change { tag: change.tag(), number, text: change.value().trim_end_matches('\n').to_owned() })
            }));
        }
        Self(rows)
    }

    /// `None` if `unified` holds no hunk.
    pub(crate) fn parse(unified: &str) -> Option<Self> {
        let (mut rows, mut old, mut new) = (Vec::new(), 0, 0);
        for line in unified.lines().skip_while(|line| !line.starts_with("@@ -")) {
            let (tag, number) = match line.as_bytes().first() {
                Some(b'+') => (ChangeTag::Insert, new),
                Some(b'-') => (ChangeTag::Delete, old),
                Some(b' ') => (ChangeTag::Equal, new),
                Some(b'@') => {
                    let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse::<u32>().ok();
                    (old, new) = (start('-')? as usize, start('+')? as usize);
                    rows.push(None);
                    continue;
                }
                _ => continue,
            };
            old += usize::from(tag != ChangeTag::Insert);
            new += usize::from(tag != ChangeTag::Delete);
            rows.push(Some(Change { tag, number, text: line[1..].to_owned() }));
        }
        (!rows.is_empty()).then_some(Self(rows))
    }

    /// Such as `+3 -1`.
    pub(crate) fn counts(&self) -> String {
        let count = |tag| self.0.iter().flatten().filter(|change| change.tag == tag).count();
        format!("+{} -{}", count(ChangeTag::Insert), count(ChangeTag::Delete))
    }

    pub(crate) fn write(&self, listing: &mut Listing, theme: &Theme) {
        let digits = self.0.iter().flatten().map(|change| change.number).max().unwrap_or(0).to_string().len();
        for row in self.0.iter().skip(1) {
            let Some(Change { tag, number, text }) = row else {
                listing.verbatim(&format!("{:>digits$}", "⋮"), theme.muted);
                continue;
            };
            let (sign, gutter, style) = match tag {
                ChangeTag::Insert => ('+', theme.good, theme.good),
                ChangeTag::Delete => ('-', theme.bad, theme.bad),
                ChangeTag::Equal => (' ', theme.muted, theme.text),
            };
            listing.push(Span::styled(format!("{number:>digits$} {sign} "), gutter), text, style, Wrap::Exact);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    fn shown(diff: &Diff) -> Vec<String> {
        let mut listing = Listing::default();
        diff.write(&mut listing, &Theme::new(&Options::default()));
        listing.lines(40).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_unified_diff_reads_like_its_two_texts() {
        let before: String = (1..30).map(|n| format!("-- {n}\n")).collect();
        let after = before.replace("-- 2\n", "++ two\nmore\n").replace("-- 25\n", "");
        let unified = TextDiff::from_lines(&before, &after).unified_diff().header("a", "b").to_string();
        let diff = Diff::between(&before, &after);
        assert_eq!(shown(&Diff::parse(&unified).unwrap()), shown(&diff));
        assert_eq!(shown(&diff)[..3], [" 1   -- 1", " 2 - -- 2", " 2 + ++ two"]);
        assert_eq!(diff.counts(), "+2 -2");
        assert!(Diff::parse("@@ -x +y @@").is_none() && Diff::parse("text").is_none());
    }
}
