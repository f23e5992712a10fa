//! The results of the doctor's checks, and the table that shows them.

use crush_domain::failure::Failure;
use crush_domain::text::printable;

const LEVEL_WIDTH: usize = 8;
const AREA_WIDTH: usize = 10;

/// The result of one check. A failure's hint is shown as its fix.
pub(super) enum Finding {
    Fine(String),
    /// Crush works, but something is missing.
    Warning(Failure),
    /// Crush does not work until this is fixed.
    Broken(Failure),
    /// A file or a key was found, and Crush does without it.
    Unused(String),
    /// There is nothing to check, for this reason.
    DoesNotApply(String),
    /// Something else is broken, and kept this from being checked.
    Skipped(String),
}

impl Finding {
    pub(super) fn warning(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Warning(Failure::new(problem).hint(fix))
    }

    fn to_row(&self, area: &str) -> String {
        let (level, text) = match self {
            Self::Fine(message) => ("ok", message.clone()),
            Self::Warning(failure) => ("warning", describe(failure)),
            Self::Broken(failure) => ("broken", describe(failure)),
            Self::Unused(message) => ("unused", message.clone()),
            Self::DoesNotApply(reason) => ("n/a", reason.clone()),
            Self::Skipped(reason) => ("skipped", reason.clone()),
        };
        let indent = " ".repeat(LEVEL_WIDTH + AREA_WIDTH);
        let text = printable(&text).replace('\n', &format!("\n{indent}"));
        format!("{level:<LEVEL_WIDTH$}{area:<AREA_WIDTH$}{text}\n")
    }
}

fn describe(failure: &Failure) -> String {
    match &failure.hint {
        Some(fix) => format!("{}\nfix: {fix}", failure.message),
        None => failure.message.clone(),
    }
}

/// Adds `fix` to a failure that has no hint of its own.
pub(super) fn with_default_fix(failure: Failure, fix: impl Into<String>) -> Failure {
    if failure.hint.is_some() { failure } else { failure.hint(fix) }
}

/// The findings so far, each with the name of the area that it is about.
#[derive(Default)]
pub(super) struct Checklist {
    findings: Vec<(&'static str, Finding)>,
}

impl Checklist {
    pub(super) fn add(&mut self, area: &'static str, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.findings.push((area, finding));
        }
    }

    pub(super) fn has_broken(&self) -> bool {
        self.findings.iter().any(|(_, finding)| matches!(finding, Finding::Broken(_)))
    }

    pub(super) fn text(&self) -> String {
        self.findings.iter().map(|(area, finding)| finding.to_row(area)).collect()
    }
}
