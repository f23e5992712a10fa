//! Searches the content of files for `grep`, from any number of threads. It counts every match, and keeps the text of
//! only those that can be shown.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{io, mem};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch};
use parking_lot::Mutex;

use super::walk::Search;
use crate::disk::{self, CancellableReader};

/// The longest line that is searched. A line has to fit in memory, once for each thread.
pub(super) const MAX_LINE_BYTES: usize = 16 << 20;
/// How much of a long line is shown.
const EXCERPT_CHARS: usize = 500;
/// How much of that excerpt comes before the match.
const LEAD_CHARS: usize = 100;

/// What a call wants to be shown.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// The lines of context around each match.
    pub(super) lines_before: usize,
    pub(super) lines_after: usize,
    pub(super) files_only: bool,
    /// The most matches, or with `files_only` the most files.
    pub(super) limit: usize,
    pub(super) max_bytes: usize,
}

/// The pattern and the matches so far, which all threads of one search share.
pub(super) struct Scan<'a> {
    search: &'a Search<'a>,
    matcher: RegexMatcher,
    request: Request,
    findings: Mutex<Findings>,
}

#[derive(PartialEq, Eq)]
pub(super) enum FileKind {
    Text,
    Binary,
}

impl<'a> Scan<'a> {
    pub(super) fn new(search: &'a Search<'a>, matcher: RegexMatcher, request: Request) -> Self {
        Self { search, matcher, request, findings: Mutex::default() }
    }

    /// Makes a searcher. It holds buffers, so each thread keeps one and reuses it.
    pub(super) fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .before_context(self.request.lines_before)
            .after_context(self.request.lines_after)
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .build()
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

    /// Adds the matches of one file, and returns what the file turned out to be.
    pub(super) fn search_file(
        &self,
        searcher: &mut Searcher,
        path: &Path,
        file: File,
        metadata: &Metadata,
    ) -> FileKind {
        let reader = CancellableReader { reader: file, should_stop: || self.search.poll_interruption() };
        let mut matches = FileMatches {
            matcher: &self.matcher,
            request: self.request,
            count: 0,
            excerpts: Vec::new(),
            lead: String::new(),
            bytes: 0,
            kind: FileKind::Text,
        };
        let searched = searcher.search_reader(&self.matcher, reader, &mut matches);
        if matches.count > 0 && matches.kind == FileKind::Text {
            let file = FileKey { modified: Reverse(metadata.modified().ok()), path: path.to_owned() };
            self.findings.lock().add(file, matches.count, matches.excerpts, self.request);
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
    /// The number of matching lines in each file that has any.
    pub(super) counts: BTreeMap<FileKey, usize>,
    /// The text of each match, with its context, for the first files in the order of the results.
    pub(super) excerpts: BTreeMap<FileKey, Vec<String>>,
    pub(super) incomplete_files: usize,
    pub(super) first_incomplete_file: Option<PathBuf>,
}

impl Findings {
    pub(super) fn total(&self) -> usize {
        self.counts.values().sum()
    }

    /// Records a file's matches, and drops the excerpts of the files for which there is now no room.
    fn add(&mut self, file: FileKey, count: usize, excerpts: Vec<String>, request: Request) {
        self.counts.insert(file.clone(), count);
        if excerpts.is_empty() {
            return;
        }
        self.excerpts.insert(file, excerpts);
        let mut matches = 0;
        let mut bytes = 0;
        let mut files_with_room = 0;
        for excerpts in self.excerpts.values() {
            if matches >= request.limit || bytes > request.max_bytes {
                break;
            }
            matches += excerpts.len();
            bytes += excerpts.iter().map(String::len).sum::<usize>();
            files_with_room += 1;
        }
        while self.excerpts.len() > files_with_room {
            self.excerpts.pop_last();
        }
    }
}

/// A file with matches. The order of the fields gives the order of the results, with the newest file first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileKey {
    modified: Reverse<Option<SystemTime>>,
    pub(super) path: PathBuf,
}

/// Formats a line after its number and `mark`. Of a long line, only the part around byte `match_start` is taken.
fn numbered_line(number: Option<u64>, mark: char, line: &[u8], match_start: usize) -> String {
    let chars_before = String::from_utf8_lossy(&line[..match_start]).chars().count();
    let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
    let is_long = line.chars().nth(EXCERPT_CHARS).is_some();
    let skipped = if is_long { chars_before.saturating_sub(LEAD_CHARS) } else { 0 };

    let mut text = format!("{}{mark}", number.unwrap_or_default());
    if skipped > 0 {
        text.push('…');
    }
    let mut chars = line.chars().skip(skipped);
    text.extend(chars.by_ref().take(EXCERPT_CHARS));
    if chars.next().is_some() {
        text.push('…');
    }
    text + "\n"
}

/// Collects the matches of one file. Its callbacks return whether the searcher should go on.
struct FileMatches<'a> {
    matcher: &'a RegexMatcher,
    request: Request,
    count: usize,
    /// The first matching lines, each with the lines of context before and after it.
    excerpts: Vec<String>,
    /// The text that goes before the next match.
    lead: String,
    /// The length of all the excerpts.
    bytes: usize,
    kind: FileKind,
}

impl FileMatches<'_> {
    /// Whether the next match could be shown.
    fn has_room(&self) -> bool {
        !self.request.files_only && self.count < self.request.limit && self.bytes <= self.request.max_bytes
    }
}

impl Sink for FileMatches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        if self.has_room() {
            let line = found.bytes().strip_suffix(b"\n").unwrap_or(found.bytes());
            let match_start = match self.matcher.find(line) {
                Ok(Some(span)) => span.start(),
                _ => 0,
            };
            let excerpt = mem::take(&mut self.lead) + &numbered_line(found.line_number(), ':', line, match_start);
            self.bytes += excerpt.len();
            self.excerpts.push(excerpt);
        }
        self.count += 1;
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let line = context.bytes().strip_suffix(b"\n").unwrap_or(context.bytes());
        if *context.kind() == SinkContextKind::Before {
            if self.has_room() {
                self.lead += &numbered_line(context.line_number(), '-', line, 0);
            }
        } else if self.excerpts.len() == self.count
            && let Some(excerpt) = self.excerpts.last_mut()
        {
            let text = numbered_line(context.line_number(), '-', line, 0);
            self.bytes += text.len();
            excerpt.push_str(&text);
        }
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        if self.has_room() {
            self.lead += "--\n";
        }
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.kind = FileKind::Binary;
        Ok(false)
    }
}
