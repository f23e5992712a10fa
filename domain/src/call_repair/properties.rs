//! Checks, over seeded random calls, that repair leaves valid calls alone and gets none past a deny rule.

use fastrand::Rng;
use serde_json::json;

use super::tests::{known, schemas};
use super::*;
use crate::json;
use crate::permission::{
    Access, Call, CallContext, Mode, Policy, ResolvedPath, ShellCommand, ShellLine, Verdict, Word,
};
use crate::settings::Settings;

/// Many of these look like values of another type, or like something that repair would change elsewhere.
const TEXTS: [&str; 12] =
    ["", " ", "5", "true", "null", "[1]", r#"{"a": 1}"#, "rm a", "secret", "web", "In Progress", "general"];
const DENY_RULES: [&str; 12] = [
    "bash",
    "Read",
    "edit:execute",
    "bash(rm *)",
    "view(secret)",
    "edit(secret)",
    "Bash(run_in_background:true)",
    "Bash(working_dir:web)",
    "Bash(cwd:web)",
    "Agent(general-purpose)",
    "mcp__db",
    "mcp_db_run_query(maxRows:5)",
];

/// Makes a value that is valid by `schema`.
fn valid_value(schema: &Value, root: &Value, random: &mut Rng) -> Value {
    let alternatives = schema::alternatives(schema, root);
    let schema = random.choice(alternatives).unwrap();
    if let Some(choices) = schema["enum"].as_array() {
        return random.choice(choices).unwrap().clone();
    }
    let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| random.choice(kinds).unwrap());
    match json::str_of(kind) {
        "null" => Value::Null,
        "boolean" => random.bool().into(),
        "integer" => random.choice([0, 5, 120_000]).unwrap().into(),
        "number" => json!(2.0),
        "array" => (0..random.usize(..3)).map(|_| valid_value(&schema["items"], root, random)).collect(),
        "object" => {
            let mut fields = Map::new();
            for (name, property) in schema["properties"].as_object().unwrap() {
                if schema::is_required(name, schema) || random.bool() {
                    fields.insert(name.clone(), valid_value(property, root, random));
                }
            }
            if schema["additionalProperties"] == true {
                fields.insert("Known".into(), "5".into());
            }
            fields.into()
        }
        _ => random.choice(TEXTS).unwrap().into(),
    }
}

/// Writes a call as a careless model or server might, without changing what it means.
fn damage(name: &str, input: &Value, schema: &Value, random: &mut Rng) -> ToolCall {
    let foreign = [("bash", "shell"), ("edit", "str_replace"), ("agent", "Task"), ("mcp_db_run_query", "run_query")];
    let foreign = foreign.iter().find(|(ours, _)| *ours == name).map_or(name, |(_, theirs)| theirs);
    let names = [name.to_owned(), format!(" {name}"), name.to_uppercase(), format!("functions.{name}"), foreign.into()];
    let mut fields = Map::new();
    for (key, value) in input.as_object().unwrap() {
        let synonyms = [("file_path", "path"), ("working_dir", "cwd"), ("command", "cmd")];
        let synonym = synonyms.iter().find(|(ours, _)| ours == key).map_or(key.as_str(), |(_, theirs)| theirs);
        let new_key = random.choice([key.clone(), key.replace('_', "").to_uppercase(), synonym.into()]).unwrap();
        let has_one_type = schema["properties"][key]["type"].is_string();
        let as_text = has_one_type && !value.is_string() && random.bool();
        fields.insert(new_key, if as_text { value.to_string().into() } else { value.clone() });
    }
    let fields = Value::from(fields);
    let forms = [fields.clone(), fields.to_string().into(), json!({"arguments": fields})];
    let input = if schema::is_closed(schema) { random.choice(forms).unwrap() } else { fields };
    ToolCall { id: "c".into(), name: random.choice(names).unwrap(), input: input.to_string() }
}

