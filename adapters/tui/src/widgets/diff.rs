//! Changes to a file, as numbered lines in one column or two.

use std::ops::Range;
use std::time::Duration;

use crush_domain::settings::preferences::DiffMode;
use ratatui::text::Span;
use similar::{ChangeTag, DiffTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use crate::syntax::HighlightedCode;
use crate::theme::styles;
use crate::widgets::listing::{Entry, Listing};
use crate::widgets::text::{Wrap, display_width, sanitize};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(100);
/// Changed words are found in this many lines of at most this length.
const WORD_LINES: usize = 300;
const WORD_LINE_BYTES: usize = 400;
/// Two lines that share less than this were not edited, but replaced.
const LEAST_LIKENESS: f32 = 0.5;

/// Its hunks.
pub(crate) struct Diff(Vec<Vec<Change>>);

struct Change {
    tag: ChangeTag,
    /// In the old file and in the new.
    numbers: [usize; 2],
    text: String,
}

impl Diff {
    pub(crate) fn between(before: &str, after: &str) -> Self {
        // Split here, because `diff_lines` would also break at a lone carriage return.
        let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        let changes = |hunk: Vec<_>| {
            let changes = hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|change| Change {
                tag: change.tag(),
                numbers: [change.old_index(), change.new_index()].map(|index| index.unwrap_or_default() + 1),
                text: sanitize(change.value().trim_end_matches('\n')).into_owned(),
            });
            changes.collect()
        };
        Self(diff.grouped_ops(CONTEXT_LINES).into_iter().map(changes).collect())
    }

    /// `None` if `unified` holds no hunk.
    pub(crate) fn parse(unified: &str) -> Option<Self> {
        let (mut hunks, mut old, mut new) = (Vec::<Vec<Change>>::new(), 0, 0);
        for line in unified.lines().skip_while(|line| !line.starts_with("@@ -")) {
            let tag = match line.as_bytes().first() {
                Some(b'+') => ChangeTag::Insert,
                Some(b'-') => ChangeTag::Delete,
                Some(b' ') => ChangeTag::Equal,
                Some(b'@') => {
                    let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse::<u32>().ok();
                    (old, new) = (start('-')? as usize, start('+')? as usize);
                    hunks.push(Vec::new());
                    continue;
                }
                _ => continue,
            };
            hunks.last_mut()?.push(Change { tag, numbers: [old, new], text: sanitize(&line[1..]).into_owned() });
            old += usize::from(tag != ChangeTag::Insert);
            new += usize::from(tag != ChangeTag::Delete);
        }
        (!hunks.is_empty()).then_some(Self(hunks))
    }

    /// The lines added and the lines removed.
    pub(crate) fn line_counts(&self) -> (usize, usize) {
        let count = |tag| self.0.iter().flatten().filter(|change| change.tag == tag).count();
        (count(ChangeTag::Insert), count(ChangeTag::Delete))
    }

    /// `path` tells the language.
    pub(crate) fn append_to(&self, listing: &mut Listing, path: &str, mode: DiffMode) {
        let digits = self.0.iter().flatten().flat_map(|change| change.numbers).max().unwrap_or(0).to_string().len();
        let mut word_lines = WORD_LINES;
        for (index, hunk) in self.0.iter().enumerate() {
            if index > 0 {
                listing.push_verbatim(&format!(" {:>digits$}", "⋮"), styles::MUTED);
            }
            let [mut old, mut new] = [0, 1].map(|side| entries(hunk, side, path, digits));
            let is_kept = |change: &Change| change.tag == ChangeTag::Equal;
            for stretch in hunk.chunk_by(|one, next| is_kept(one) == is_kept(next)) {
                let [removed, added] = [0, 1].map(|side| on_side(stretch, side).collect::<Vec<_>>());
                let mut left: Vec<_> = old.by_ref().take(removed.len()).collect();
                let mut right: Vec<_> = new.by_ref().take(added.len()).collect();
                let edited = if is_kept(&stretch[0]) { 0 } else { removed.len().min(added.len()).min(word_lines) };
                word_lines -= edited;
                for line in 0..edited {
                    let [gone, come] = changed_words(&removed[line].text, &added[line].text);
                    left[line].marks = gone.into_iter().map(|cells| (cells, styles::REMOVED_WORD)).collect();
                    right[line].marks = come.into_iter().map(|cells| (cells, styles::ADDED_WORD)).collect();
                }
                match mode {
                    DiffMode::Unified if is_kept(&stretch[0]) => {
                        right.into_iter().for_each(|entry| listing.push_entry(entry))
                    }
                    DiffMode::Unified => left.into_iter().chain(right).for_each(|entry| listing.push_entry(entry)),
                    DiffMode::Split => {
                        let (rows, none) =
                            (left.len().max(right.len()), Entry::new("".into(), "", styles::TEXT, Wrap::Exact));
                        left.resize(rows, none.clone());
                        right.resize(rows, none);
                        left.into_iter().zip(right).for_each(|(left, right)| listing.push_pair(left, right));
                    }
                }
            }
        }
    }
}

