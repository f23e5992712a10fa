//! Translates the arguments that other agents' tools take into those of our built-in tools, where a name's spelling or
//! a synonym is not enough to tell what is meant.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::arguments::rename;
use super::names::simplify;
use super::patch_command;
use crate::extension::subagent::{EXPLORER, GENERAL};
use crate::json;
use crate::tool::builtin;

type Fields = Map<String, Value>;

/// Each row holds a tool, one of its parameters, and other agents' names for it as [`simplify`] writes them.
const OTHER_NAMES: [(&str, &str, &[&str]); 31] = [
    ("agent", "prompt", &["message", "task"]),
    ("agent", "subagent_type", &["agenttype"]),
    (builtin::PATCH, "input", &["patch", "patchtext", "diff"]),
    ("bash", "command", &["chars", "script"]),
    ("bash", "description", &["explanation", "justification"]),
    ("bash", "outside_sandbox", &["dangerouslydisablesandbox", "withescalatedpermissions"]),
    ("agent", "run_in_background", &["background", "isbackground"]),
    ("bash", "run_in_background", &["background", "isbackground"]),
    ("bash", "shell_id", &["sessionid"]),
    ("bash", "tty", &["pty"]),
    ("bash", "working_dir", &["dir", "directory", "dirpath"]),
    ("edit", "replace_all", &["allowmultiple"]),
    ("glob", "path", &["cwd", "dir", "directory", "dirpath", "targetdirectory"]),
    ("glob", "pattern", &["glob", "globpattern"]),
    ("grep", "after", &["a", "aftercontext"]),
    ("grep", "before", &["b", "beforecontext"]),
    ("grep", "context", &["c", "contextlines"]),
    ("grep", "files_only", &["l", "fileswithmatches"]),
    ("grep", "ignore_case", &["i", "caseinsensitive"]),
    ("grep", "include", &["glob", "filepattern", "includepattern"]),
    ("grep", "limit", &["headlimit", "maxresults"]),
    ("grep", "literal_text", &["literal", "fixedstrings"]),
    ("grep", "path", &["cwd", "dir", "directory", "dirpath"]),
    ("grep", "pattern", &["query", "regex"]),
    ("job_kill", "shell_id", &["id", "bashid", "jobid", "sessionid", "taskid"]),
    ("job_output", "shell_id", &["id", "bashid", "jobid", "sessionid", "taskid"]),
    ("job_output", "wait", &["block"]),
    ("ls", "depth", &["maxdepth"]),
    ("ls", "path", &["cwd", "dir", "directory", "dirpath", "targetdirectory"]),
    ("todos", "todos", &["plan"]),
    ("web_search", "max_results", &["count", "limit", "numresults"]),
];

/// Parameters, with their types, that a tool takes although its schema does not always list them.
const UNLISTED: [(&str, &str, &str); 4] = [
    ("bash", "outside_sandbox", "boolean"),
    ("grep", "after", "integer"),
    ("grep", "before", "integer"),
    ("grep", "limit", "integer"),
];

/// The types of file that ripgrep knows by another name than their extension, or that have several extensions.
const FILE_TYPES: [(&str, &str); 12] = [
    ("c", "c,h"),
    ("cpp", "cpp,cc,cxx,hpp,hh,hxx,h"),
    ("csharp", "cs"),
    ("js", "js,jsx,mjs,cjs,vue"),
    ("kotlin", "kt,kts"),
    ("markdown", "md,mdx,markdown"),
    ("py", "py,pyi"),
    ("python", "py,pyi"),
    ("ruby", "rb"),
    ("rust", "rs"),
    ("ts", "ts,tsx,mts,cts"),
    ("yaml", "yaml,yml"),
];

/// Most agents count a command's time in milliseconds and some in seconds. A smaller number is taken for seconds.
const MIN_MILLISECONDS: u64 = 1000;

/// Returns the schema of all that a tool accepts. A built-in tool accepts nothing else, even if it lists no parameter.
pub(super) fn full_schema<'a>(tool: &str, parameters: &'a Value) -> Cow<'a, Value> {
    if builtin::find(tool).is_none() || !parameters["properties"].is_object() {
        return Cow::Borrowed(parameters);
    }
    let mut schema = parameters.clone();
    schema["additionalProperties"] = false.into();
    for (owner, name, kind) in UNLISTED {
        if owner == tool {
            schema["properties"][name] = json!({"type": kind});
        }
    }
    Cow::Owned(schema)
}

