//! How a tool call is shown in an editor: when it starts, when it needs permission, and when it ends.

use std::path::Path;

use agent_client_protocol_schema::v1::{
    self as acp, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use crush_domain::extension::subagent;
use crush_domain::session::message::{ToolCall, ToolResult};
use crush_domain::tool::builtin;
use crush_ports::protocol::{PermissionRequest, Preview};
use serde_json::Value;

/// The category by which an editor picks a tool's icon.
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

/// The update that changes some fields of a call that the editor already shows.
pub(super) fn update(id: String, fields: ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields))
}

/// Describes a call that the model has just made.
pub(super) fn started(id: String, call: &ToolCall, cwd: &Path) -> acp::ToolCall {
    let input: Value = serde_json::from_str(&call.input).unwrap_or_else(|_| call.input.as_str().into());
    let mut locations = Vec::new();
    if let Some(path) = input["file_path"].as_str() {
        locations.push(acp::ToolCallLocation::new(cwd.join(path)));
    }
    acp::ToolCall::new(id, title(call)).kind(kind(&call.name)).locations(locations).raw_input(input)
}

/// Describes a call that waits for permission. It sets the title again, because a sub-agent's request is shown under
/// the call that started the sub-agent.
pub(super) fn awaiting_permission(id: String, request: &PermissionRequest) -> acp::ToolCallUpdate {
    let content = match &request.preview {
        Preview::Read { path } => vec![code_block(&path.to_string_lossy())],
        Preview::Command { command, .. } => vec![code_block(command)],
        Preview::Request { subject, detail } => vec![code_block(&format!("{subject}\n{detail}"))],
        Preview::Change { path, before, after } => vec![acp::Diff::new(path, after).old_text(before.clone()).into()],
        Preview::Changes { files } => files
            .iter()
            .map(|file| acp::Diff::new(&file.path, &file.after).old_text(file.before.clone()).into())
            .collect(),
    };
    let call = ToolCall { id: String::new(), name: request.tool.clone(), input: request.input.to_string() };
    let fields = ToolCallUpdateFields::new()
        .title(format!("{} ({})", title(&call), request.reason))
        .kind(kind(&call.name))
        .content(content)
        .raw_input(request.input.clone());
    acp::ToolCallUpdate::new(id, fields)
}

/// Describes a call that has ended. It shows the diffs of the files that the call changed, or else its output.
pub(super) fn ended(call: &ToolCall, result: &ToolResult, cwd: &Path) -> ToolCallUpdateFields {
    let input: Value = serde_json::from_str(&call.input).unwrap_or_default();
    let metadata: Value = serde_json::from_str(&result.metadata).unwrap_or_default();
    // A tool that changes several files lists them. The metadata of any other tool describes at most one.
    let files = match metadata["files"].as_array() {
        Some(files) => files.as_slice(),
        None => std::slice::from_ref(&metadata),
    };
    let mut content: Vec<ToolCallContent> = files.iter().filter_map(|file| file_diff(file, &input, cwd)).collect();
    if content.is_empty() {
        content.push(code_block(&result.content));
    }
    let status = if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    ToolCallUpdateFields::new().title(title(call)).kind(kind(&call.name)).status(status).content(content)
}

/// The diff that one file's metadata describes, if it describes any.
fn file_diff(file: &Value, call_input: &Value, cwd: &Path) -> Option<ToolCallContent> {
    let path = file["file_path"].as_str().or(call_input["file_path"].as_str())?;
    let (old_text, new_text) = old_and_new_text(file)?;
    let old_text = if old_text.is_empty() { None } else { Some(old_text) };
    Some(acp::Diff::new(cwd.join(path), new_text).old_text(old_text).into())
}

/// A file's text before and after a change. If only a unified diff was stored, the texts are those of its hunks.
fn old_and_new_text(file: &Value) -> Option<(String, String)> {
    let old = file["old_content"].as_str();
    let new = file["new_content"].as_str();
    if old.is_some() || new.is_some() {
        return Some((old.unwrap_or_default().to_owned(), new.unwrap_or_default().to_owned()));
    }
    let diff = file["diff"].as_str()?;
    Some((diff_side(diff, '-'), diff_side(diff, '+')))
}

/// One side of a unified diff: its context lines, and the lines that start with `marker`.
fn diff_side(diff: &str, marker: char) -> String {
    let hunk_lines = diff.split_inclusive('\n').skip_while(|line| !line.starts_with("@@"));
    hunk_lines.filter_map(|line| line.strip_prefix([' ', marker])).collect()
}

/// Wraps text in a code fence, because editors would otherwise render it as Markdown.
pub(super) fn code_block(text: &str) -> ToolCallContent {
    let longest_backtick_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_backtick_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end()).into()
}
