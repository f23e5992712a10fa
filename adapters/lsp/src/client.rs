//! A server that is running: greeting it, and waiting for its verdict on a change.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crush_domain::tool::code::{Diagnostic, Severity};
use crush_ports::servers::ServerSetup;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use crate::connection::Connection;
use crate::definitions::Definition;
use crate::documents::{Document, Documents};
use crate::file_changes::DiskSnapshot;
use crate::positions::{self, Locator};
use crate::reports::{self, ServerReports};
use crate::{ServerDeps, lock};

/// How long a verdict is waited for.
struct Timeouts {
    in_all: Duration,
    /// From a server that shows no sign of working on it. Some say nothing when nothing has changed.
    for_a_word: Duration,
    /// After a verdict with no error, from a server that gives its verdict in stages.
    for_more: Duration,
}

const fn millis([in_all, for_a_word, for_more]: [u64; 3]) -> Timeouts {
    let ms = Duration::from_millis;
    Timeouts { in_all: ms(in_all), for_a_word: ms(for_a_word), for_more: ms(for_more) }
}

const AT_FIRST: Timeouts = millis([20_000, 4000, 1500]);
const LATER: Timeouts = millis([5000, 1000, 300]);
/// For what a change means to other files.
const AFTERTHOUGHTS: Duration = Duration::from_millis(30);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

pub(crate) struct Client {
    pub connection: Connection,
    name: String,
    reports: watch::Receiver<ServerReports>,
    documents: Mutex<Documents>,
    disk: Mutex<DiskSnapshot>,
    setup: Arc<dyn ServerSetup>,
    /// What it had said of the files of the latest change, and may repeat until it has checked them again.
    earlier: Mutex<Vec<Value>>,
    is_warm: AtomicBool,
    /// Whether it marks a verdict with a version and still adds to it.
    amends_verdicts: bool,
}

