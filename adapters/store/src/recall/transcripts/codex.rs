//! The lines that Codex writes. Its events repeat its items, so only the items are read.

use crush_domain::json::{items, str_of};
use crush_domain::session::message::{Part, Role};
use serde_json::Value;

use super::{Header, call, result, set_once, text_of};

/// How the text starts that Codex adds in the user's name.
const ADDED: [&str; 4] = ["<environment_context>", "<user_instructions>", "<turn_aborted>", "# AGENTS.md instructions"];
const EXIT_LINES: [&str; 2] = ["Process exited with code ", "Exit code: "];

pub(super) fn parse_line(line: &Value, header: &mut Header) -> Option<(Role, Vec<Part>)> {
    let item = &line["payload"];
    let said = || {
        let texts = items(&item["content"]).filter_map(|block| block["text"].as_str());
        texts
            .filter(|text| !ADDED.iter().any(|start| text.starts_with(start)))
            .map(|text| Part::Text(text.into()))
            .collect()
    };
    match (str_of(&line["type"]), str_of(&item["type"])) {
        ("session_meta", _) => {
            set_once(&mut header.id, &item["id"]);
            set_once(&mut header.cwd, &item["cwd"]);
            None
        }
        ("response_item", "message") if item["role"] == "user" => Some((Role::User, said())),
        ("response_item", "message") if item["role"] == "assistant" => Some((Role::Assistant, said())),
        ("response_item", "function_call") => Some((Role::Assistant, vec![call(&item["name"], &item["arguments"])])),
        ("response_item", "custom_tool_call") => Some((Role::Assistant, vec![call(&item["name"], &item["input"])])),
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            let text = text_of(&item["output"]);
            let (facts, output) = text.split_once("\nOutput:\n").unwrap_or(("", &text));
            let exit_code = facts.lines().find_map(|line| EXIT_LINES.iter().find_map(|start| line.strip_prefix(start)));
            Some((Role::Tool, vec![result(if exit_code.is_some() { output } else { &text }, exit_code)]))
        }
        _ => None,
    }
}
