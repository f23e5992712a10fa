//! The routes for language servers and their diagnostics.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crush_domain::tool::code::{self, Severity};
use crush_net::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ApiResult;
use crate::payload::go::is_zero;
use crate::payload::servers::LanguageServer;
use crate::routing::{Json, RequestContext, RouteTable};

pub(super) fn add_routes(table: &mut RouteTable) {
    table.add("GET ~/lsps", "List the language servers", list_servers);
    table.add("GET ~/lsps/{lsp}/diagnostics", "Get what a language server has found, by document", get_diagnostics);
    table.add("POST ~/lsps/start", "Start the language servers that take a file", start_servers);
    table.add("POST ~/lsps/stop", "Stop every language server", stop_servers);
}

async fn list_servers(context: RequestContext, _: ()) -> ApiResult<Json<BTreeMap<String, LanguageServer>>> {
    let servers = context.engine()?.view().await?.language_servers;
    Ok(Json(servers.iter().map(|server| (server.name.clone(), server.into())).collect()))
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

impl From<code::Diagnostic> for Diagnostic {
    fn from(diagnostic: code::Diagnostic) -> Self {
        let start = Position { line: diagnostic.location.line, character: diagnostic.location.column };
        Self {
            range: Range { start, end: start },
            severity: match diagnostic.severity {
                Severity::Error => 1,
                Severity::Warn => 2,
                Severity::Info => 3,
                Severity::Hint => 4,
            },
            code: diagnostic.code,
            source: diagnostic.source,
            message: diagnostic.message,
        }
    }
}

async fn get_diagnostics(context: RequestContext, _: ()) -> ApiResult<Json<BTreeMap<String, Vec<Diagnostic>>>> {
    let engine = context.engine()?;
    let server = context.parameter("lsp")?;
    let mut by_uri: BTreeMap<String, Vec<Diagnostic>> = BTreeMap::new();
    for diagnostic in engine.rest_api().diagnostics(&server)? {
        let uri = Url::from_file_path(&diagnostic.location.path).map(String::from).unwrap_or_default();
        by_uri.entry(uri).or_default().push(diagnostic.into());
    }
    Ok(Json(by_uri))
}

#[derive(Deserialize, JsonSchema)]
struct FilePath {
    path: PathBuf,
}

async fn start_servers(context: RequestContext, Json(body): Json<FilePath>) -> ApiResult<()> {
    Ok(context.engine()?.rest_api().start_language_servers(&body.path)?)
}

async fn stop_servers(context: RequestContext, _: ()) -> ApiResult<()> {
    context.engine()?.rest_api().stop_language_servers().await;
    Ok(())
}
