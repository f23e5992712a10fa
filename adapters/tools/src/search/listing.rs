//! Writes what `grep` has found as text for the model, in ripgrep's layout.

use std::cmp::Reverse;
use std::fmt::Write;

use super::scan::{Findings, Request};
use super::walk::Search;

/// The most files whose counts follow a listing that was cut.
const MAX_COUNTED_FILES: usize = 40;
/// A call that asks for a few matches gets the counts of no more files than that, but of at least this many.
const MIN_COUNTED_FILES: usize = 5;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) text: String,
    /// How many matching lines the text shows or counts.
    pub(super) matches: usize,
    /// What the text leaves out, if it was cut.
    pub(super) cut_note: Option<String>,
}

impl Listing {
    /// Lists the files that fit, and always the first, each with its number of matching lines.
    pub(super) fn of_files(search: &Search<'_>, findings: &Findings, request: Request) -> Self {
        let mut listing = Self::default();
        for (index, (file, count)) in findings.counts.iter().enumerate() {
            let line = format!("{}:{count}\n", search.display(&file.path));
            if index == request.limit || (index > 0 && listing.text.len() + line.len() > request.max_bytes) {
                listing.cut_note = Some(format!(
                    "Cut at {index} of {} files, which have {} matches. Narrow the pattern, path or include.",
                    findings.counts.len(),
                    findings.total()
                ));
                break;
            }
            listing.text += &line;
            listing.matches += count;
        }
        listing
    }

    /// Lists the matches that fit, and always the first, under the names of their files.
    pub(super) fn of_lines(search: &Search<'_>, findings: &Findings, request: Request) -> Self {
        let mut listing = Self::default();
        // The rest of the room is for the counts of what is not shown.
        let max_bytes = request.max_bytes / 8 * 7;
        let mut unshown = Vec::new();
        for (file, &count) in &findings.counts {
            let name = search.display(&file.path);
            let mut shown = 0;
            if unshown.is_empty()
                && let Some(excerpts) = findings.excerpts.get(file)
            {
                shown = listing.add_file(&name, excerpts, request.limit, max_bytes);
            }
            if shown < count {
                unshown.push((name, count - shown));
            }
        }
        if !unshown.is_empty() {
            let max_files = request.limit.clamp(MIN_COUNTED_FILES, MAX_COUNTED_FILES);
            let counts = describe_unshown(unshown, max_files, request.max_bytes - max_bytes);
            listing.cut_note =
                Some(format!("Cut at {} of {} matches. Not shown:{counts}", listing.matches, findings.total()));
        }
        listing
    }

    /// Adds as many of a file's excerpts as fit, and returns their number.
    fn add_file(&mut self, name: &str, excerpts: &[String], max_matches: usize, max_bytes: usize) -> usize {
        let mut heading = if self.text.is_empty() { format!("{name}\n") } else { format!("\n{name}\n") };
        for (index, excerpt) in excerpts.iter().enumerate() {
            let length = self.text.len() + heading.len() + excerpt.len();
            if self.matches == max_matches || (self.matches > 0 && length > max_bytes) {
                return index;
            }
            self.text += &heading;
            self.text += excerpt;
            self.matches += 1;
            heading.clear();
        }
        excerpts.len()
    }
}

/// Gives a line to each file with its count, the highest first, and one line to all those that do not fit.
fn describe_unshown(mut files: Vec<(String, usize)>, max_files: usize, max_bytes: usize) -> String {
    files.sort_by_key(|(_, count)| Reverse(*count));
    let mut text = String::new();
    for (index, (name, count)) in files.iter().enumerate() {
        if index == max_files || text.len() + name.len() > max_bytes {
            let rest: usize = files[index..].iter().map(|(_, count)| count).sum();
            let _ = write!(text, "\n{rest} in {} more files", files.len() - index);
            break;
        }
        let _ = write!(text, "\n{name}:{count}");
    }
    text
}