/// Converts the arguments that have our names but other units or defaults, if the call used another agent's name for the tool.
pub(super) fn convert_units(written_name: &str, tool: &str, input: &mut Fields) {
    // These agents' `offset` is the number of the first line, and ours is the number of lines before it.
    if tool == "view"
        && matches!(written_name, "read" | "readfile")
        && let Some(first_line) = number(input, "offset")
    {
        input["offset"] = first_line.saturating_sub(1).into();
    }
    if tool == "grep" && written_name == "searchfilecontent" && !input.contains_key("case_sensitive") {
        input.entry("ignore_case").or_insert(true.into());
    }
    if tool == "job_output"
        && written_name == "taskoutput"
        && let Some(milliseconds) = number(input, "timeout")
    {
        input["timeout"] = milliseconds.div_ceil(1000).into();
    }
}

/// Renames and converts other agents' arguments. One that has no counterpart here stays as it is.
pub(super) fn convert_arguments(tool: &str, schema: &Value, input: &mut Fields) {
    let unknown: Vec<_> = input.keys().filter(|name| schema["properties"].get(name).is_none()).cloned().collect();
    for name in unknown {
        let simple = simplify(&name);
        let row = OTHER_NAMES.iter().find(|(owner, _, others)| *owner == tool && others.contains(&simple.as_str()));
        if let Some((_, ours, _)) = row {
            rename(input, &name, ours);
        }
    }
    match tool {
        "agent" => convert_agent_type(schema, input),
        "bash" => convert_command(input),
        // Without `replace_all`, an edit already insists on exactly one match.
        "edit" if number(input, "expected_replacements") == Some(1) => {
            input.shift_remove("expected_replacements");
        }
        "grep" => convert_search(input),
        "question" => for_each_item(input, "questions", convert_question),
        "todos" => for_each_item(input, "todos", convert_todo),
        "view" => convert_line_range(input),
        _ => {}
    }
}

/// Returns the tool and the arguments of a call that has named one tool and does the job of another.
pub(super) fn other_tool(tool: &str, input: &Fields) -> Option<(&'static str, Fields)> {
    if tool != "bash" {
        return None;
    }
    let command = input.get("command").map_or("", json::str_of);
    let Some(job) = input.get("shell_id") else {
        let patch = patch_command::patch_of(command, input.get("working_dir").map_or("", json::str_of))?;
        return Some((builtin::PATCH, Fields::from_iter([("input".to_owned(), patch.into())])));
    };
    if !command.is_empty() {
        return None;
    }
    // Codex reads a job's output by typing nothing into it.
    let mut poll = Fields::from_iter([("shell_id".to_owned(), job.clone())]);
    if let Some(seconds) = input.get("auto_background_after") {
        poll.insert("timeout".to_owned(), seconds.clone());
    }
    Some(("job_output", poll))
}

fn convert_agent_type(schema: &Value, input: &mut Fields) {
    let Some(Value::String(name)) = input.get_mut("subagent_type") else { return };
    let written = name.trim().to_lowercase();
    if json::items(&schema["properties"]["subagent_type"]["enum"]).any(|known| *known == written) {
        return;
    }
    match written.as_str() {
        "general" | "default" | "worker" => GENERAL.clone_into(name),
        "explorer" | "plan" => EXPLORER.clone_into(name),
        _ => {}
    }
}

fn convert_command(input: &mut Fields) {
    for name in ["command", "cmd"] {
        if let Some(line) = input.get(name).and_then(command_line) {
            input[name] = line.into();
        }
    }
    for name in ["timeout", "timeout_ms", "timeoutMs", "yield_time_ms"] {
        let Some(time) = number(input, name) else { continue };
        let is_in_seconds = name == "timeout" && time < MIN_MILLISECONDS;
        replace(input, name, "auto_background_after", if is_in_seconds { time } else { time.div_ceil(1000) });
    }
    if input.get("shell").is_some_and(|shell| json::str_of(shell).rsplit('/').next() == Some("bash")) {
        input.shift_remove("shell");
    }
    match input.get("sandbox_permissions").map(json::str_of) {
        Some("use_default") => replace(input, "sandbox_permissions", "outside_sandbox", false),
        Some("require_escalated") => replace(input, "sandbox_permissions", "outside_sandbox", true),
        _ => {}
    }
}

