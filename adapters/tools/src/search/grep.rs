//! The `grep` tool, which finds lines by their content.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, TrySendError};
use std::{mem, thread};

use crush_domain::permission::{ResolvedPath, is_guarded};
use crush_domain::settings::Settings;
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use crush_walk::{Entry, Next};
use globset::GlobSet;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::listing::Listing;
use super::patterns;
use super::scan::{FileKind, Findings, MAX_LINE_BYTES, Request, Scan};
use super::walk::Search;
use crate::call::{self, PathCall};
use crate::disk;

const DEFAULT_LIMIT: usize = 100;
/// How many of the files that were left out are named.
const MAX_NAMED_FILES: usize = 3;
const MAX_CONTEXT_LINES: usize = 1000;
/// The most that one call lists.
const MAX_LISTING_BYTES: usize = 30_000;
const MAX_THREADS: usize = 8;
/// Files go to the threads in batches, because waking a thread costs more than searching a small file.
const BATCH_FILES: usize = 32;
const MAX_COMPILED_BYTES: usize = 20 << 20;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grep {
    /// Regex within a line, no look-around
    pattern: String,
    /// Folder or file to search
    #[serde(default)]
    path: PathBuf,
    /// Glob of files, such as *.{ts,tsx}
    #[serde(default)]
    include: String,
    /// The pattern is plain text
    #[serde(default)]
    literal_text: bool,
    #[serde(default)]
    ignore_case: bool,
    /// Lines around each match
    #[serde(default)]
    context: usize,
    /// Give each file's count
    #[serde(default)]
    files_only: bool,
    /// Lines before or after each match, where they differ from `context`.
    #[schemars(skip)]
    before: Option<usize>,
    #[schemars(skip)]
    after: Option<usize>,
    /// The most matches or files to show.
    #[serde(default)]
    #[schemars(skip)]
    limit: usize,
}

impl PathCall for Grep {
    fn spec() -> ToolSpec {
        call::spec::<Self>("grep", "read", "Search text files, newest first.")
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.path.clone())
    }

    fn run(&self, target: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let matcher = self.matcher()?;
        let search = Search::new("grep", target, context, Some(context.settings.search.grep_timeout));
        let request = self.request(&search)?;
        let scan = Scan::new(&search, matcher, request);
        let mut guarded_files = Vec::new();
        if target.real.is_dir() {
            let filter = IncludeFilter::parse(&self.include)?;
            guarded_files = scan_folder(&search, &scan, &filter, &context.settings)?;
        } else {
            let (file, metadata) = disk::open(&target.real).map_err(|error| search.read_error(&error))?;
            if scan.search_file(&mut scan.searcher(), &target.real, file, &metadata) == FileKind::Binary {
                return Err(format!("{} is a binary file. Use a shell command.", search.display(&target.real)).into());
            }
        }
        Ok(output(&search, &scan.finish(), request, &guarded_files))
    }
}

impl Grep {
    fn request(&self, search: &Search<'_>) -> Result<Request, ToolError> {
        let lines_before = self.before.unwrap_or(self.context);
        let lines_after = self.after.unwrap_or(self.context);
        if lines_before.max(lines_after) > MAX_CONTEXT_LINES {
            return Err(format!("context may be {MAX_CONTEXT_LINES} at most. To read a file, use view.").into());
        }
        Ok(Request {
            lines_before: if self.files_only { 0 } else { lines_before },
            lines_after: if self.files_only { 0 } else { lines_after },
            files_only: self.files_only,
            limit: if self.limit == 0 { DEFAULT_LIMIT } else { self.limit },
            max_bytes: search.max_result_bytes().min(MAX_LISTING_BYTES),
        })
    }

    fn matcher(&self) -> Result<RegexMatcher, ToolError> {
        if self.pattern.is_empty() {
            return Err("The pattern is empty. To list files, use glob.".into());
        }
        // `$` matches before a CRLF, unless the pattern looks for the CR, as `\r$` does.
        let names_cr = ["\r", "\\r", "\\x0d", "\\x0D"].iter().any(|cr| self.pattern.contains(cr));
        let built = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(!names_cr)
            .line_terminator(Some(b'\n'))
            .case_insensitive(self.ignore_case)
            .fixed_strings(self.literal_text)
            .size_limit(MAX_COMPILED_BYTES)
            .dfa_size_limit(MAX_COMPILED_BYTES)
            .build(&self.pattern);
        built.map_err(|error| match error.kind() {
            grep_regex::ErrorKind::NotAllowed(_) => "A pattern cannot span lines. Search for one of them.".into(),
            _ => format!("Invalid pattern: {error}\nCorrect it, or set literal_text.").into(),
        })
    }
}

