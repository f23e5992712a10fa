//! A server that is running: its connection, and what keeps its view of the workspace current.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;
use tower_lsp::lsp_types::DidChangeWatchedFilesParams;
use tower_lsp::lsp_types::notification::{DidChangeWatchedFiles, Exit, Notification, PublishDiagnostics};
use tower_lsp::lsp_types::request::Shutdown;

use crate::connection::Connection;
use crate::definitions::Definition;
use crate::deps::ServerDeps;
use crate::diagnostics::DiagnosticsTracker;
use crate::documents::{Document, OpenDocuments};
use crate::file_changes::DiskSnapshot;
use crate::handshake::WorkspaceInfo;
use crate::reports::ServerReports;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

/// Our side of the conversation with one server process.
pub(crate) struct Client {
    connection: Connection,
    diagnostics: DiagnosticsTracker,
    documents: Mutex<OpenDocuments>,
    /// The workspace's files as they were when the server was last told of changes.
    disk: Mutex<DiskSnapshot>,
    deps: Arc<ServerDeps>,
}

impl Client {
    /// Connects to a process that has just started, and performs the protocol's handshake.
    pub(crate) async fn initialize(
        definition: &Definition,
        deps: Arc<ServerDeps>,
        stdout: ChildStdout,
        stdin: ChildStdin,
    ) -> Result<Self, String> {
        let settings = deps.setup.settings();
        let workspace = Arc::new(WorkspaceInfo::new(&settings.cwd, &definition.config));
        let disk = DiskSnapshot::take(settings.clone()).await;
        let (reports_sender, reports) = watch::channel(ServerReports::new());

        let handle_message = {
            let workspace = workspace.clone();
            let deps = deps.clone();
            move |method: &str, params: &_| {
                let has_changed = reports_sender.send_if_modified(|reports| reports.record(method, params));
                if has_changed && method == PublishDiagnostics::METHOD {
                    deps.notify_changed();
                }
                workspace.answer(method, params)
            }
        };
        let log_name = settings.integrations.debug_lsp.then(|| definition.name.clone());
        let connection = Connection::open(stdout, stdin, log_name, handle_message);
        let server_info = workspace.initialize(&connection).await?;
        Ok(Self {
            connection,
            diagnostics: DiagnosticsTracker::new(&definition.name, &server_info, reports),
            documents: Mutex::default(),
            disk: Mutex::new(disk),
            deps,
        })
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(crate) fn diagnostics(&self) -> &DiagnosticsTracker {
        &self.diagnostics
    }

    /// Asks the server to exit, whether or not it agrees in time to shut down.
    pub(crate) async fn shutdown(&self) {
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.connection.request::<Shutdown>(())).await;
        self.connection.notify::<Exit>(());
    }

    /// Opens `paths` and sends what has changed in any open file. See `OpenDocuments::sync`.
    pub(crate) fn sync_documents(&self, paths: &[PathBuf]) -> Vec<Document> {
        self.documents.lock().sync(paths, &self.connection)
    }

    /// Brings the server up to date, and waits for its diagnostics of `paths`, or with none, of every open file.
    pub(crate) async fn check(&self, paths: &[PathBuf]) {
        self.send_file_changes().await;
        let documents = self.sync_documents(paths);
        self.diagnostics.wait_for(&documents).await;
    }

    /// Brings the server up to date for a question about `path`.
    pub(crate) async fn prepare_for_question(&self, path: &Path) -> Result<(), String> {
        let paths = [path.to_owned()];
        self.send_file_changes().await;
        let opened = self.sync_documents(&paths);
        if opened.is_empty() {
            return Err("the file cannot be read, or is over 8 MiB".into());
        }
        // A server that is still loading the project answers with nothing. Its first diagnostics show that it is done.
        if !self.diagnostics.has_waited() {
            self.check(&paths).await;
        }
        Ok(())
    }

    /// Tells the server which files of the workspace have been created, changed or deleted.
    async fn send_file_changes(&self) {
        let current = DiskSnapshot::take(self.deps.setup.settings()).await;
        let mut known = self.disk.lock();
        let changes = current.changes_since(&known);
        *known = current;
        if !changes.is_empty() {
            self.connection.notify::<DidChangeWatchedFiles>(DidChangeWatchedFilesParams { changes });
        }
    }
}
