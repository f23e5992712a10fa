//! `grep`: lines by content.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;

use crush_domain::permission::{ResolvedPath, is_guarded};
use crush_ports::tool::{ToolContext, ToolError, ToolOutput, ToolSpec};
use crush_walk::Next;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use serde::Deserialize;
use serde_json::json;

use super::Search;
use super::scan::{Findings, MAX_LINE_BYTES, MAX_MATCHES, Scan};
use crate::call::{self, PathCall};
use crate::disk;

const MAX_THREADS: usize = 8;
/// Files go to the threads in batches, as waking one costs more than searching a small file.
const BATCH_FILES: usize = 32;
const MAX_COMPILED_BYTES: usize = 20 << 20;

#[derive(Deserialize)]
pub(crate) struct Grep {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
    #[serde(default)]
    include: String,
    #[serde(default)]
    literal_text: bool,
}

impl PathCall for Grep {
    fn spec() -> ToolSpec {
        let properties = json!({
            "pattern": {"type": "string", "description": "Regex within a line, no look-around; (?i) ignores case"},
            "path": {"type": "string", "description": "Folder or file to search"},
            "include": {"type": "string", "description": "Glob of files, such as *.{ts,tsx}"},
            "literal_text": {"type": "boolean", "description": "The pattern is plain text"},
        });
        let description = format!(
            "Search file contents. Gives up to {MAX_MATCHES} lines, newest file first. Skips binary files, and \
             hidden ones unless path names them."
        );
        call::spec("grep", "read", &description, call::object(properties, &["pattern"]))
    }

    fn path(&self) -> Result<PathBuf, ToolError> {
        Ok(self.path.clone())
    }

    fn run(&self, place: &ResolvedPath, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let matcher = self.matcher()?;
        let search = Search::new("grep", place, context, Some(context.settings.search.grep_timeout));
        let scan = Scan::new(&search, matcher);
        let mut guarded_files = 0;
        if place.real.is_dir() {
            guarded_files = self.scan_folder(&search, &scan)?;
        } else {
            let opened = disk::open(&place.real).map_err(|error| search.unreadable(&error))?;
            if scan.file(&mut Scan::searcher(), &place.real, Ok(opened)).is_binary {
                return Err(format!("{} is a binary file. Use a shell command.", search.display(&place.real)).into());
            }
        }
        Ok(output(&search, &scan.finish(), guarded_files))
    }
}

impl Grep {
    fn matcher(&self) -> Result<RegexMatcher, ToolError> {
        if self.pattern.is_empty() {
            return Err("The pattern is empty. To list files, use glob.".into());
        }
        let mut builder = RegexMatcherBuilder::new();
        // `$` matches before a CRLF, unless the pattern looks for the CR, as `\r$` does.
        let names_cr = ["\r", "\\r", "\\x0d", "\\x0D"].iter().any(|cr| self.pattern.contains(cr));
        builder.multi_line(true).crlf(!names_cr).line_terminator(Some(b'\n'));
        builder.fixed_strings(self.literal_text).size_limit(MAX_COMPILED_BYTES).dfa_size_limit(MAX_COMPILED_BYTES);
        builder.build(&self.pattern).map_err(|error| match error.kind() {
            grep_regex::ErrorKind::NotAllowed(_) => "A pattern cannot span lines. Search for one of them.".into(),
            _ => format!("Invalid pattern: {error}\nCorrect it, or set literal_text.").into(),
        })
    }

    /// Returns the number of files that it left out because reading them needs approval.
    fn scan_folder(&self, search: &Search<'_>, scan: &Scan<'_>) -> Result<usize, ToolError> {
        let settings = &search.context.settings;
        // If the folder itself needs approval, the call has it.
        let is_approved = is_guarded("grep", &search.start.real, settings.for_permissions());
        let mut guarded_files = 0;
        let (excludes, pattern) = self.include.strip_prefix('!').map_or((false, &*self.include), |rest| (true, rest));
        let globs = (!pattern.trim().is_empty()).then(|| super::compile([super::filter(pattern)])).transpose()?;
        // A glob with folders in it may start from the path or from the workspace.
        let is_wanted = |path: &Path, relative: &Path| {
            let in_workspace = || path.strip_prefix(&search.context.settings.cwd).unwrap_or(path);
            globs.as_ref().is_none_or(|globs| (globs.is_match(relative) || globs.is_match(in_workspace())) != excludes)
        };

        let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let (sender, receiver) = mpsc::sync_channel::<Vec<PathBuf>>(threads);
        let receiver = Mutex::new(receiver);
        let work = || {
            let mut searcher = Scan::searcher();
            while let Some(batch) = receiver.lock().ok().and_then(|receiver| receiver.recv().ok()) {
                scan.listed(&mut searcher, &batch);
            }
        };
        thread::scope(|scope| {
            let sender = sender;
            let (mut searcher, mut batch, mut helpers) = (Scan::searcher(), Vec::new(), 0);
            search.walk(|entry, relative| {
                if entry.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
                    return Next::Prune;
                }
                if entry.kind.is_file() && is_wanted(&entry.path, relative) {
                    if !is_approved && is_guarded("grep", &entry.path, settings.for_permissions()) {
                        guarded_files += 1;
                    } else {
                        batch.push(entry.path.clone());
                    }
                }
                if batch.len() == BATCH_FILES {
                    if helpers + 1 < threads && thread::Builder::new().spawn_scoped(scope, work).is_ok() {
                        helpers += 1;
                    }
                    // While the others have enough to do, this thread searches too.
                    if let Err(mpsc::TrySendError::Full(batch)) = sender.try_send(std::mem::take(&mut batch)) {
                        scan.listed(&mut searcher, &batch);
                    }
                }
                Next::Continue
            })?;
            drop(sender);
            scan.listed(&mut searcher, &batch);
            work();
            Ok(guarded_files)
        })
    }
}

fn output(search: &Search<'_>, findings: &Findings, guarded_files: usize) -> ToolOutput {
    let (mut listing, mut count, mut last_path) = (String::new(), 0, None);
    for (position, excerpt) in findings.matches.iter().take(MAX_MATCHES) {
        let mut entry = String::new();
        if last_path.replace(&position.path) != Some(&position.path) {
            let _ = writeln!(entry, "{}:", search.display(&position.path));
        }
        let _ = writeln!(entry, "  Line {}, Char {}: {}", position.line, excerpt.column, excerpt.text);
        if count > 0 && listing.len() + entry.len() > search.room() {
            break;
        }
        listing.push_str(&entry);
        count += 1;
    }
    let is_cut = count < findings.matches.len();
    let mut notes = Vec::new();
    if is_cut {
        notes.push(format!("Cut at {count} matches. Narrow the pattern, path or include."));
    }
    if guarded_files > 0 {
        notes
            .push(format!("Files left out because they need approval: {guarded_files}. To search one, give its path."));
    }
    if let Some(example) = &findings.first_incomplete {
        notes.push(format!(
            "Files not searched in full, being unreadable or having a line over {} MiB: {}, such as {}",
            MAX_LINE_BYTES >> 20,
            findings.incomplete,
            search.display(example)
        ));
    }
    let results = match count {
        0 => "No matches found".to_owned(),
        1 => format!("Found 1 match\n{listing}"),
        _ => format!("Found {count} matches\n{listing}"),
    };
    let metadata = json!({"number_of_matches": count, "truncated": is_cut || search.is_interrupted()});
    ToolOutput::new(search.report(&results, notes), metadata)
}