/// The files that the `include` argument selects.
enum IncludeFilter {
    All,
    Only(GlobSet),
    /// The argument began with `!`.
    Except(GlobSet),
}

impl IncludeFilter {
    fn parse(include: &str) -> Result<Self, ToolError> {
        let filter = include.strip_prefix('!').unwrap_or(include);
        if filter.trim().is_empty() {
            return Ok(Self::All);
        }
        let globs = patterns::compile([patterns::filter_to_glob(filter)])?;
        Ok(if include.starts_with('!') { Self::Except(globs) } else { Self::Only(globs) })
    }

    fn selects(&self, entry: &Entry, workspace: &Path) -> bool {
        // A glob with folders in it may start from the searched folder or from the workspace.
        let matches = |globs: &GlobSet| {
            globs.is_match(&entry.relative) || globs.is_match(entry.path.strip_prefix(workspace).unwrap_or(&entry.path))
        };
        match self {
            Self::All => true,
            Self::Only(globs) => matches(globs),
            Self::Except(globs) => !matches(globs),
        }
    }
}

/// Walks the folder on this thread and hands its files to helper threads, which are started only as they are needed.
/// Returns the files that were left out because reading them needs approval.
fn scan_folder(
    search: &Search<'_>,
    scan: &Scan<'_>,
    filter: &IncludeFilter,
    settings: &Settings,
) -> Result<Vec<PathBuf>, ToolError> {
    // If the folder itself needs approval, this call has already been given it.
    let is_approved = is_guarded("grep", search.root(), settings.for_permissions());
    let max_threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let (sender, receiver) = mpsc::sync_channel(max_threads);
    let receiver = Mutex::new(receiver);

    thread::scope(|scope| {
        // The closure owns the sender, so that an early return also closes the channel and ends the helpers.
        let sender = sender;
        let mut searcher = scan.searcher();
        let mut batch = Vec::new();
        let mut threads = 1;
        let mut guarded_files = Vec::new();
        let may_match = |entry: &Entry| entry.kind.is_dir() || filter.selects(entry, &settings.cwd);
        search.walk(may_match, |entry| {
            if entry.kind.is_file() && filter.selects(entry, &settings.cwd) {
                if !is_approved && is_guarded("grep", &entry.path, settings.for_permissions()) {
                    guarded_files.push(entry.path.clone());
                } else {
                    batch.push(entry.path.clone());
                }
            }
            if batch.len() < BATCH_FILES {
                return Next::Continue;
            }
            if threads < max_threads {
                let helper = thread::Builder::new().spawn_scoped(scope, || scan_batches(scan, &receiver));
                if helper.is_ok() {
                    threads += 1;
                }
            }
            // When the helpers have enough to do, this thread searches too.
            if let Err(TrySendError::Full(batch)) = sender.try_send(mem::take(&mut batch)) {
                scan.search_batch(&mut searcher, &batch);
            }
            Next::Continue
        })?;
        drop(sender);
        scan.search_batch(&mut searcher, &batch);
        scan_batches(scan, &receiver);
        Ok(guarded_files)
    })
}

/// Searches batches of files until the channel is closed and empty.
fn scan_batches(scan: &Scan<'_>, receiver: &Mutex<Receiver<Vec<PathBuf>>>) {
    let mut searcher = scan.searcher();
    loop {
        // The lock is released at the end of this statement, so the threads search in parallel.
        let Ok(batch) = receiver.lock().recv() else { return };
        scan.search_batch(&mut searcher, &batch);
    }
}

fn output(search: &Search<'_>, findings: &Findings, request: Request, guarded_files: &[PathBuf]) -> ToolOutput {
    let Listing { text, matches, cut_note } = if request.files_only {
        Listing::of_files(search, findings, request)
    } else {
        Listing::of_lines(search, findings, request)
    };
    let is_cut = cut_note.is_some();
    let mut notes = Vec::from_iter(cut_note);
    if !guarded_files.is_empty() {
        let mut names: Vec<_> = guarded_files.iter().map(|path| search.display(path)).collect();
        names.sort();
        names.truncate(MAX_NAMED_FILES);
        notes.push(format!(
            "Files left out because they need approval: {}, such as {}. To search one, give its path.",
            guarded_files.len(),
            names.join(", ")
        ));
    }
    if let Some(example) = &findings.first_incomplete_file {
        notes.push(format!(
            "Files not searched in full, being unreadable or having a line over {} MiB: {}, such as {}",
            MAX_LINE_BYTES >> 20,
            findings.incomplete_files,
            search.display(example)
        ));
    }
    let results = if findings.counts.is_empty() { "No matches found" } else { &text };
    let metadata = json!({"number_of_matches": matches, "truncated": is_cut || search.is_interrupted()});
    ToolOutput::new(search.report(results, notes), metadata)
}
