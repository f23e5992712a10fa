//! Language servers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::tool::code::Severity;
use crush_net::Url;
use crush_ports::protocol::{ServerState, ServerView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{connected_at, error, is_zero};
use crate::routing::{ApiResult, Json, RequestContext, RouteTable};

pub(crate) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/lsps", "List the language servers", language_servers);
    table.add("GET ~/lsps/{lsp}/diagnostics", "Get what a language server has found, by document", diagnostics);
    table.add("POST ~/lsps/start", "Start the language servers that take a file", start);
    table.add("POST ~/lsps/stop", "Stop every language server", stop);
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct LanguageServer {
    name: String,
    /// 0 not running, 1 starting, 2 ready, 3 error, 5 disabled.
    state: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// Errors and warnings.
    #[serde(skip_serializing_if = "is_zero")]
    diagnostic_count: usize,
    connected_at: String,
}

impl From<&ServerView> for LanguageServer {
    fn from(view: &ServerView) -> Self {
        let state = match view.state {
            ServerState::Idle => 0,
            ServerState::Starting => 1,
            ServerState::Ready => 2,
            ServerState::Failed(_) | ServerState::NeedsSignIn => 3,
            ServerState::Disabled => 5,
        };
        let (name, diagnostic_count) = (view.name.clone(), view.errors + view.warnings);
        Self { name, state, error: error(view), diagnostic_count, connected_at: connected_at(view) }
    }
}

async fn language_servers(call: RequestContext, (): ()) -> ApiResult<Json<BTreeMap<String, LanguageServer>>> {
    Ok(Json(call.space()?.view().await?.language_servers.iter().map(|it| (it.name.clone(), it.into())).collect()))
}

#[derive(Serialize, JsonSchema)]
struct Diagnostic {
    range: Range,
    /// 1 error, 2 warning, 3 information, 4 hint.
    severity: u8,
    #[serde(skip_serializing_if = "is_zero")]
    code: String,
    source: String,
    message: String,
}

/// Only the start is kept, so the end is the same.
#[derive(Serialize, JsonSchema)]
struct Range {
    start: Position,
    end: Position,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Position {
    line: usize,
    character: usize,
}

async fn diagnostics(call: RequestContext, (): ()) -> ApiResult<Json<BTreeMap<String, Vec<Diagnostic>>>> {
    let mut by_document = BTreeMap::<_, Vec<_>>::new();
    for it in call.space()?.api().diagnostics(&call.parameter("lsp")?)? {
        let (start, uri) =
            (Position { line: it.spot.line, character: it.spot.column }, Url::from_file_path(&it.spot.path));
        let severity = match it.severity {
            Severity::Error => 1,
            Severity::Warn => 2,
            Severity::Info => 3,
            Severity::Hint => 4,
        };
        let found = Diagnostic {
            range: Range { start, end: start },
            severity,
            code: it.code,
            source: it.source,
            message: it.message,
        };
        by_document.entry(uri.map(String::from).unwrap_or_default()).or_default().push(found);
    }
    Ok(Json(by_document))
}

#[derive(Deserialize, JsonSchema)]
struct FilePath {
    path: PathBuf,
}

async fn start(call: RequestContext, Json(FilePath { path }): Json<FilePath>) -> ApiResult<()> {
    Ok(call.space()?.api().start_language_servers(&path)?)
}

async fn stop(call: RequestContext, (): ()) -> ApiResult<()> {
    call.space()?.api().stop_language_servers().await;
    Ok(())
}
