//! Searches the content of files for `grep`, from any number of threads, and keeps only the matches that will be shown.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use parking_lot::Mutex;

use super::walk::Search;
use crate::disk::{self, CancellableReader};

pub(super) const MAX_MATCHES: usize = 100;
/// The longest line that is searched. A line has to fit in memory, once for each thread.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
/// How much of a long line is shown.
const EXCERPT_CHARS: usize = 500;
/// How much of that excerpt comes before the match.
const LEAD_CHARS: usize = 100;

/// The pattern and the matches so far, which all threads of one search share.
pub(super) struct Scan<'a> {
    search: &'a Search<'a>,
    matcher: RegexMatcher,
    findings: Mutex<Findings>,
}

#[derive(PartialEq, Eq)]
pub(super) enum FileKind {
    Text,
    Binary,
}

impl<'a> Scan<'a> {
    pub(super) fn new(search: &'a Search<'a>, matcher: RegexMatcher) -> Self {
        Self { search, matcher, findings: Mutex::default() }
    }

    /// Makes a searcher. It holds buffers, so each thread keeps one and reuses it.
    pub(super) fn searcher() -> Searcher {
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build()
    }

    /// Searches paths that a walk has found to be regular files.
    pub(super) fn search_batch(&self, searcher: &mut Searcher, paths: &[PathBuf]) {
        for path in paths {
            if self.search.poll_interruption() {
                return;
            }
            match disk::open_listed(path) {
                Ok((file, metadata)) => {
                    self.search_file(searcher, path, file, &metadata);
                }
                Err(_) => self.record_incomplete(path),
            }
        }
    }

    /// Adds the matches of one file, and returns what the file turned out to be. A file is not read, and counts as
    /// text, if newer files have already filled the results.
    pub(super) fn search_file(
        &self,
        searcher: &mut Searcher,
        path: &Path,
        file: File,
        metadata: &Metadata,
    ) -> FileKind {
        let start = Position { modified: Reverse(metadata.modified().ok()), path: path.to_owned(), line: 0 };
        if self.findings.lock().has_no_room_for(&start) {
            return FileKind::Text;
        }
        let reader = CancellableReader { reader: file, should_stop: || self.search.poll_interruption() };
        let mut matches = FileMatches { matcher: &self.matcher, lines: Vec::new(), kind: FileKind::Text };
        let searched = searcher.search_reader(&self.matcher, reader, &mut matches);
        for (line, excerpt) in matches.lines {
            self.findings.lock().add(Position { line, ..start.clone() }, excerpt);
        }
        if searched.is_err() {
            self.record_incomplete(path);
        }
        matches.kind
    }

    /// Counts a file that could not be searched in full. An interruption does not count, since it has its own note.
    fn record_incomplete(&self, path: &Path) {
        if self.search.is_interrupted() {
            return;
        }
        let mut findings = self.findings.lock();
        findings.incomplete_files += 1;
        if findings.first_incomplete_file.is_none() {
            findings.first_incomplete_file = Some(path.to_owned());
        }
    }

    pub(super) fn finish(self) -> Findings {
        self.findings.into_inner()
    }
}

/// The result of a scan.
#[derive(Default)]
pub(super) struct Findings {
    /// The first matches in the order of the results. One more is kept than is shown, to tell that there are more.
    pub(super) matches: BTreeMap<Position, Excerpt>,
    pub(super) incomplete_files: usize,
    pub(super) first_incomplete_file: Option<PathBuf>,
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

/// Where a match is. The order of the fields gives the order of the results, with the newest file first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    modified: Reverse<Option<SystemTime>>,
    pub(super) path: PathBuf,
    pub(super) line: u64,
}

/// The text that is shown for a match.
pub(super) struct Excerpt {
    /// The match's column, counted in characters from 1.
    pub(super) column: usize,
    pub(super) text: String,
}

impl Excerpt {
    /// Takes the whole line or, if it is long, the part around the match that begins at byte `match_start`.
    fn new(line: &[u8], match_start: usize) -> Self {
        let chars_before = String::from_utf8_lossy(&line[..match_start]).chars().count();
        let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
        let is_long = line.chars().nth(EXCERPT_CHARS).is_some();
        let skipped = if is_long { chars_before.saturating_sub(LEAD_CHARS) } else { 0 };

        let mut text = String::new();
        if skipped > 0 {
            text.push('…');
        }
        let mut chars = line.chars().skip(skipped);
        text.extend(chars.by_ref().take(EXCERPT_CHARS));
        if chars.next().is_some() {
            text.push('…');
        }
        Self { column: chars_before + 1, text }
    }
}

/// Collects the matches of one file. Its callbacks return whether the searcher should go on.
struct FileMatches<'a> {
    matcher: &'a RegexMatcher,
    /// Each matching line's number and excerpt.
    lines: Vec<(u64, Excerpt)>,
    kind: FileKind,
}

impl Sink for FileMatches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let line = found.bytes().strip_suffix(b"\n").unwrap_or(found.bytes());
        let match_start = match self.matcher.find(line) {
            Ok(Some(span)) => span.start(),
            _ => 0,
        };
        self.lines.push((found.line_number().unwrap_or_default(), Excerpt::new(line, match_start)));
        Ok(self.lines.len() <= MAX_MATCHES)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.lines.clear();
        self.kind = FileKind::Binary;
        Ok(false)
    }
}
