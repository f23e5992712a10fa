//! Searches files, from any number of threads, and keeps only the matches that will be shown.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};

use super::Search;
use crate::disk::{self, CancellableReader};

pub(super) const MAX_MATCHES: usize = 100;
/// A line has to fit in memory, once for each thread.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
const EXCERPT_CHARS: usize = 500;
/// How much of a long line is shown before the match.
const LEAD_CHARS: usize = 100;

pub(super) struct Scan<'a> {
    search: &'a Search<'a>,
    matcher: RegexMatcher,
    findings: Mutex<Findings>,
}

#[derive(Default)]
pub(super) struct Findings {
    /// One more than is shown, to tell that there are more.
    pub(super) matches: BTreeMap<Position, Excerpt>,
    pub(super) incomplete: usize,
    pub(super) first_incomplete: Option<PathBuf>,
}

/// Sorts in the order of the results.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    modified: Reverse<Option<SystemTime>>,
    pub(super) path: PathBuf,
    pub(super) line: u64,
}

pub(super) struct Excerpt {
    /// In characters, from 1.
    pub(super) column: usize,
    pub(super) text: String,
}

impl<'a> Scan<'a> {
    pub(super) fn new(search: &'a Search<'a>, matcher: RegexMatcher) -> Self {
        Self { search, matcher, findings: Mutex::default() }
    }

    /// The buffers of one thread.
    pub(super) fn searcher() -> Searcher {
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build()
    }

    pub(super) fn listed(&self, searcher: &mut Searcher, paths: &[PathBuf]) {
        for path in paths.iter().take_while(|_| !self.search.should_stop()) {
            self.file(searcher, path, disk::open_listed(path));
        }
    }

    pub(super) fn file(&self, searcher: &mut Searcher, path: &Path, opened: io::Result<(File, Metadata)>) -> Lines<'_> {
        let mut lines = Lines { matcher: &self.matcher, found: Vec::new(), is_binary: false };
        let searched = opened.and_then(|(reader, metadata)| {
            let start = Position { modified: Reverse(metadata.modified().ok()), path: path.to_owned(), line: 0 };
            if self.findings().has_no_room_for(&start) {
                return Ok(());
            }
            let reader = CancellableReader { reader, should_stop: || self.search.should_stop() };
            let searched = searcher.search_reader(&self.matcher, reader, &mut lines);
            for (line, excerpt) in lines.found.drain(..) {
                self.findings().add(Position { line, ..start.clone() }, excerpt);
            }
            searched
        });
        if searched.is_err() && !self.search.is_interrupted() {
            let mut findings = self.findings();
            findings.incomplete += 1;
            findings.first_incomplete.get_or_insert_with(|| path.to_owned());
        }
        lines
    }

    pub(super) fn finish(self) -> Findings {
        std::mem::take(&mut self.findings())
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Findings {
    fn has_no_room_for(&self, position: &Position) -> bool {
        self.matches.len() > MAX_MATCHES && self.matches.last_key_value().is_some_and(|(last, _)| last < position)
    }

    fn add(&mut self, position: Position, excerpt: Excerpt) {
        self.matches.insert(position, excerpt);
        if self.matches.len() > MAX_MATCHES + 1 {
            self.matches.pop_last();
        }
    }
}

/// The matches of one file.
pub(super) struct Lines<'a> {
    matcher: &'a RegexMatcher,
    found: Vec<(u64, Excerpt)>,
    pub(super) is_binary: bool,
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let line = found.bytes().strip_suffix(b"\n").unwrap_or(found.bytes());
        let start = self.matcher.find(line).ok().flatten().map_or(0, |span| span.start());
        self.found.push((found.line_number().unwrap_or_default(), Excerpt::new(line, start)));
        Ok(self.found.len() <= MAX_MATCHES)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.found.clear();
        self.is_binary = true;
        Ok(false)
    }
}

impl Excerpt {
    /// The line or, if it is long, the part around the match at byte `start`.
    fn new(line: &[u8], start: usize) -> Self {
        let before = String::from_utf8_lossy(&line[..start]).chars().count();
        let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
        let is_long = line.chars().nth(EXCERPT_CHARS).is_some();
        let skipped = if is_long { before.saturating_sub(LEAD_CHARS) } else { 0 };
        let mut chars = line.chars().skip(skipped);
        let mut text = String::from(if skipped > 0 { "…" } else { "" });
        text.extend(chars.by_ref().take(EXCERPT_CHARS));
        text.extend(chars.next().map(|_| '…'));
        Self { column: before + 1, text }
    }
}
