//! Translates a call's arguments and result into the shapes of Claude Code's tools, and a hook's rewrites back.

use serde_json::{Map, Value, json};

use crate::extension::subagent::EXPLORER;
use crate::json::{items, str_of};
use crate::text;
use crate::tool::builtin::MCP_PREFIX;

type Fields = Map<String, Value>;

/// Claude Code's name for the built-in sub-agent that only reads.
pub(super) const CLAUDE_EXPLORER: &str = "Explore";
const MAX_DESCRIPTION_CHARS: usize = 60;
/// Each row holds a tool, one of its parameters, and Claude Code's name for that. The repair of calls knows the way
/// back.
const RENAMED: [(&str, &str, &str); 6] = [
    ("bash", "outside_sandbox", "dangerouslyDisableSandbox"),
    ("grep", "context", "-C"),
    ("grep", "ignore_case", "-i"),
    ("grep", "include", "glob"),
    ("grep", "limit", "head_limit"),
    ("job_output", "shell_id", "bash_id"),
];

/// Returns the arguments of a call to our `tool` as Claude Code's tool `name` would have them.
pub(super) fn input(tool: &str, name: &str, ours: &Fields) -> Fields {
    let mut input = ours.clone();
    for (owner, our_key, their_key) in RENAMED {
        if owner == tool
            && let Some(value) = input.shift_remove(our_key)
        {
            input.insert(their_key.into(), value);
        }
    }
    match tool {
        "bash" => {
            if let Some(seconds) = input.shift_remove("auto_background_after").as_ref().and_then(Value::as_u64) {
                input.insert("timeout".into(), seconds.saturating_mul(1000).into());
            }
        }
        // Their `offset` is the number of the first line, and ours is the number of lines before it.
        "view" => change_number(&mut input, "offset", |skipped| skipped.saturating_add(1)),
        "grep" => {
            let is_files_only = input.shift_remove("files_only") == Some(Value::Bool(true));
            input.insert("output_mode".into(), if is_files_only { "files_with_matches" } else { "content" }.into());
        }
        "agent" => {
            let kind = input.get("subagent_type").map_or("", str_of);
            if kind.is_empty() || kind.eq_ignore_ascii_case(EXPLORER) {
                input.insert("subagent_type".into(), CLAUDE_EXPLORER.into());
            }
        }
        _ => {}
    }
    input.extend(stand_ins(tool, name, ours));
    input
}

/// Returns the arguments that Claude Code's tool always has, and that this call lacks.
fn stand_ins(tool: &str, name: &str, ours: &Fields) -> Fields {
    let mut added = Fields::new();
    match name {
        "Edit" => {
            if tool == "multiedit" {
                // A guard that reads `new_string` must see the text of every edit.
                for key in ["old_string", "new_string"] {
                    let texts: Vec<_> =
                        ours.get("edits").into_iter().flat_map(items).map(|edit| str_of(&edit[key])).collect();
                    added.insert(key.into(), texts.join("\n").into());
                }
            }
            added.insert("replace_all".into(), false.into());
        }
        "WebFetch" => added.extend([("prompt".into(), "".into())]),
        "Agent" | "Task" => {
            let prompt = ours.get("prompt").map_or("", str_of);
            added.insert("description".into(), text::one_line(prompt, MAX_DESCRIPTION_CHARS).into());
        }
        _ => {}
    }
    added.retain(|key, _| !ours.contains_key(key));
    added
}

/// Undoes in a hook's `rewritten` arguments what [`input`] did, as far as the repair of calls cannot. It returns false
/// if the rewrite cannot be applied to our tool.
#[must_use]
pub(super) fn restore_input(tool: &str, name: &str, ours: &Fields, rewritten: &mut Fields) -> bool {
    for (key, value) in stand_ins(tool, name, ours) {
        if rewritten.get(&key) == Some(&value) {
            rewritten.shift_remove(&key);
        }
    }
    match tool {
        "bash" => {
            if let Some(milliseconds) = rewritten.shift_remove("timeout").as_ref().and_then(Value::as_u64) {
                rewritten.insert("auto_background_after".into(), milliseconds.div_ceil(1000).into());
            }
        }
        "view" => change_number(rewritten, "offset", |first_line| first_line.saturating_sub(1)),
        "multiedit" => return !rewritten.contains_key("old_string") && !rewritten.contains_key("new_string"),
        _ => {}
    }
    true
}

fn change_number(input: &mut Fields, key: &str, change: impl FnOnce(u64) -> u64) {
    if let Some(number) = input.get(key).and_then(Value::as_u64) {
        input.insert(key.into(), change(number).into());
    }
}

/// Gives `response`, which is what a hook in our own form gets, the fields of Claude Code's. `input` is in its shape.
pub(super) fn complete_response(response: &mut Value, tool: &str, input: &Value, metadata: &Value) {
    let output = str_of(&response["output"]);
    let fields = match tool {
        "bash" => json!({"interrupted": false, "isImage": false}),
        "view" => {
            let content = metadata["content"].as_str().unwrap_or(output);
            let file = json!({
                "filePath": input["file_path"],
                "content": content,
                "numLines": content.lines().count(),
                "startLine": input["offset"].as_u64().unwrap_or(1),
            });
            json!({"type": "text", "file": file})
        }
        "edit" | "multiedit" => json!({
            "oldString": input["old_string"],
            "newString": input["new_string"],
            "replaceAll": input["replace_all"],
            "userModified": false,
        }),
        "write" => json!({"content": input["content"], "userModified": false}),
        "glob" => {
            let count = metadata["number_of_files"].as_u64().unwrap_or_default();
            let names: Vec<_> = output.lines().take(usize::try_from(count).unwrap_or(usize::MAX)).collect();
            json!({"filenames": names, "numFiles": count, "truncated": metadata["truncated"]})
        }
        "grep" => json!({"mode": input["output_mode"], "content": output}),
        "fetch" | "web_fetch" | "agentic_fetch" => json!({"url": input["url"], "result": output}),
        "web_search" => json!({"query": input["query"], "results": [output]}),
        "agent" => json!({
            "status": "completed",
            "prompt": input["prompt"],
            "agentType": input["subagent_type"],
            "content": text_blocks(output),
        }),
        _ if tool.starts_with(MCP_PREFIX) => {
            *response = text_blocks(output);
            return;
        }
        _ => return,
    };
    extend_object(response, fields);
}

/// Adds the fields of one JSON object to another.
pub(super) fn extend_object(object: &mut Value, fields: Value) {
    if let (Value::Object(object), Value::Object(fields)) = (object, fields) {
        object.extend(fields);
    }
}

fn text_blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// Returns the text for the model in a hook's `updatedToolOutput`, which has the shape of a tool's response.
pub(super) fn text_of_response(response: &Value) -> String {
    match response {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of_response).collect::<Vec<_>>().join("\n"),
        _ if response["stdout"].is_string() => {
            let streams = [str_of(&response["stdout"]), str_of(&response["stderr"])];
            streams.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        _ => {
            // `output` comes last, since a hook that changes one of Claude Code's fields passes ours on unchanged.
            let keys = ["text", "file", "content", "result", "results", "filenames", "output"];
            match keys.iter().find_map(|key| response.get(key)) {
                Some(inner) => text_of_response(inner),
                None => response.to_string(),
            }
        }
    }
}