/// Joins a program and its arguments into a line for the shell.
fn command_line(command: &Value) -> Option<String> {
    let words: Vec<_> = command.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    match words[..] {
        ["bash", "-c" | "-lc", line] | [line] => Some(line.to_owned()),
        [builtin::PATCH, patch] => Some(patch_command::command_for(patch)),
        _ => shlex::try_join(words).ok(),
    }
}

fn convert_search(input: &mut Fields) {
    match input.get("output_mode").map(json::str_of) {
        Some("files_with_matches" | "count") => replace(input, "output_mode", "files_only", true),
        Some("content") => replace(input, "output_mode", "files_only", false),
        _ => {}
    }
    if let Some(is_sensitive) = input.get("case_sensitive").and_then(Value::as_bool) {
        replace(input, "case_sensitive", "ignore_case", !is_sensitive);
    }
    // Every match is shown with its line number.
    if input.get("-n") == Some(&Value::Bool(true)) {
        input.shift_remove("-n");
    }
    if let Some(kind) = input.get("type").and_then(Value::as_str)
        && !kind.is_empty()
        && kind.chars().all(|c| c.is_ascii_alphanumeric())
    {
        let extensions = FILE_TYPES.iter().find(|(name, _)| *name == kind).map_or(kind, |(_, extensions)| extensions);
        replace(input, "type", "include", format!("*.{{{extensions}}}"));
    }
}

/// Converts the numbers of a first and a last line into `offset` and `limit`.
fn convert_line_range(input: &mut Fields) {
    if input.contains_key("offset") || input.contains_key("limit") {
        return;
    }
    if let Some([first, last]) = input.get("view_range").and_then(Value::as_array).map(Vec::as_slice) {
        // A last line of -1 stands for the end of the file.
        set_line_range(first.as_u64(), last.as_u64(), &["view_range"], input);
        return;
    }
    for names in [["start_line", "end_line"], ["line_start", "line_end"], ["startLine", "endLine"]] {
        set_line_range(number(input, names[0]), number(input, names[1]), &names, input);
    }
}

fn set_line_range(first: Option<u64>, last: Option<u64>, old_names: &[&str], input: &mut Fields) {
    if first.is_none() && last.is_none() {
        return;
    }
    let offset = first.unwrap_or(1).saturating_sub(1);
    input.retain(|name, _| !old_names.contains(&name.as_str()));
    input.insert("offset".to_owned(), offset.into());
    if let Some(last) = last {
        input.insert("limit".to_owned(), last.saturating_sub(offset).into());
    }
}

fn convert_todo(todo: &mut Fields) {
    rename(todo, "step", "content");
    if !todo.contains_key("content") {
        rename(todo, "description", "content");
    }
}

/// Claude Code's questions have no type, and their options have no ids.
fn convert_question(question: &mut Fields) {
    rename(question, "header", "label");
    rename(question, "options", "choices");
    if let Some(takes_several) = question.get("multiSelect").and_then(Value::as_bool) {
        replace(question, "multiSelect", "type", if takes_several { "multi_choice" } else { "single_choice" });
    }
    if question.contains_key("choices") {
        question.entry("type").or_insert_with(|| "single_choice".into());
    }
    for_each_item(question, "choices", |choice| {
        if let Some(label) = choice.get("label").cloned() {
            choice.entry("id").or_insert(label);
        }
    });
}

fn for_each_item(input: &mut Fields, list: &str, convert: fn(&mut Fields)) {
    let Some(value) = input.get_mut(list) else { return };
    if let Some(parsed) = value.as_str().and_then(super::decode::parse).filter(Value::is_array) {
        *value = parsed;
    }
    let Value::Array(items) = value else { return };
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        convert(item);
    }
}

/// Puts our argument in the place of another agent's. If the call gives both and they differ, both stay.
fn replace(input: &mut Fields, theirs: &str, ours: &str, value: impl Into<Value>) {
    let value = value.into();
    if input.get(ours).is_none_or(|present| present.is_null() || *present == value) {
        input.shift_remove(theirs);
        input.insert(ours.to_owned(), value);
    }
}

fn number(input: &Fields, name: &str) -> Option<u64> {
    let value = input.get(name)?;
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
