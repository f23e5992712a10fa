//! What a server has told us without being asked.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crush_domain::json::items;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use crate::documents::Document;
use crate::positions;

const MAX_FILES: usize = 5000;
const MAX_PER_FILE: usize = 200;

pub(crate) struct ServerReports {
    pub published: HashMap<PathBuf, Published>,
    /// What it is working on.
    tasks: HashSet<String>,
    is_loading: bool,
    /// When it last published or began or ended some work.
    pub stirred_at: Instant,
}

pub(crate) struct Published {
    pub diagnostics: Vec<Value>,
    pub version: Option<i64>,
    pub at: Instant,
}

impl ServerReports {
    pub(crate) fn new() -> Self {
        Self { published: HashMap::new(), tasks: HashSet::new(), is_loading: false, stirred_at: Instant::now() }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_loading || !self.tasks.is_empty()
    }

    /// The messages that were published before each document was last sent.
    pub(crate) fn said_before(&self, documents: &[Document]) -> Vec<Value> {
        let older = |document: &Document| self.published.get(&document.path).filter(|it| it.at < document.sent_at);
        documents.iter().filter_map(older).flat_map(|it| &it.diagnostics).map(|it| it["message"].clone()).collect()
    }

    /// Says whether it was news.
    pub(crate) fn take(&mut self, method: &str, params: &Value) -> bool {
        match (method, params["value"]["kind"].as_str()) {
            ("textDocument/publishDiagnostics", _) => {
                let Some(path) = positions::path(&params["uri"]) else { return false };
                let mut diagnostics: Vec<_> = items(&params["diagnostics"]).collect();
                diagnostics.sort_by_key(|it| it["severity"].as_u64());
                let diagnostics = diagnostics.into_iter().take(MAX_PER_FILE).cloned().collect();
                if self.published.len() < MAX_FILES || self.published.contains_key(&path) {
                    self.published.insert(
                        path,
                        Published { diagnostics, version: params["version"].as_i64(), at: Instant::now() },
                    );
                }
            }
            ("$/progress", Some("begin")) if self.tasks.len() < MAX_FILES => {
                _ = self.tasks.insert(params["token"].to_string())
            }
            ("$/progress", Some("end")) => _ = self.tasks.remove(&params["token"].to_string()),
            ("experimental/serverStatus", _) => self.is_loading = params["quiescent"] == false,
            _ => return false,
        }
        self.stirred_at = Instant::now();
        true
    }
}

/// Our answer to a server's request, if we know it.
pub(crate) fn answer(method: &str, params: &Value, options: &Map<String, Value>, folders: &Value) -> Option<Value> {
    match method {
        "workspace/configuration" => {
            Some(items(&params["items"]).map(|item| section(options, &item["section"])).collect())
        }
        "workspace/workspaceFolders" => Some(folders.clone()),
        "workspace/applyEdit" => Some(json!({"applied": false})),
        "client/registerCapability" | "client/unregisterCapability" => Some(Value::Null),
        "window/workDoneProgress/create" | "window/showMessageRequest" => Some(Value::Null),
        _ => None,
    }
}

/// Users write a server's options with its section around them, or without.
fn section(options: &Map<String, Value>, name: &Value) -> Value {
    let (whole, name) = (Value::from(options.clone()), name.as_str().unwrap_or_default());
    let inner = whole.get(name).or(whole.pointer(&format!("/{}", name.replace('.', "/")))).cloned();
    inner.unwrap_or(if name.contains('.') { Value::Null } else { whole })
}
