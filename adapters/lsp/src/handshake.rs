//! What a server is told about us and the workspace: in the handshake, and whenever it asks.

use std::path::Path;

use crush_domain::tool::integration::LspServer;
use serde_json::{Map, Value, json};
use tower_lsp::lsp_types::notification::{DidChangeConfiguration, Initialized};
use tower_lsp::lsp_types::request::{
    ApplyWorkspaceEdit, Initialize, RegisterCapability, Request, ShowMessageRequest, UnregisterCapability,
    WorkDoneProgressCreate, WorkspaceConfiguration, WorkspaceDiagnosticRefresh, WorkspaceFoldersRequest,
};
use tower_lsp::lsp_types::{
    ApplyWorkspaceEditResponse, ClientCapabilities, ClientInfo, DiagnosticClientCapabilities,
    DidChangeConfigurationParams, DocumentSymbolClientCapabilities, InitializeParams, InitializedParams,
    PublishDiagnosticsClientCapabilities, TextDocumentClientCapabilities, TextDocumentSyncClientCapabilities, Url,
    WindowClientCapabilities, WorkspaceClientCapabilities, WorkspaceEditClientCapabilities, WorkspaceFolder,
};

use crate::connection::Connection;
use crate::messages::{self, ConfigurationParams, InitializeResult};

/// The workspace's folder, and the user's settings for one server.
pub(crate) struct WorkspaceInfo {
    /// The protocol has a list of folders, of which we use one.
    folders: Vec<WorkspaceFolder>,
    init_options: Map<String, Value>,
    options: Map<String, Value>,
}

impl WorkspaceInfo {
    pub(crate) fn new(root: &Path, config: &LspServer) -> Self {
        let mut folders = Vec::new();
        if let Ok(uri) = Url::from_file_path(root) {
            folders.push(WorkspaceFolder { uri, name: root.file_name().unwrap_or_default().to_string_lossy().into() });
        }
        Self { folders, init_options: config.init_options.0.clone(), options: config.options.0.clone() }
    }

    /// Performs the handshake, and returns what the server says of itself.
    pub(crate) async fn initialize(&self, connection: &Connection) -> Result<InitializeResult, String> {
        let result = connection.request::<Initialize>(self.initialize_params()).await?;
        connection.notify::<Initialized>(InitializedParams {});
        if !self.options.is_empty() {
            let settings = self.options.clone().into();
            connection.notify::<DidChangeConfiguration>(DidChangeConfigurationParams { settings });
        }
        Ok(messages::parse(&result))
    }

    fn initialize_params(&self) -> InitializeParams {
        InitializeParams {
            process_id: Some(std::process::id()),
            client_info: Some(ClientInfo { name: "crush-rs".into(), version: Some(env!("CARGO_PKG_VERSION").into()) }),
            root_uri: self.folders.first().map(|folder| folder.uri.clone()),
            workspace_folders: Some(self.folders.clone()),
            initialization_options: Some(self.init_options.clone().into()),
            capabilities: capabilities(),
            ..Default::default()
        }
    }

    /// Returns our result for a server's request, or `None` if we do not know the request.
    pub(crate) fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        match method {
            WorkspaceConfiguration::METHOD => {
                let params: ConfigurationParams = messages::parse(params);
                Some(params.items.iter().map(|item| self.options_section(&item.section)).collect())
            }
            WorkspaceFoldersRequest::METHOD => Some(json!(self.folders)),
            // A server may not change files, because every write needs the user's permission.
            ApplyWorkspaceEdit::METHOD => {
                Some(json!(ApplyWorkspaceEditResponse { applied: false, failure_reason: None, failed_change: None }))
            }
            RegisterCapability::METHOD
            | UnregisterCapability::METHOD
            | WorkDoneProgressCreate::METHOD
            | WorkspaceDiagnosticRefresh::METHOD
            | ShowMessageRequest::METHOD => Some(Value::Null),
            _ => None,
        }
    }

    /// Returns the options under `name`, such as `python.analysis`.
    ///
    /// Users write a server's options with or without its section around them. So a top-level section that is missing
    /// stands for all of the options.
    fn options_section(&self, name: &str) -> Value {
        let all = Value::from(self.options.clone());
        let nested_path = format!("/{}", name.replace('.', "/"));
        match all.get(name).or_else(|| all.pointer(&nested_path)) {
            Some(section) => section.clone(),
            None if name.contains('.') => Value::Null,
            None => all,
        }
    }
}

/// Returns the parts of the protocol that we use.
fn capabilities() -> ClientCapabilities {
    let workspace = WorkspaceClientCapabilities {
        configuration: Some(true),
        workspace_folders: Some(true),
        workspace_edit: Some(WorkspaceEditClientCapabilities { document_changes: Some(true), ..Default::default() }),
        ..Default::default()
    };
    let text_document = TextDocumentClientCapabilities {
        synchronization: Some(TextDocumentSyncClientCapabilities { did_save: Some(true), ..Default::default() }),
        publish_diagnostics: Some(PublishDiagnosticsClientCapabilities {
            version_support: Some(true),
            ..Default::default()
        }),
        diagnostic: Some(DiagnosticClientCapabilities { dynamic_registration: Some(true), ..Default::default() }),
        document_symbol: Some(DocumentSymbolClientCapabilities {
            hierarchical_document_symbol_support: Some(true),
            ..Default::default()
        }),
        call_hierarchy: Some(Default::default()),
        definition: Some(Default::default()),
        references: Some(Default::default()),
        rename: Some(Default::default()),
        ..Default::default()
    };
    ClientCapabilities {
        workspace: Some(workspace),
        text_document: Some(text_document),
        window: Some(WindowClientCapabilities { work_done_progress: Some(true), ..Default::default() }),
        // With this, rust-analyzer reports when it has finished loading the project.
        experimental: Some(json!({"serverStatusNotification": true})),
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_handshake_holds_only_what_we_use() {
        let folder = WorkspaceFolder { uri: "file:///shop".parse().unwrap(), name: "shop".into() };
        let workspace = WorkspaceInfo { folders: vec![folder], init_options: Map::new(), options: Map::new() };
        let expected = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "crush-rs", "version": env!("CARGO_PKG_VERSION")},
            "rootUri": "file:///shop",
            "workspaceFolders": [{"uri": "file:///shop", "name": "shop"}],
            "initializationOptions": {},
            "capabilities": {
                "workspace": {
                    "configuration": true,
                    "workspaceFolders": true,
                    "workspaceEdit": {"documentChanges": true},
                },
                "textDocument": {
                    "synchronization": {"didSave": true},
                    "publishDiagnostics": {"versionSupport": true},
                    "diagnostic": {"dynamicRegistration": true},
                    "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                    "callHierarchy": {},
                    "definition": {},
                    "references": {},
                    "rename": {},
                },
                "window": {"workDoneProgress": true},
                "experimental": {"serverStatusNotification": true},
            },
        });
        assert_eq!(json!(workspace.initialize_params()), expected);
    }
}