/// Whether a call would run under `--yolo`. This follows the engine's pipeline, with simple stand-ins for the tools.
fn would_run(call: &ToolCall, tools: &[KnownTool<'_>], settings: &Settings) -> bool {
    let Some(tool) = tools.iter().find(|tool| tool.name == call.name) else { return false };
    let Ok(input) = serde_json::from_str::<Map<String, Value>>(&call.input) else { return false };
    let lacks_required = json::items(&tool.parameters["required"]).any(|name| !input.contains_key(json::str_of(name)));
    if lacks_required || check(tool.name, tool.parameters, &input).is_err() {
        return false;
    }
    let text = |name: &str| input.get(name).map_or("", json::str_of);
    let path = ResolvedPath::at(settings.cwd.join(text("file_path")));
    let words = text("command").split(' ').map(|word| Word::Literal(word.into())).collect();
    let line = ShellLine { commands: vec![ShellCommand { words, ..ShellCommand::default() }], ..ShellLine::default() };
    let access = match tool.name {
        "view" => Access::Read(path),
        "edit" => Access::Write(path),
        "bash" => Access::Run(line),
        _ => Access::None,
    };
    let mode = Mode { yolo: true, ..Mode::default() };
    let policy = Policy { settings: settings.for_permissions(), grants: &[], mode };
    let context = CallContext { input: Some(&input), ..CallContext::default() };
    policy.judge_in(Call { tool: tool.name, action: tool.action, access: &access }, context) == Verdict::Allow
}

/// Typing nothing into a job is valid by the schema, and is the one such call that is taken for another tool's.
fn is_poll(input: &Value) -> bool {
    input.get("shell_id").is_some() && input["command"] == ""
}

#[test]
fn a_valid_call_is_never_changed_or_refused() {
    let schemas = schemas();
    let tools = known(&schemas);
    let mut random = Rng::with_seed(20);
    for _ in 0..3000 {
        let tool = random.choice(&tools).unwrap();
        let input = valid_value(tool.parameters, tool.parameters, &mut random);
        if is_poll(&input) {
            continue;
        }
        let call = ToolCall { id: "c".into(), name: tool.name.into(), input: format!("{input:#}") };
        assert_eq!(repair_call(&call, &tools, &Rules::default()), None, "{call:?}");
        assert_eq!(check(tool.name, tool.parameters, input.as_object().unwrap()), Ok(String::new()), "{call:?}");
    }
}

#[test]
fn a_damaged_call_is_restored_and_gets_past_no_deny_rule() {
    let schemas = schemas();
    let tools = known(&schemas);
    let mut random = Rng::with_seed(21);
    let mut denials = 0;
    for _ in 0..4000 {
        let tool = random.choice(&tools).unwrap();
        let input = valid_value(tool.parameters, tool.parameters, &mut random);
        if is_poll(&input) {
            continue;
        }
        let valid = ToolCall { id: "c".into(), name: tool.name.into(), input: input.to_string() };
        let damaged = damage(tool.name, &input, tool.parameters, &mut random);

        let restored = repair_call(&damaged, &tools, &Rules::default()).unwrap_or_else(|| damaged.clone());
        let mut expected = input.clone();
        // A null under another name is dropped, which means the same as a null.
        expected.as_object_mut().unwrap().retain(|name, value| !value.is_null() || restored.input.contains(name));
        assert_eq!((&*restored.name, restored.input.parse::<Value>().unwrap()), (tool.name, expected), "{damaged:?}");

        let mut settings = Settings::new("/app");
        let deny: Vec<_> = (0..3).map(|_| random.choice(DENY_RULES).unwrap()).collect();
        settings.rules = Rules::parse(&[], &deny).unwrap();
        if !would_run(&valid, &tools, &settings) {
            denials += 1;
            let repaired = repair_call(&damaged, &tools, &settings.rules).unwrap_or_else(|| damaged.clone());
            assert!(!would_run(&repaired, &tools, &settings), "{damaged:?} got past {deny:?}");
        }
    }
    assert!(denials > 300, "only {denials} calls were denied");
}
