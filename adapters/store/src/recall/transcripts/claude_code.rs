//! Parses the lines of Claude Code's transcripts.

use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Part, Role};
use serde_json::Value;

use super::line::{Header, text_of, tool_call, tool_result};

/// Adds what the line says about its session to `header`, and returns its message if it has one.
pub(super) fn parse_line(line: &Value, header: &mut Header) -> Option<(Role, Vec<Part>)> {
    header.record_origin(&line["sessionId"], &line["cwd"]);
    if let Some(title) = line["customTitle"].as_str().or(line["aiTitle"].as_str()) {
        header.title = title.to_owned();
    }
    // Claude Code wrote these lines itself, so they are not part of the conversation.
    if line["isMeta"] == true || line["isCompactSummary"] == true {
        return None;
    }
    let role = match str_of(&line["type"]) {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        _ => return None,
    };
    let content = &line["message"]["content"];
    let parts = match content.as_str() {
        Some(text) => Vec::from_iter(parse_text(text)),
        None => items(content).filter_map(parse_block).collect(),
    };
    Some((role, parts))
}

fn parse_block(block: &Value) -> Option<Part> {
    match str_of(&block["type"]) {
        "text" => parse_text(str_of(&block["text"])),
        "tool_use" => Some(tool_call(&block["name"], &block["input"])),
        "tool_result" => Some(parse_result(&text_of(&block["content"]))),
        _ => None,
    }
}

/// Leaves out the reminders that Claude Code adds in the user's name.
fn parse_text(text: &str) -> Option<Part> {
    if text.starts_with("<system-reminder>") { None } else { Some(Part::Text(text.to_owned())) }
}

/// The result of a failed command starts with a line that gives its exit code.
fn parse_result(text: &str) -> Part {
    match text.strip_prefix("Exit code ").and_then(|rest| rest.split_once('\n')) {
        Some((code, output)) => tool_result(output, Some(code)),
        None => tool_result(text, None),
    }
}
