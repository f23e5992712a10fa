//! Asks a server for the diagnostics of open files, which the protocol calls pulling them.

use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tower_lsp::lsp_types::request::{DocumentDiagnosticRequest, Request};

use crate::connection::Connection;
use crate::documents::Document;
use crate::messages::{self, DiagnosticProvider, ReportedDiagnostic};
use crate::reports::{FileReport, ServerReports};

/// Asks one server, and records its answers.
pub(crate) struct Puller<'a> {
    pub connection: &'a Connection,
    pub reports: &'a watch::Sender<ServerReports>,
}

impl Puller<'_> {
    /// Pulls the diagnostics of all `documents` at once. Returns whether each was answered before the `deadline`.
    pub(crate) async fn pull_all(&self, documents: &[Document], deadline: Instant) -> bool {
        let answers = timeout_at(deadline, join_all(documents.iter().map(|document| self.pull(document)))).await;
        answers.is_ok_and(|answers| !answers.contains(&false))
    }

    /// Pulls for one document after another, so that the server is not left with a backlog at the `deadline`.
    pub(crate) async fn pull_in_turn(&self, documents: &[Document], deadline: Instant) {
        for document in documents {
            if timeout_at(deadline, self.pull(document)).await.is_err() {
                return;
            }
        }
    }

    /// Forgets what was pulled for files that have been changed or closed since. The server will not withdraw it.
    pub(crate) fn forget_outdated(&self, open: &[Document]) {
        self.reports.send_modify(|reports| {
            reports.pulled.retain(|path, report| {
                open.iter().any(|document| document.path == *path && report.version == Some(document.version.into()))
            });
        });
    }

    /// Returns whether any provider answered. One may refuse because it is meant for another language.
    async fn pull(&self, document: &Document) -> bool {
        let providers = self.reports.borrow().providers();
        let answers = join_all(providers.iter().map(|provider| self.ask(provider, document))).await;
        if answers.iter().all(Option::is_none) {
            return false;
        }
        let report = FileReport::new(answers.into_iter().flatten().flatten().collect(), Some(document.version.into()));
        self.reports.send_modify(|reports| {
            let is_overtaken = reports.pulled.get(&document.path).is_some_and(|known| known.version > report.version);
            if !is_overtaken {
                reports.pulled.insert(document.path.clone(), report);
            }
        });
        true
    }

    /// No earlier result is named in the request, so a valid answer is a full list and never just "unchanged".
    async fn ask(&self, provider: &DiagnosticProvider, document: &Document) -> Option<Vec<ReportedDiagnostic>> {
        // `lsp_types` would send `null` for the fields that are not set, which strict servers refuse.
        let mut params = json!({"textDocument": {"uri": document.uri}});
        if let Some(identifier) = &provider.identifier {
            params["identifier"] = identifier.as_str().into();
        }
        let answer = self.connection.request_json(DocumentDiagnosticRequest::METHOD, params).await.ok()?;
        let list = answer.get("items").filter(|list| list.is_array())?;
        Some(messages::parse_list(list))
    }
}
