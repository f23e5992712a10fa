//! Waits for a server's diagnostics of a change, and reads them.
//!
//! The protocol has no message that says "that is all". So the end is judged from the server's activity, with timeouts.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crush_domain::tool::code::{Diagnostic, Severity};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::documents::Document;
use crate::messages::{DiagnosticCode, ReportedDiagnostic, ServerInfo};
use crate::positions::Locator;
use crate::reports::{FileReport, ServerReports};

/// How long diagnostics are waited for.
struct Timeouts {
    /// The limit on the whole wait.
    total: Duration,
    /// The wait for a server that shows no activity. Some servers report nothing when nothing has changed.
    first_report: Duration,
    /// The wait after the last activity, because some servers report in stages.
    quiet_period: Duration,
}

/// The first wait is longer, because the server may still be loading the project.
const FIRST_WAIT: Timeouts = Timeouts {
    total: Duration::from_secs(20),
    first_report: Duration::from_secs(4),
    quiet_period: Duration::from_millis(1500),
};
const LATER_WAIT: Timeouts = Timeouts {
    total: Duration::from_secs(5),
    first_report: Duration::from_secs(1),
    quiet_period: Duration::from_millis(300),
};
/// After a file's final report, the server gets this long to report what the change means for other files.
const OTHER_FILES_DELAY: Duration = Duration::from_millis(30);

/// Follows one server's reports.
pub(crate) struct DiagnosticsTracker {
    server_name: String,
    reports: watch::Receiver<ServerReports>,
    /// The messages that the files of the latest change had before it. The server may repeat them until it has checked
    /// those files again.
    previous_messages: Mutex<Vec<Option<String>>>,
    has_waited: AtomicBool,
    /// Whether the server adds to a report that already names the document's current version.
    amends_reports: bool,
}

impl DiagnosticsTracker {
    pub(crate) fn new(server_name: &str, server_info: &ServerInfo, reports: watch::Receiver<ServerReports>) -> Self {
        Self {
            server_name: server_name.into(),
            reports,
            previous_messages: Mutex::default(),
            has_waited: AtomicBool::new(false),
            amends_reports: server_info.name == "rust-analyzer",
        }
    }

    /// Whether the long first wait has begun, which gives the server time to load the project.
    pub(crate) fn has_waited(&self) -> bool {
        self.has_waited.load(Ordering::Relaxed)
    }

    /// Waits until the server seems to have reported on `documents` as they were last sent, or until a timeout.
    pub(crate) async fn wait_for(&self, documents: &[Document]) {
        let mut reports = self.reports.clone();
        self.remember_previous_messages(documents);
        let has_waited = self.has_waited.swap(true, Ordering::Relaxed);
        let timeouts = if has_waited { LATER_WAIT } else { FIRST_WAIT };
        let deadline = Instant::now() + timeouts.total;
        loop {
            let done_at = self.all_done_at(&reports.borrow_and_update(), documents, &timeouts);
            let wake_at = done_at.unwrap_or(deadline).min(deadline);
            let has_new_report = matches!(timeout_at(wake_at, reports.changed()).await, Ok(Ok(())));
            if !has_new_report || Instant::now() >= deadline {
                return;
            }
        }
    }

    fn remember_previous_messages(&self, documents: &[Document]) {
        let reports = self.reports.borrow();
        let mut messages = Vec::new();
        for document in documents {
            if let Some(report) = reports.files.get(&document.path)
                && report.received_at < document.sent_at
            {
                messages.extend(report.diagnostics.iter().map(|diagnostic| diagnostic.message.clone()));
            }
        }
        *self.previous_messages.lock() = messages;
    }

    /// Returns when the wait can end if nothing more is reported, or `None` while the server is working on it.
    fn all_done_at(&self, reports: &ServerReports, documents: &[Document], timeouts: &Timeouts) -> Option<Instant> {
        let mut latest = Instant::now();
        for document in documents {
            latest = latest.max(self.done_at(reports, document, timeouts)?);
        }
        Some(latest)
    }

    fn done_at(&self, reports: &ServerReports, document: &Document, timeouts: &Timeouts) -> Option<Instant> {
        let report = reports.files.get(&document.path).filter(|report| is_up_to_date(report, document));
        if let Some(report) = report
            && self.is_final(report)
        {
            return Some(report.received_at + OTHER_FILES_DELAY);
        }
        if reports.is_busy() {
            return None;
        }
        let quiet_at = reports.last_activity + timeouts.quiet_period;
        match report {
            Some(_) => Some(quiet_at),
            None => Some(quiet_at.max(document.sent_at + timeouts.first_report)),
        }
    }

    /// Whether nothing more is worth waiting for: the report has a new error, or the server will not add to it.
    fn is_final(&self, report: &FileReport) -> bool {
        let mut errors = report.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
        let has_new_error = errors.any(|error| !self.is_repeated(error));
        has_new_error || (report.version.is_some() && !self.amends_reports)
    }

    fn is_repeated(&self, diagnostic: &ReportedDiagnostic) -> bool {
        self.previous_messages.lock().contains(&diagnostic.message)
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        let reports = self.reports.borrow();
        let all = reports.files.values().flat_map(|report| &report.diagnostics);
        all.filter(|diagnostic| diagnostic.severity() == severity).count()
    }

    /// Returns the diagnostics of all files, without those that may be left over from before the latest change.
    pub(crate) fn list(&self) -> Vec<Diagnostic> {
        let reports = self.reports.borrow();
        let is_still_checking = self.amends_reports && reports.is_busy();
        let mut locator = Locator::default();
        let mut diagnostics = Vec::new();
        for (path, report) in &reports.files {
            for reported in &report.diagnostics {
                if is_still_checking && self.is_repeated(reported) {
                    continue;
                }
                if let Some(diagnostic) = self.convert(reported, path, &mut locator) {
                    diagnostics.push(diagnostic);
                }
            }
        }
        diagnostics
    }

    /// Returns `None` if the diagnostic has no message, or its file is gone.
    fn convert(&self, reported: &ReportedDiagnostic, path: &Path, locator: &mut Locator) -> Option<Diagnostic> {
        let name = &self.server_name;
        let source = match &reported.source {
            Some(checker) if !checker.eq_ignore_ascii_case(name) => format!("{name} {checker}"),
            _ => name.clone(),
        };
        let code = match &reported.code {
            Some(DiagnosticCode::Number(number)) => number.to_string(),
            Some(DiagnosticCode::Text(text)) => text.clone(),
            None => String::new(),
        };
        Some(Diagnostic {
            severity: reported.severity(),
            location: locator.locate(path, reported.range.start.into())?,
            source,
            code,
            message: reported.message.clone()?,
        })
    }
}

/// Whether a report is about the document as it was last sent. Without a version, the time of its arrival decides.
fn is_up_to_date(report: &FileReport, document: &Document) -> bool {
    match report.version {
        Some(version) => version >= document.version.into(),
        None => report.received_at >= document.sent_at,
    }
}