impl Client {
    pub(crate) async fn initialize(
        definition: &Definition,
        deps: Arc<ServerDeps>,
        streams: (ChildStdout, ChildStdin),
    ) -> Result<Self, String> {
        let (settings, options) = (deps.setup.settings(), definition.config.options.0.clone());
        let root = positions::uri(&settings.cwd);
        let folders = json!([{"uri": root, "name": settings.cwd.file_name().unwrap_or_default().to_string_lossy()}]);
        let greeting = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "crush-rs", "version": env!("CARGO_PKG_VERSION")},
            "rootUri": root,
            "workspaceFolders": folders,
            "initializationOptions": definition.config.init_options.0,
            "capabilities": capabilities(),
        });
        let (setup, disk) = (deps.setup.clone(), DiskSnapshot::take(settings.clone()).await.into());
        let (teller, reports) = watch::channel(ServerReports::new());
        let logged_as = settings.integrations.debug_lsp.then(|| definition.name.clone());
        let connection = Connection::open(streams, logged_as, move |method, params| {
            if teller.send_if_modified(|reports| reports.take(method, params)) && method.ends_with("Diagnostics") {
                deps.changed();
            }
            reports::answer(method, params, &options, &folders)
        });
        let answer = connection.request("initialize", greeting).await?;
        connection.notify("initialized", json!({}));
        if !definition.config.options.0.is_empty() {
            connection.notify("workspace/didChangeConfiguration", json!({"settings": definition.config.options.0}));
        }
        let amends_verdicts = answer["serverInfo"]["name"] == "rust-analyzer";
        let (name, documents) = (definition.name.clone(), Mutex::default());
        Ok(Self {
            connection,
            name,
            reports,
            documents,
            disk,
            setup,
            earlier: Mutex::default(),
            is_warm: false.into(),
            amends_verdicts,
        })
    }

    pub(crate) async fn shutdown(&self) {
        let _ = timeout(SHUTDOWN_TIMEOUT, self.connection.request("shutdown", Value::Null)).await;
        self.connection.notify("exit", Value::Null);
    }

    pub(crate) fn show(&self, paths: &[PathBuf]) -> Vec<Document> {
        lock(&self.documents).sync(paths, &self.connection)
    }

    async fn tell_of_changes(&self) {
        let now = DiskSnapshot::take(self.setup.settings()).await;
        let mut known = lock(&self.disk);
        let changes = now.changes_since(&known);
        *known = now;
        if !changes.is_empty() {
            self.connection.notify("workspace/didChangeWatchedFiles", json!({"changes": changes}));
        }
    }

    /// A server that is still loading the project answers questions with nothing.
    pub(crate) async fn prepare(&self, path: &Path) -> Result<(), String> {
        let paths = [path.to_owned()];
        self.tell_of_changes().await;
        self.show(&paths).first().ok_or("the file cannot be read, or is over 8 MiB")?;
        if !self.is_warm.load(Ordering::Relaxed) {
            self.wait_for_diagnostics(&paths).await;
        }
        Ok(())
    }

    pub(crate) async fn wait_for_diagnostics(&self, paths: &[PathBuf]) {
        self.tell_of_changes().await;
        let (documents, mut reports) = (self.show(paths), self.reports.clone());
        *lock(&self.earlier) = reports.borrow().said_before(&documents);
        let timeouts = if self.is_warm.swap(true, Ordering::Relaxed) { LATER } else { AT_FIRST };
        let deadline = Instant::now() + timeouts.in_all;
        loop {
            let done_at = self.done_at(&reports.borrow_and_update(), &documents, &timeouts);
            let has_news = timeout_at(done_at.unwrap_or(deadline).min(deadline), reports.changed()).await;
            if !matches!(has_news, Ok(Ok(()))) || Instant::now() >= deadline {
                return;
            }
        }
    }

    /// When the verdict will count as given, if nothing more is heard. `None` while the server works.
    fn done_at(&self, reports: &ServerReports, documents: &[Document], timeouts: &Timeouts) -> Option<Instant> {
        let done_at = |document: &Document| {
            let verdict = reports.published.get(&document.path);
            let verdict =
                verdict.filter(|it| it.version.map_or(it.at >= document.sent_at, |it| it >= document.version));
            let is_new_error = |it: &Value| severity(it) == Severity::Error && !self.is_repeated(it);
            let has_error = verdict.is_some_and(|it| it.diagnostics.iter().any(is_new_error));
            match verdict {
                Some(it) if has_error || (it.version.is_some() && !self.amends_verdicts) => Some(it.at + AFTERTHOUGHTS),
                _ if reports.is_busy() => None,
                Some(_) => Some(reports.stirred_at + timeouts.for_more),
                None => Some((document.sent_at + timeouts.for_a_word).max(reports.stirred_at + timeouts.for_more)),
            }
        };
        documents.iter().try_fold(Instant::now(), |latest, document| Some(latest.max(done_at(document)?)))
    }

    fn is_repeated(&self, diagnostic: &Value) -> bool {
        lock(&self.earlier).contains(&diagnostic["message"])
    }

    pub(crate) fn count(&self, wanted: Severity) -> usize {
        self.reports
            .borrow()
            .published
            .values()
            .flat_map(|it| &it.diagnostics)
            .filter(|it| severity(it) == wanted)
            .count()
    }

    pub(crate) fn diagnostics(&self) -> Vec<Diagnostic> {
        let (reports, mut locator) = (self.reports.borrow(), Locator::default());
        let all = reports.published.iter().flat_map(|(path, it)| it.diagnostics.iter().map(move |it| (path, it)));
        let diagnostic = |(path, it): (&PathBuf, &Value)| {
            let checker = it["source"].as_str().filter(|checker| !checker.eq_ignore_ascii_case(&self.name));
            Some(Diagnostic {
                severity: severity(it),
                spot: locator.spot(path, &it["range"]["start"])?,
                source: checker.map_or_else(|| self.name.clone(), |checker| format!("{} {checker}", self.name)),
                code: it["code"]
                    .as_i64()
                    .map(|code| code.to_string())
                    .or(it["code"].as_str().map(str::to_owned))
                    .unwrap_or_default(),
                message: it["message"].as_str()?.to_owned(),
            })
        };
        let is_in_doubt = self.amends_verdicts && reports.is_busy();
        all.filter(|(_, it)| !(is_in_doubt && self.is_repeated(it))).filter_map(diagnostic).collect()
    }
}

fn severity(diagnostic: &Value) -> Severity {
    match diagnostic["severity"].as_u64() {
        Some(2) => Severity::Warn,
        Some(3) => Severity::Info,
        Some(4) => Severity::Hint,
        _ => Severity::Error,
    }
}

fn capabilities() -> Value {
    json!({
        "workspace": {"configuration": true, "workspaceFolders": true, "workspaceEdit": {"documentChanges": true}},
        "textDocument": {
            "synchronization": {"didSave": true},
            "publishDiagnostics": {"versionSupport": true},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
            "callHierarchy": {},
            "definition": {},
            "references": {},
            "rename": {},
        },
        "window": {"workDoneProgress": true},
        "experimental": {"serverStatusNotification": true},
    })
}
