//! The locations, symbols and diagnostics that language servers report, and how diagnostics are shown to a model.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::text;

const MAX_LISTED: usize = 10;
const MAX_MESSAGE_CHARS: usize = 400;

/// A place in a file. Both numbers start at 0, and the column counts characters.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
}

impl Location {
    /// Formats the location as `path:line:column`, counted from 1.
    pub fn show(&self, cwd: &Path) -> String {
        let path = self.path.strip_prefix(cwd).unwrap_or(&self.path).to_string_lossy();
        format!("{}:{}:{}", text::one_line(&path, 4096), self.line + 1, self.column + 1)
    }
}

/// How serious a diagnostic is. The most serious sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warn,
    Info,
    Hint,
}

/// A problem that a language server found in a file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    #[serde(rename = "spot")]
    pub location: Location,
    /// The name of the server, and of the checker inside it.
    pub source: String,
    pub code: String,
    pub message: String,
}

/// A named item in a file, such as a function or a type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub kind: &'static str,
    /// How many other symbols enclose this one.
    pub depth: usize,
    /// The lines of the whole symbol, including its body, counted from 0.
    pub lines: std::ops::Range<usize>,
    /// Whether `lines` hold this symbol and nothing else. It is also false if the server gave only the position of the
    /// name.
    pub fills_its_lines: bool,
}

/// How far the diagnostics that a server has given for a file can be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The server has checked the file as it is now.
    Current,
    /// The server has said nothing since the file changed. Some servers do so when a file is still free of problems.
    Outdated,
    /// The server has failed, has never reported on the file, or is still working.
    Missing,
}

/// The outcome of asking one server to check one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileCheck {
    pub server: String,
    pub path: PathBuf,
    pub coverage: Coverage,
}

impl FileCheck {
    /// Warns the model not to take the server's silence for a clean file. Returns `None` if the server has spoken.
    fn caveat(&self, cwd: &Path) -> Option<String> {
        let server = &self.server;
        let file = text::one_line(&self.path.strip_prefix(cwd).unwrap_or(&self.path).to_string_lossy(), 4096);
        match self.coverage {
            Coverage::Current => None,
            Coverage::Outdated => {
                Some(format!("{server} has said nothing about {file} since it changed, so it may not have checked it."))
            }
            Coverage::Missing => Some(format!("{server} has not checked {file}, which may have problems.")),
        }
    }
}

/// Adds to a report a line for each file on which a server has been silent.
pub fn with_caveats(report: String, checks: &[FileCheck], cwd: &Path) -> String {
    let mut lines: Vec<_> = checks.iter().filter_map(|check| check.caveat(cwd)).take(MAX_LISTED).collect();
    if !report.is_empty() {
        lines.insert(0, report);
    }
    lines.join("\n")
}

/// Whether `c` can be part of an identifier.
pub fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Formats the diagnostics for a model: those of `files`, those of other files, and their counts. The result is empty
/// if there are none.
pub fn report(mut diagnostics: Vec<Diagnostic>, files: &[PathBuf], cwd: &Path) -> String {
    diagnostics.sort();
    diagnostics.dedup();
    let (own, others): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| files.contains(&diagnostic.location.path));
    let mut report = String::new();
    let mut summary = String::new();
    if !own.is_empty() {
        write_list(&mut report, "file_diagnostics", &own, cwd);
        write_counts(&mut summary, "Current file", &own);
    }
    if !others.is_empty() {
        write_list(&mut report, "project_diagnostics", &others, cwd);
        write_counts(&mut summary, "Project", &others);
    }
    if report.is_empty() { report } else { format!("{report}<diagnostic_summary>\n{summary}</diagnostic_summary>") }
}

fn write_list(out: &mut String, tag: &str, diagnostics: &[&Diagnostic], cwd: &Path) {
    let _ = writeln!(out, "<{tag}>");
    for Diagnostic { severity, location, source, code, message } in diagnostics.iter().take(MAX_LISTED) {
        let code = if code.is_empty() { String::new() } else { format!("[{code}]") };
        let description = text::one_line(&format!("[{source}]{code} {message}"), MAX_MESSAGE_CHARS);
        let _ = writeln!(out, "{severity:?}: {} {description}", location.show(cwd));
    }
    if diagnostics.len() > MAX_LISTED {
        let _ = writeln!(out, "… and {} more", diagnostics.len() - MAX_LISTED);
    }
    let _ = writeln!(out, "</{tag}>");
}

fn write_counts(out: &mut String, scope: &str, diagnostics: &[&Diagnostic]) {
    let count = |severity| diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count();
    let _ = writeln!(out, "{scope}: {} errors, {} warnings", count(Severity::Error), count(Severity::Warn));
}

/// Keeps the diagnostics that are worth reporting after an edit: errors and warnings in the edited files, and new
/// errors elsewhere.
pub fn caused(before: &[Diagnostic], mut after: Vec<Diagnostic>, edited: &[PathBuf]) -> Vec<Diagnostic> {
    let known: std::collections::BTreeSet<_> = before.iter().collect();
    after.retain(|diagnostic| {
        if edited.contains(&diagnostic.location.path) {
            diagnostic.severity <= Severity::Warn
        } else {
            diagnostic.severity == Severity::Error && !known.contains(diagnostic)
        }
    });
    after
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_reports_its_own_problems_and_new_errors_elsewhere() {
        let at = |file: &str, line, severity| Diagnostic {
            severity,
            location: Location { path: Path::new("/app").join(file), line, column: 1 },
            source: "ls".into(),
            code: "E1".into(),
            message: "two\nlines".into(),
        };
        let old = at("old", 0, Severity::Error);
        let edited = ["/app/a".into()];
        let after = vec![
            at("a", 0, Severity::Warn),
            at("a", 4, Severity::Error),
            at("a", 5, Severity::Hint),
            old.clone(),
            at("b", 0, Severity::Error),
        ];
        let expected = "<file_diagnostics>\nError: a:5:2 [ls][E1] two lines\nWarn: a:1:2 [ls][E1] two lines\n\
            </file_diagnostics>\n<project_diagnostics>\nError: b:1:2 [ls][E1] two lines\n</project_diagnostics>\n\
            <diagnostic_summary>\nCurrent file: 1 errors, 1 warnings\nProject: 1 errors, 0 warnings\n</diagnostic_summary>";
        assert_eq!(report(caused(&[old], after, &edited), &edited, Path::new("/app")), expected);
        assert_eq!(report(Vec::new(), &edited, Path::new("/app")), "");
    }
}
