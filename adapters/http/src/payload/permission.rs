//! A permission request as the REST API shows it.

use std::path::Path;

use crush_domain::session::SessionId;
use crush_ports::protocol::{PermissionRequest, Preview};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Permission {
    id: String,
    session_id: String,
    tool_call_id: String,
    tool_name: String,
    description: String,
    action: String,
    /// `file_path`, `old_content` and `new_content` for a change to one file, null for several, and else the call's arguments.
    params: Value,
    path: String,
}

impl Permission {
    /// `workspace_path` is shown as the path of a request that has no single path of its own.
    pub(crate) fn new(session: &SessionId, request: &PermissionRequest, workspace_path: &Path) -> Self {
        let path = match &request.preview {
            Preview::Change { path, .. } | Preview::Read { path } | Preview::Command { dir: path, .. } => path,
            Preview::Changes { .. } | Preview::Request { .. } => workspace_path,
        };
        let params = match &request.preview {
            Preview::Change { path, before, after } => json!({
                "file_path": path.to_string_lossy(),
                "old_content": before.as_deref().unwrap_or_default(),
                "new_content": after,
            }),
            Preview::Changes { .. } => Value::Null,
            Preview::Read { .. } | Preview::Command { .. } | Preview::Request { .. } => request.input.clone(),
        };
        Self {
            id: request.id.0.clone(),
            session_id: session.0.clone(),
            tool_call_id: request.call_id.clone(),
            tool_name: request.tool.clone(),
            description: format!("{} {}", request.tool, request.reason),
            action: request.action.clone(),
            params,
            path: path.to_string_lossy().into(),
        }
    }
}
