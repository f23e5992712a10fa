//! Parses the lines of Codex's transcripts. Its events repeat its response items, so only the items are read.

use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Part, Role};
use serde_json::Value;

use super::line::{Header, text_of, tool_call, tool_result};

/// Codex adds text in the user's name, which starts in one of these ways.
const INJECTED_PREFIXES: [&str; 4] =
    ["<environment_context>", "<user_instructions>", "<turn_aborted>", "# AGENTS.md instructions"];
/// The line that gives a command's exit code starts in one of these ways.
const EXIT_CODE_PREFIXES: [&str; 2] = ["Process exited with code ", "Exit code: "];

/// Adds what the line says about its session to `header`, and returns its message if it has one.
pub(super) fn parse_line(line: &Value, header: &mut Header) -> Option<(Role, Vec<Part>)> {
    let payload = &line["payload"];
    match str_of(&line["type"]) {
        "session_meta" => {
            header.record_origin(&payload["id"], &payload["cwd"]);
            None
        }
        "response_item" => parse_item(payload),
        _ => None,
    }
}

fn parse_item(item: &Value) -> Option<(Role, Vec<Part>)> {
    match str_of(&item["type"]) {
        "message" if item["role"] == "user" => Some((Role::User, parse_texts(&item["content"]))),
        "message" if item["role"] == "assistant" => Some((Role::Assistant, parse_texts(&item["content"]))),
        "function_call" => Some((Role::Assistant, vec![tool_call(&item["name"], &item["arguments"])])),
        "custom_tool_call" => Some((Role::Assistant, vec![tool_call(&item["name"], &item["input"])])),
        "function_call_output" | "custom_tool_call_output" => {
            Some((Role::Tool, vec![parse_result(&text_of(&item["output"]))]))
        }
        _ => None,
    }
}

fn parse_texts(content: &Value) -> Vec<Part> {
    let texts = items(content).filter_map(|block| block["text"].as_str());
    texts.filter(|text| !is_injected(text)).map(|text| Part::Text(text.into())).collect()
}

fn is_injected(text: &str) -> bool {
    INJECTED_PREFIXES.iter().any(|prefix| text.starts_with(prefix))
}

/// The result of a command has a few lines about the run, such as its exit code, before its output.
fn parse_result(text: &str) -> Part {
    if let Some((preamble, output)) = text.split_once("\nOutput:\n")
        && let Some(code) = preamble.lines().find_map(exit_code_in)
    {
        return tool_result(output, Some(code));
    }
    tool_result(text, None)
}

fn exit_code_in(line: &str) -> Option<&str> {
    EXIT_CODE_PREFIXES.iter().find_map(|prefix| line.strip_prefix(prefix))
}
