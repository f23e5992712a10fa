//! Records what a server reports: its diagnostics, whether it has to be asked for them, and whether it is busy.
//!
//! A server *pushes* diagnostics when it sends them unasked. Otherwise we *pull* them with a request. Some do both.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::time::Instant;
use tower_lsp::lsp_types::notification::{Notification, Progress, PublishDiagnostics};
use tower_lsp::lsp_types::request::{DocumentDiagnosticRequest, RegisterCapability, Request, UnregisterCapability};

use crate::messages::{
    self, DiagnosticProvider, ProgressParams, ProgressStage, PublishDiagnosticsParams, RegistrationParams,
    ReportedDiagnostic, ServerStatusParams,
};

const MAX_FILES: usize = 5000;
const MAX_PROVIDERS: usize = 50;
const MAX_TASKS: usize = 5000;
const MAX_DIAGNOSTICS_PER_FILE: usize = 200;
/// rust-analyzer's own notification, which the protocol does not define.
const SERVER_STATUS: &str = "experimental/serverStatus";

/// All that one server has reported so far.
pub(crate) struct ServerReports {
    pub pushed: HashMap<PathBuf, FileReport>,
    /// Only open files are here, since no others are asked about.
    pub pulled: HashMap<PathBuf, FileReport>,
    /// The sources that diagnostics can be pulled from, by the ids of their registrations.
    providers: BTreeMap<String, DiagnosticProvider>,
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

impl FileReport {
    pub(crate) fn new(mut diagnostics: Vec<ReportedDiagnostic>, version: Option<i64>) -> Self {
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        diagnostics.truncate(MAX_DIAGNOSTICS_PER_FILE);
        diagnostics.shrink_to_fit();
        Self { diagnostics, version, received_at: Instant::now() }
    }
}

impl ServerReports {
    pub(crate) fn new() -> Self {
        Self {
            pushed: HashMap::new(),
            pulled: HashMap::new(),
            providers: BTreeMap::new(),
            tasks: HashSet::new(),
            is_loading: false,
            last_activity: Instant::now(),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_loading || !self.tasks.is_empty()
    }

    /// What has been pulled and what has been pushed for one file.
    pub(crate) fn of_file(&self, path: &Path) -> impl Iterator<Item = &FileReport> {
        [self.pulled.get(path), self.pushed.get(path)].into_iter().flatten()
    }

    pub(crate) fn can_pull(&self) -> bool {
        !self.providers.is_empty()
    }

    /// The sources to pull from. One that is registered twice is named once.
    pub(crate) fn providers(&self) -> Vec<DiagnosticProvider> {
        let mut distinct = Vec::new();
        for provider in self.providers.values() {
            if !distinct.contains(provider) {
                distinct.push(provider.clone());
            }
        }
        distinct
    }

    pub(crate) fn add_provider(&mut self, id: String, provider: DiagnosticProvider) {
        if self.providers.len() < MAX_PROVIDERS {
            self.providers.insert(id, provider);
        }
    }

    /// Records a message from the server. Returns whether it was a report, and so counts as activity.
    pub(crate) fn record(&mut self, method: &str, params: &Value) -> bool {
        match method {
            PublishDiagnostics::METHOD => {
                let params: PublishDiagnosticsParams = messages::parse(params);
                let Some(path) = params.path else { return false };
                if self.pushed.len() < MAX_FILES || self.pushed.contains_key(&path) {
                    self.pushed.insert(path, FileReport::new(params.diagnostics, params.version));
                }
            }
            RegisterCapability::METHOD | UnregisterCapability::METHOD => {
                let mut changes = messages::parse::<RegistrationParams>(params).registrations;
                changes.retain(|change| change.method == DocumentDiagnosticRequest::METHOD);
                if changes.is_empty() {
                    return false;
                }
                for change in changes {
                    if method == RegisterCapability::METHOD {
                        self.add_provider(change.id, change.register_options);
                    } else {
                        self.providers.remove(&change.id);
                    }
                }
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

    #[test]
    fn diagnostics_can_be_pulled_while_a_provider_is_registered() {
        let mut reports = ServerReports::new();
        let entry = |id: &str| json!({"id": id, "method": "textDocument/diagnostic"});
        let unrelated = json!({"id": "c", "method": "workspace/didChangeWatchedFiles"});
        reports.record("client/registerCapability", &json!({"registrations": [entry("a"), entry("b"), unrelated]}));
        assert_eq!(reports.providers().len(), 1);
        for (id, can_pull) in [("a", true), ("b", false)] {
            reports.record("client/unregisterCapability", &json!({"unregisterations": [entry(id)]}));
            assert_eq!(reports.can_pull(), can_pull);
        }
    }
}