/// The lines added and removed, each after a space.
pub(crate) fn count_spans(added: usize, removed: usize) -> Vec<Span<'static>> {
    let both = [('+', added, styles::GOOD), ('-', removed, styles::BAD)].into_iter().filter(|side| side.1 > 0);
    both.map(|(sign, count, style)| Span::styled(format!(" {sign}{count}"), style)).collect()
}

/// The lines of the old file (0) or of the new (1).
fn on_side(changes: &[Change], side: usize) -> impl Iterator<Item = &Change> {
    changes.iter().filter(move |change| change.tag != [ChangeTag::Insert, ChangeTag::Delete][side])
}

fn entries<'a>(hunk: &'a [Change], side: usize, path: &str, digits: usize) -> impl Iterator<Item = Entry> + use<'a> {
    let code = HighlightedCode::of_file(
        path,
        &on_side(hunk, side).flat_map(|change| [&change.text, "\n"]).collect::<String>(),
    );
    on_side(hunk, side).enumerate().map(move |(line, change)| {
        let (sign, style, ground) = match change.tag {
            ChangeTag::Insert => ('+', styles::GOOD, styles::ADDED),
            ChangeTag::Delete => ('-', styles::BAD, styles::REMOVED),
            ChangeTag::Equal => (' ', styles::MUTED, styles::PANEL),
        };
        let gutter = Span::styled(format!(" {:>digits$} {sign} ", change.numbers[side]), style);
        let mut entry = Entry::new(gutter, &change.text, styles::TEXT, Wrap::Exact);
        (entry.syntax, entry.ground) = (Some((code.clone(), line)), Some(ground));
        entry
    })
}

/// The cells of each line that the other lacks.
fn changed_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    if old.len().max(new.len()) > WORD_LINE_BYTES {
        return Default::default();
    }
    // Unicode joins the words of `a.b`, but code does not.
    let words = [old, new]
        .map(|line| line.split_word_bounds().flat_map(|word| word.split_inclusive(['.', ':'])).collect::<Vec<_>>());
    let diff = TextDiff::configure().diff_slices(&words[0], &words[1]);
    let changes = || diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal && diff.ratio() >= LEAST_LIKENESS);
    let place = |side: usize, word: usize| words[side][..word].iter().map(|word| display_width(word)).sum::<usize>();
    [0, 1].map(|side| {
        let ranges = changes().map(|op| if side == 0 { op.old_range() } else { op.new_range() });
        ranges.filter(|words| !words.is_empty()).map(|words| place(side, words.start)..place(side, words.end)).collect()
    })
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
    fn a_unified_diff_reads_like_its_two_texts() {
        let before: String = (1..30).map(|n| format!("-- {n}\n")).collect();
        let after = before.replace("-- 2\n", "++ two\nmore\n").replace("-- 25\n", "");
        let unified = TextDiff::from_lines(&before, &after).unified_diff().header("a", "b").to_string();
        let diff = Diff::between(&before, &after);
        assert_eq!(shown(&Diff::parse(&unified).unwrap(), DiffMode::Split), shown(&diff, DiffMode::Split));
        assert_eq!(shown(&diff, DiffMode::Unified)[..3], ["  1   -- 1", "  2 - -- 2", "  2 + ++ two"]);
        let split = ["  2 - -- 2        2 + ++ two", "                  3 + more", "  3   -- 3        4   -- 3"];
        assert_eq!(shown(&diff, DiffMode::Split)[1..4], split);
        assert_eq!(diff.line_counts(), (2, 2));
        assert!(Diff::parse("@@ -x +y @@").is_none() && Diff::parse("text").is_none());
    }

    #[test]
    fn changed_words_are_found_in_lines_that_are_alike() {
        let cells = |old, new| format!("{:?}", changed_words(old, new));
        assert_eq!(cells("한 = item.price;", "한 = item.cost * 2;"), "[[10..15], [10..18]]");
        assert_eq!(cells("one thing", "quite_another()"), "[[], []]");
    }
}
