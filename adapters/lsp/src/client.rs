//! A server that is running: its connection, and what keeps its view of the workspace current.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crush_domain::tool::code::Coverage;
use parking_lot::Mutex;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::Instant;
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
use crate::pull::Puller;
use crate::reports::ServerReports;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);
/// How long a check goes on to ask what a change means for the other open files.
const OTHER_FILES_TIMEOUT: Duration = Duration::from_secs(1);

/// Our side of the conversation with one server process.
pub(crate) struct Client {
    connection: Connection,
    reports: watch::Sender<ServerReports>,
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
        let reports = watch::Sender::new(ServerReports::new());

        let handle_message = {
            let workspace = workspace.clone();
            let deps = deps.clone();
            let reports = reports.clone();
            move |method: &str, params: &_| {
                let has_changed = reports.send_if_modified(|reports| reports.record(method, params));
                if has_changed && method == PublishDiagnostics::METHOD {
                    deps.notify_changed();
                }
                workspace.answer(method, params)
            }
        };
        let log_name = settings.integrations.debug_lsp.then(|| definition.name.clone());
        let connection = Connection::open(stdout, stdin, log_name, handle_message);
        let server = workspace.initialize(&connection).await?;
        if let Some(provider) = server.capabilities.diagnostic_provider() {
            reports.send_modify(|reports| reports.add_provider(String::new(), provider));
        }
        Ok(Self {
            connection,
            diagnostics: DiagnosticsTracker::new(&definition.name, &server.server_info, reports.subscribe()),
            reports,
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
    fn sync_documents(&self, paths: &[PathBuf]) -> Vec<Document> {
        self.documents.lock().sync(paths, &self.connection)
    }

    /// Opens a file that may soon be edited.
    pub(crate) async fn open(&self, path: PathBuf) {
        let documents = self.sync_documents(&[path]);
        self.diagnostics.pull_baseline(&documents, &self.puller()).await;
        if self.diagnostics.can_pull() {
            self.deps.notify_changed();
        }
    }

    /// Brings the server up to date, and gets its diagnostics of `paths`, or with none, of every open file. Returns
    /// how far it has checked each file that can be read.
    pub(crate) async fn check(&self, paths: &[PathBuf]) -> Vec<(PathBuf, Coverage)> {
        self.send_file_changes().await;
        let documents = self.sync_documents(paths);
        self.diagnostics.remember_previous_messages(&documents);
        let mut open = self.documents.lock().most_recent_first();
        let puller = self.puller();
        puller.forget_outdated(&open);

        let coverage = tokio::select! {
            coverage = self.diagnostics.collect(&documents, &puller) => coverage,
            _ = self.connection.wait_until_closed() => vec![Coverage::Missing; documents.len()],
        };
        if self.diagnostics.can_pull() {
            open.retain(|other| documents.iter().all(|document| document.path != other.path));
            puller.pull_in_turn(&open, Instant::now() + OTHER_FILES_TIMEOUT).await;
            self.deps.notify_changed();
        }
        documents.into_iter().map(|document| document.path).zip(coverage).collect()
    }

    fn puller(&self) -> Puller<'_> {
        Puller { connection: &self.connection, reports: &self.reports }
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
