//! Waits for a server's diagnostics of a change, and reads them.
//!
//! For diagnostics that are pushed, the protocol has no message that says "that is all". So the end is judged from the
//! server's activity, with timeouts.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crush_domain::tool::code::{Coverage, Diagnostic, Severity};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use crate::documents::Document;
use crate::messages::{DiagnosticCode, ReportedDiagnostic, ServerInfo};
use crate::positions::Locator;
use crate::pull::Puller;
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

    /// Gets the server's diagnostics of `documents` as they were last sent, or gives up after a timeout. Returns how
    /// far it got with each.
    pub(crate) async fn collect(&self, documents: &[Document], puller: &Puller<'_>) -> Vec<Coverage> {
        let has_waited = self.has_waited.swap(true, Ordering::Relaxed);
        let timeouts = if has_waited { LATER_WAIT } else { FIRST_WAIT };
        let deadline = Instant::now() + timeouts.total;
        if !self.can_pull() {
            // A server may register its provider only once it has loaded the project.
            self.wait_for_pushed(documents, &timeouts, deadline, ServerReports::can_pull).await;
        }
        if self.can_pull() {
            let is_answered = puller.pull_all(documents, deadline).await;
            if !is_answered || self.expects_pushed(documents) {
                self.wait_for_pushed(documents, &timeouts, deadline, |_| false).await;
                puller.pull_all(documents, deadline).await;
            } else if self.reports.borrow().is_busy() && !self.has_pulled_new_error(documents) {
                // A server that is still loading the project may have answered with an empty list.
                let _ = timeout_at(deadline, self.reports.clone().wait_for(|reports| !reports.is_busy())).await;
                puller.pull_all(documents, deadline).await;
            }
        }
        let reports = self.reports.borrow();
        let is_unfinished = reports.is_busy() && Instant::now() >= deadline;
        documents.iter().map(|document| coverage(&reports, document, is_unfinished)).collect()
    }

    pub(crate) fn can_pull(&self) -> bool {
        self.reports.borrow().can_pull()
    }

    /// Pulls a file's diagnostics before any edit, so that an edit is not blamed for the errors that it already had.
    pub(crate) async fn pull_baseline(&self, documents: &[Document], puller: &Puller<'_>) {
        let mut reports = self.reports.clone();
        let _ = timeout(FIRST_WAIT.first_report, reports.wait_for(ServerReports::can_pull)).await;
        puller.pull_all(documents, Instant::now() + FIRST_WAIT.total).await;
    }

    /// Whether a server that has answered our pull is likely to push more, as rust-analyzer does after `cargo check`.
    fn expects_pushed(&self, documents: &[Document]) -> bool {
        if self.amends_reports {
            return !self.has_pulled_new_error(documents);
        }
        let reports = self.reports.borrow();
        documents
            .iter()
            .any(|document| reports.pushed.get(&document.path).is_some_and(|report| !is_up_to_date(report, document)))
    }

    fn has_pulled_new_error(&self, documents: &[Document]) -> bool {
        let reports = self.reports.borrow();
        let mut pulled = documents.iter().filter_map(|document| reports.pulled.get(&document.path));
        pulled.any(|report| self.has_new_error(report))
    }

    /// Waits until the server seems to have pushed all that it has on `documents`, or until `is_needless` holds.
    async fn wait_for_pushed(
        &self,
        documents: &[Document],
        timeouts: &Timeouts,
        deadline: Instant,
        is_needless: fn(&ServerReports) -> bool,
    ) {
        let mut reports = self.reports.clone();
        while !is_needless(&reports.borrow()) {
            let done_at = self.all_done_at(&reports.borrow_and_update(), documents, timeouts);
            let wake_at = done_at.unwrap_or(deadline).min(deadline);
            let has_new_report = matches!(timeout_at(wake_at, reports.changed()).await, Ok(Ok(())));
            if !has_new_report || Instant::now() >= deadline {
                return;
            }
        }
    }

    /// Notes what `documents` were said to have before they were last sent.
    pub(crate) fn remember_previous_messages(&self, documents: &[Document]) {
        let reports = self.reports.borrow();
        let mut messages = Vec::new();
        for document in documents {
            for report in reports.of_file(&document.path) {
                if report.received_at < document.sent_at {
                    messages.extend(report.diagnostics.iter().map(|diagnostic| diagnostic.message.clone()));
                }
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
        let report = reports.pushed.get(&document.path).filter(|report| is_up_to_date(report, document));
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
        self.has_new_error(report) || (report.version.is_some() && !self.amends_reports)
    }

    fn has_new_error(&self, report: &FileReport) -> bool {
        let mut errors = report.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
        errors.any(|error| !self.is_repeated(error))
    }

    fn is_repeated(&self, diagnostic: &ReportedDiagnostic) -> bool {
        self.previous_messages.lock().contains(&diagnostic.message)
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        let reports = self.reports.borrow();
        self.current(&reports).iter().filter(|(_, diagnostic)| diagnostic.severity() == severity).count()
    }

    pub(crate) fn list(&self) -> Vec<Diagnostic> {
        let reports = self.reports.borrow();
        let mut locator = Locator::default();
        let mut diagnostics = Vec::new();
        for (path, reported) in self.current(&reports) {
            diagnostics.extend(self.convert(reported, path, &mut locator));
        }
        diagnostics
    }

    /// Returns the diagnostics of all files, without those that may be left over from before the latest change. One
    /// that was both pulled and pushed is there once.
    fn current<'r>(&self, reports: &'r ServerReports) -> Vec<(&'r Path, &'r ReportedDiagnostic)> {
        let is_still_checking = self.amends_reports && reports.is_busy();
        let mut current = Vec::new();
        for (path, report) in &reports.pulled {
            current.extend(report.diagnostics.iter().map(|diagnostic| (path.as_path(), diagnostic)));
        }
        for (path, report) in &reports.pushed {
            let pulled = reports.pulled.get(path).map_or(&[][..], |report| &report.diagnostics);
            for diagnostic in &report.diagnostics {
                let is_left_over = is_still_checking && self.is_repeated(diagnostic);
                if !is_left_over && !pulled.iter().any(|other| other.is_same_as(diagnostic)) {
                    current.push((path, diagnostic));
                }
            }
        }
        current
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

/// How far the server has checked `document`. `is_unfinished` says that it was still working when the wait ended.
fn coverage(reports: &ServerReports, document: &Document, is_unfinished: bool) -> Coverage {
    if is_unfinished {
        Coverage::Missing
    } else if reports.of_file(&document.path).any(|report| is_up_to_date(report, document)) {
        Coverage::Current
    } else if reports.pushed.contains_key(&document.path) && !reports.can_pull() {
        Coverage::Outdated
    } else {
        Coverage::Missing
    }
}

/// Whether a report is about the document as it was last sent. Without a version, the time of its arrival decides.
fn is_up_to_date(report: &FileReport, document: &Document) -> bool {
    match report.version {
        Some(version) => version >= document.version.into(),
        None => report.received_at >= document.sent_at,
    }
}
