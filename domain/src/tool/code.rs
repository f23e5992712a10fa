//! What language servers say of code.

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
    /// As `path:line:column`, counted from 1.
    pub fn show(&self, cwd: &Path) -> String {
        let path = self.path.strip_prefix(cwd).unwrap_or(&self.path).to_string_lossy();
        format!("{}:{}:{}", text::one_line(&path, 4096), self.line + 1, self.column + 1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    Error,
    Warn,
    Info,
    Hint,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub spot: Location,
    /// The server, and the checker inside it.
    pub source: String,
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub kind: &'static str,
    /// How many symbols it lies within.
    pub depth: usize,
    /// Of all of it, its body included, from 0.
    pub lines: std::ops::Range<usize>,
    /// False if those lines hold other code too, or if the server gave only the place of its name.
    pub fills_its_lines: bool,
}

pub fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The diagnostics of `files`, those of the others, and their counts. Empty if there are none.
pub fn report(mut diagnostics: Vec<Diagnostic>, files: &[PathBuf], cwd: &Path) -> String {
    diagnostics.sort();
    diagnostics.dedup();
    let (own, others): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| files.contains(&diagnostic.spot.path));
    let (mut report, mut summary) = (String::new(), String::new());
    for (tag, scope, listed) in [("file_diagnostics", "Current file", own), ("project_diagnostics", "Project", others)]
    {
        if listed.is_empty() {
            continue;
        }
        let _ = writeln!(report, "<{tag}>");
        for Diagnostic { severity, spot, source, code, message } in listed.iter().take(MAX_LISTED) {
            let code = if code.is_empty() { String::new() } else { format!("[{code}]") };
            let text = text::one_line(&format!("[{source}]{code} {message}"), MAX_MESSAGE_CHARS);
            let _ = writeln!(report, "{severity:?}: {} {text}", spot.show(cwd));
        }
        if listed.len() > MAX_LISTED {
            let _ = writeln!(report, "… and {} more", listed.len() - MAX_LISTED);
        }
        let _ = writeln!(report, "</{tag}>");
        let count = |severity| listed.iter().filter(|diagnostic| diagnostic.severity == severity).count();
        let _ = writeln!(summary, "{scope}: {} errors, {} warnings", count(Severity::Error), count(Severity::Warn));
    }
    if report.is_empty() { report } else { format!("{report}<diagnostic_summary>\n{summary}</diagnostic_summary>") }
}

/// What is worth telling after an edit: errors and warnings in the edited files, and errors elsewhere that are new.
pub fn caused(before: &[Diagnostic], mut after: Vec<Diagnostic>, edited: &[PathBuf]) -> Vec<Diagnostic> {
    let known: std::collections::BTreeSet<_> = before.iter().collect();
    after.retain(|diagnostic| match diagnostic.severity {
        severity if edited.contains(&diagnostic.spot.path) => severity <= Severity::Warn,
        severity => severity == Severity::Error && !known.contains(diagnostic),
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
            spot: Location { path: Path::new("/app").join(file), line, column: 1 },
            source: "ls".into(),
            code: "E1".into(),
            message: "two\nlines".into(),
        };
        let (old, edited) = (at("old", 0, Severity::Error), ["/app/a".into()]);
        let now = [(0, Severity::Warn), (4, Severity::Error), (5, Severity::Hint)]
            .map(|(line, diagnostic)| at("a", line, diagnostic));
        let after = [&now[..], &[old.clone(), at("b", 0, Severity::Error)]].concat();
        let expected = "<file_diagnostics>\nError: a:5:2 [ls][E1] two lines\nWarn: a:1:2 [ls][E1] two lines\n\
            </file_diagnostics>\n<project_diagnostics>\nError: b:1:2 [ls][E1] two lines\n</project_diagnostics>\n\
            <diagnostic_summary>\nCurrent file: 1 errors, 1 warnings\nProject: 1 errors, 0 warnings\n</diagnostic_summary>";
        assert_eq!(report(caused(&[old], after, &edited), &edited, Path::new("/app")), expected);
        assert_eq!(report(Vec::new(), &edited, Path::new("/app")), "");
    }
}
