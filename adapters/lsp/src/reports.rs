//! Records what a server reports without being asked: its diagnostics, and whether it is busy.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde_json::Value;
use tokio::time::Instant;
use tower_lsp::lsp_types::notification::{Notification, Progress, PublishDiagnostics};

use crate::messages::{
    self, ProgressParams, ProgressStage, PublishDiagnosticsParams, ReportedDiagnostic, ServerStatusParams,
};

const MAX_FILES: usize = 5000;
const MAX_TASKS: usize = 5000;
const MAX_DIAGNOSTICS_PER_FILE: usize = 200;
/// rust-analyzer's own notification, which the protocol does not define.
const SERVER_STATUS: &str = "experimental/serverStatus";

/// All that one server has reported so far.
pub(crate) struct ServerReports {
    pub files: HashMap<PathBuf, FileReport>,
    /// The tokens of the tasks that the server has begun and not ended.
    tasks: HashSet<String>,
    is_loading: bool,
    /// When the server last published diagnostics, or began or ended some work.
    pub last_activity: Instant,
}

/// The latest diagnostics of one file, the most severe first.
pub(crate) struct FileReport {
    pub diagnostics: Vec<ReportedDiagnostic>,
    /// The version of the document that was checked, if the server tells it.
    pub version: Option<i64>,
    pub received_at: Instant,
}

impl ServerReports {
    pub(crate) fn new() -> Self {
        Self { files: HashMap::new(), tasks: HashSet::new(), is_loading: false, last_activity: Instant::now() }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_loading || !self.tasks.is_empty()
    }

    /// Records a message from the server. Returns whether it was a report, and so counts as activity.
    pub(crate) fn record(&mut self, method: &str, params: &Value) -> bool {
        match method {
            PublishDiagnostics::METHOD => {
                let params: PublishDiagnosticsParams = messages::parse(params);
                let Some(path) = params.path else { return false };
                self.record_diagnostics(path, params.version, params.diagnostics);
            }
            Progress::METHOD => {
                let progress: ProgressParams = messages::parse(params);
                let token = progress.token.to_string();
                match progress.value {
                    Some(ProgressStage::Begin) if self.tasks.len() < MAX_TASKS => self.tasks.insert(token),
                    Some(ProgressStage::End) => self.tasks.remove(&token),
                    _ => return false,
                };
            }
            SERVER_STATUS => {
                let status: ServerStatusParams = messages::parse(params);
                self.is_loading = status.quiescent == Some(false);
            }
            _ => return false,
        }
        self.last_activity = Instant::now();
        true
    }

    fn record_diagnostics(&mut self, path: PathBuf, version: Option<i64>, mut diagnostics: Vec<ReportedDiagnostic>) {
        if self.files.len() >= MAX_FILES && !self.files.contains_key(&path) {
            return;
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        diagnostics.truncate(MAX_DIAGNOSTICS_PER_FILE);
        diagnostics.shrink_to_fit();
        self.files.insert(path, FileReport { diagnostics, version, received_at: Instant::now() });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_is_busy_from_the_beginning_of_a_task_to_its_end() {
        let mut reports = ServerReports::new();
        for (kind, is_activity, is_busy) in [("begin", true, true), ("report", false, true), ("end", true, false)] {
            let params = json!({"token": 1, "value": {"kind": kind, "title": "Indexing"}});
            assert_eq!(reports.record("$/progress", &params), is_activity, "{kind}");
            assert_eq!(reports.is_busy(), is_busy, "{kind}");
        }
    }
}
