//! The lines of a diff, and how each hunk of them is added to a [`Listing`].

use crush_domain::settings::preferences::DiffMode;
use ratatui::text::Span;
use similar::ChangeTag;

use super::words::ChangedWords;
use crate::theme::styles;
use crate::widgets::listing::{Entry, Listing};
use crate::widgets::syntax::HighlightedCode;
use crate::widgets::text::Wrap;

/// Changed words are marked in only this many lines of one diff, to bound the time that it takes.
const MAX_WORD_DIFFS: usize = 300;

/// One line of a hunk, which was added, removed or kept as context.
pub(super) struct DiffLine {
    pub tag: ChangeTag,
    /// The line's number in the old file. It is not shown for an added line.
    pub old_number: usize,
    /// The line's number in the new file. It is not shown for a removed line.
    pub new_number: usize,
    pub text: String,
}

impl DiffLine {
    fn is_context(&self) -> bool {
        self.tag == ChangeTag::Equal
    }
}

/// One of the two versions of the file.
#[derive(Clone, Copy)]
enum Side {
    Old,
    New,
}

impl Side {
    /// Returns those of `lines` that exist in this version.
    fn lines(self, lines: &[DiffLine]) -> impl Iterator<Item = &DiffLine> {
        let absent = match self {
            Self::Old => ChangeTag::Insert,
            Self::New => ChangeTag::Delete,
        };
        lines.iter().filter(move |line| line.tag != absent)
    }

    fn line_number(self, line: &DiffLine) -> usize {
        match self {
            Self::Old => line.old_number,
            Self::New => line.new_number,
        }
    }
}

/// Adds the hunks of one diff to a listing.
pub(super) struct HunkWriter<'a> {
    listing: &'a mut Listing,
    /// The file's path, which decides the syntax colours.
    path: &'a str,
    mode: DiffMode,
    /// The number of digits in the diff's largest line number.
    number_width: usize,
    word_diffs_left: usize,
}

impl<'a> HunkWriter<'a> {
    pub(super) fn new(listing: &'a mut Listing, path: &'a str, mode: DiffMode, number_width: usize) -> Self {
        Self { listing, path, mode, number_width, word_diffs_left: MAX_WORD_DIFFS }
    }

    /// Adds the line that stands for the unchanged text between two hunks.
    pub(super) fn write_separator(&mut self) {
        self.listing.push_verbatim(&format!(" {:>width$}", "⋮", width = self.number_width), styles::MUTED);
    }

    pub(super) fn write_hunk(&mut self, hunk: &[DiffLine]) {
        let mut old_entries = self.entries(hunk, Side::Old);
        let mut new_entries = self.entries(hunk, Side::New);
        // Each run holds either only context lines or only changed lines.
        for run in hunk.chunk_by(|line, next| line.is_context() == next.is_context()) {
            let mut old: Vec<_> = old_entries.by_ref().take(Side::Old.lines(run).count()).collect();
            let mut new: Vec<_> = new_entries.by_ref().take(Side::New.lines(run).count()).collect();
            let is_context = run[0].is_context();
            if !is_context {
                self.mark_changed_words(run, &mut old, &mut new);
            }
            match self.mode {
                DiffMode::Unified if is_context => self.write_entries(new),
                DiffMode::Unified => {
                    self.write_entries(old);
                    self.write_entries(new);
                }
                DiffMode::Split => self.write_side_by_side(old, new),
            }
        }
    }

    /// Makes an entry for each line of one side. Each side gets its own syntax colours, because the lines of both
    /// together are not valid code.
    fn entries<'h>(&self, hunk: &'h [DiffLine], side: Side) -> impl Iterator<Item = Entry> + use<'h> {
        let text: String = side.lines(hunk).flat_map(|line| [&line.text, "\n"]).collect();
        let code = HighlightedCode::for_file(self.path, &text);
        let number_width = self.number_width;
        side.lines(hunk).enumerate().map(move |(index, line)| {
            let mut entry = numbered_entry(line, side.line_number(line), number_width);
            entry.syntax = Some((code.clone(), index));
            entry
        })
    }

    /// Pairs the removed lines of `run` with its added lines in order, and marks the words in which each pair differs.
    fn mark_changed_words(&mut self, run: &[DiffLine], old: &mut [Entry], new: &mut [Entry]) {
        let pairs = Side::Old.lines(run).zip(Side::New.lines(run)).take(self.word_diffs_left);
        for (index, (old_line, new_line)) in pairs.enumerate() {
            let words = ChangedWords::between(&old_line.text, &new_line.text);
            old[index].emphasis = words.removed.into_iter().map(|columns| (columns, styles::REMOVED_WORD)).collect();
            new[index].emphasis = words.added.into_iter().map(|columns| (columns, styles::ADDED_WORD)).collect();
            self.word_diffs_left -= 1;
        }
    }

    fn write_entries(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            self.listing.push_entry(entry);
        }
    }

    /// Adds the two sides as pairs, and fills up the shorter side with blank lines.
    fn write_side_by_side(&mut self, mut old: Vec<Entry>, mut new: Vec<Entry>) {
        let line_count = old.len().max(new.len());
        let blank = Entry::new(Span::default(), "", styles::TEXT, Wrap::Exact);
        old.resize(line_count, blank.clone());
        new.resize(line_count, blank);
        for (left, right) in old.into_iter().zip(new) {
            self.listing.push_pair(left, right);
        }
    }
}

/// Makes an entry with the line's number and sign in its gutter, on the background for its kind of change.
fn numbered_entry(line: &DiffLine, number: usize, number_width: usize) -> Entry {
    let gutter = |sign: char, style| Span::styled(format!(" {number:>number_width$} {sign} "), style);
    let (gutter, background) = match line.tag {
        ChangeTag::Insert => (gutter('+', styles::GOOD), styles::ADDED),
        ChangeTag::Delete => (gutter('-', styles::BAD), styles::REMOVED),
        ChangeTag::Equal => (gutter(' ', styles::MUTED), styles::PANEL),
    };
    let mut entry = Entry::new(gutter, &line.text, styles::TEXT, Wrap::Exact);
    entry.background = Some(background);
    entry
}
