//! How a tool call looks in an editor.

use std::path::Path;

use agent_client_protocol_schema::v1::{
    self as acp, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use crush_domain::extension::subagent;
use crush_domain::session::message::{ToolCall, ToolResult};
use crush_domain::tool::builtin;
use crush_ports::protocol::{PermissionRequest, Preview};
use serde_json::Value;

fn kind(tool: &str) -> ToolKind {
    match tool {
        _ if builtin::writes_files(tool) => ToolKind::Edit,
        "view" | "job_output" => ToolKind::Read,
        "glob" | "grep" | "ls" | "recall" | "sourcegraph" => ToolKind::Search,
        "bash" | "job_kill" => ToolKind::Execute,
        "fetch" | "agentic_fetch" => ToolKind::Fetch,
        "agent" | "todos" => ToolKind::Think,
        _ if tool.starts_with("lsp_") => ToolKind::Search,
        _ => ToolKind::Other,
    }
}

fn title(call: &ToolCall) -> String {
    format!("{} {}", call.name, subagent::subject(call)).trim_end().to_owned()
}

pub(crate) fn update(id: String, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields))
}

pub(crate) fn started(id: String, call: &ToolCall, cwd: &Path) -> acp::ToolCall {
    let input: Value = serde_json::from_str(&call.input).unwrap_or_else(|_| call.input.as_str().into());
    let locations = input["file_path"].as_str().map(|path| acp::ToolCallLocation::new(cwd.join(path)));
    acp::ToolCall::new(id, title(call))
        .kind(kind(&call.name))
        .locations(locations.into_iter().collect())
        .raw_input(input)
}

/// A sub-agent's request shows under the call that started it, so the title is given anew.
pub(crate) fn asking(id: String, request: &PermissionRequest) -> acp::ToolCallUpdate {
    let content = match &request.preview {
        Preview::Read { path } => vec![fenced(&path.to_string_lossy())],
        Preview::Command { command, .. } => vec![fenced(command)],
        Preview::Request { subject, detail } => vec![fenced(&format!("{subject}\n{detail}"))],
        Preview::Change { path, before, after } => vec![acp::Diff::new(path, after).old_text(before.clone()).into()],
        Preview::Changes { files } => files
            .iter()
            .map(|file| acp::Diff::new(&file.path, &file.after).old_text(file.before.clone()).into())
            .collect(),
    };
    let call = ToolCall { id: String::new(), name: request.tool.clone(), input: request.input.to_string() };
    let fields =
        ToolCallUpdateFields::new().title(format!("{} ({})", title(&call), request.reason)).kind(kind(&call.name));
    acp::ToolCallUpdate::new(id, fields.content(content).raw_input(request.input.clone()))
}

pub(crate) fn ended(call: &ToolCall, result: &ToolResult, cwd: &Path) -> ToolCallUpdateFields {
    let [input, metadata] =
        [&call.input, &result.metadata].map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
    let files = metadata["files"].as_array().map_or(std::slice::from_ref(&metadata), Vec::as_slice);
    let diff = |file: &Value| {
        let (path, (old, new)) = (file["file_path"].as_str().or(input["file_path"].as_str())?, sides(file)?);
        Some(acp::Diff::new(cwd.join(path), new).old_text(Some(old).filter(|old| !old.is_empty())).into())
    };
    let mut content: Vec<ToolCallContent> = files.iter().filter_map(diff).collect();
    if content.is_empty() {
        content.push(fenced(&result.content));
    }
    let status = if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    ToolCallUpdateFields::new().title(title(call)).kind(kind(&call.name)).status(status).content(content)
}

/// A file before and after; or, where only a diff was kept, the lines around its changes.
fn sides(file: &Value) -> Option<(String, String)> {
    let text = |key: &str| file[key].as_str().map(str::to_owned);
    let (old, new) = (text("old_content"), text("new_content"));
    if old.is_some() || new.is_some() {
        return Some((old.unwrap_or_default(), new.unwrap_or_default()));
    }
    let lines = file["diff"].as_str()?.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
    let side = |mark| lines.clone().filter_map(|line| line.strip_prefix([' ', mark])).collect();
    Some((side('-'), side('+')))
}

/// Editors render text as Markdown, which output must not be.
pub(crate) fn fenced(text: &str) -> ToolCallContent {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end()).into()
}
