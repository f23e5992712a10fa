//! Providers cache the start of a request, so these tests check that each request begins with the previous one.

mod lifetimes;
mod long_sessions;
mod refusals;

use serde_json::{Value, json};

use super::switching::{APIS, machine_with_every_api};
use crate::binary::bash;
use crate::binary::undo::write;
use crate::kit::{Machine, McpServer, Reply, Request, Terminal, prompt_parts};

/// Each entry is a provider's id, its type and a model. Together they cover every API and every way to load a tool.
const MODELS: [(&str, &str, &str); 8] = [
    ("opus", "anthropic", "claude-opus-5-6"),
    ("sonnet", "anthropic", "claude-sonnet-5"),
    ("aws", "bedrock", "us.anthropic.claude-opus-5-6"),
    ("gpt6", "openai", "gpt-6.3-astra"),
    ("gpt5", "openai", "gpt-5.2"),
    ("gateway", "openai-compat", "gpt-6.3-astra"),
    ("local", "openai-compat", "devstral-alternating"),
    ("neon", "google", "gemini-4-neon"),
];
/// These two time zones are 26 hours apart, so a session that moves between them sees another date.
const TIME_ZONES: [&str; 2] = ["AAA-14", "BBB+12"];

/// Returns a machine with all of [`MODELS`], whose server follows the vendors' rules.
fn strict_machine(context_window: u64) -> Machine {
    let machine = Machine::new(Vec::new());
    machine.model.enforce_vendor_rules();
    let mut providers = serde_json::Map::new();
    for (provider, kind, id) in MODELS {
        let model = json!({
            "id": id, "context_window": context_window, "default_max_tokens": 2000, "supports_attachments": true,
            "can_reason": true, "reasoning_levels": ["low", "high"], "default_reasoning_effort": "high",
            "cost_per_1m_in": 4, "cost_per_1m_out": 20, "cost_per_1m_in_cached": 5, "cost_per_1m_out_cached": 0.4,
        });
        let config =
            json!({"type": kind, "base_url": machine.model.origin(), "api_key": Machine::KEY, "models": [model]});
        providers.insert(provider.to_owned(), config);
    }
    let config = json!({"providers": providers, "options": {"disable_default_providers": true}});
    machine.write("../home/.config/crush/crush.json", config.to_string());
    machine
}

/// Whether `later` begins with the whole of `earlier`, and adds to it.
fn extends(earlier: &Request, later: &Request) -> bool {
    let earlier = prompt_parts(earlier);
    let later = prompt_parts(later);
    later.len() > earlier.len() && later.starts_with(&earlier)
}

#[track_caller]
fn assert_only_grows(machine: &Machine, model: &str) {
    assert_eq!(machine.model.refusals(), [""; 0], "on {model}");
    for (index, pair) in machine.model.requests().windows(2).enumerate() {
        assert!(extends(&pair[0], &pair[1]), "on {model}, after request {index}:\n{}\n{}", pair[0].body, pair[1].body);
    }
}

fn search(query: &str) -> Reply {
    Reply::call("tool_search", json!({"query": query})).reasoning("I need a tool.")
}

fn wrapped(name: &str, arguments: Value) -> Reply {
    Reply::call("call_tool", json!({"name": name, "arguments": arguments}))
}

/// A reply of thinking, text and two calls, with more thinking before each call.
fn look_around() -> Reply {
    let calls = Reply::text("Looking.").and_call("ls", "{}").and_call("glob", json!({"pattern": "*"}));
    calls.reasoning("Hmm.").interleaved()
}

/// Runs five processes on one session, which between them load tools, change the mode, add a server and see a new day.
/// Each takes `steps` steps.
fn growing_session(model: &str, steps: usize) -> Machine {
    let mut machine = strict_machine(1_000_000);
    let server = McpServer::start(&machine, "stdio", &["--tools", "echo"]);
    let specials = [
        vec![search("crush_info"), wrapped("crush_info", json!({}))],
        vec![search("download"), write("refused", "x")],
        vec![write("allowed", "x"), search("download sourcegraph")],
        vec![search("mcp_rail_echo"), wrapped("mcp_rail_echo", json!({"text": "ping"}))],
        vec![Reply::text(""), Reply::call("crush_logs", json!({"lines": "not a number"}))],
    ];
    for (run, mut replies) in specials.into_iter().enumerate() {
        while replies.len() < steps - 1 {
            // Each call differs from the last, or the turn would be stopped as a loop.
            let pattern = format!("{run}-{}", replies.len());
            replies.push(look_around().and_call("glob", json!({"pattern": pattern})));
        }
        for reply in replies {
            machine.model.push(reply);
        }
        machine.model.push(Reply::text("Done.").reasoning("That is all."));
        machine.set("TZ", TIME_ZONES[run / 2 % 2]);
        machine.write("AGENTS.md", format!("Rule {}.", run / 3));
        if run == 3 {
            server.install(&machine, json!({}));
        }
        let session = if run == 0 { "--quiet" } else { "--continue" };
        let mode = if run == 1 { "--plan" } else { "--yolo" };
        machine.crush(&["run", session, mode, "-m", model, "go"]).exits(0);
    }
    machine
}

/// The requests of a short [`growing_session`] on each model.
pub(crate) fn requests_with_every_extension() -> Vec<Request> {
    let requests_of = |(provider, _, id)| growing_session(&format!("{provider}/{id}"), 4).model.requests();
    MODELS.into_iter().flat_map(requests_of).collect()
}

#[test]
fn each_of_a_hundred_steps_begins_with_the_one_before_on_every_api() {
    for (provider, _, id) in MODELS {
        let machine = growing_session(&format!("{provider}/{id}"), 20);
        let requests = machine.model.requests();
        assert_eq!(requests.len(), 100);
        assert_only_grows(&machine, provider);

        let last = &requests[99].raw_body;
        for told in ["# Plan mode", "Plan mode has ended", "This replaces the date", "Rule 0.", "Rule 1.", "ping"] {
            assert!(last.contains(told), "{provider} was not told {told:?}");
        }
        assert_eq!([machine.read("refused"), machine.read("allowed")], ["", "x"]);
        // Until a server is added, not even the deferred tools change.
        assert_eq!(requests[0].body["tools"], requests[59].body["tools"]);
    }
}

#[test]
fn a_tool_is_loaded_in_its_vendors_own_way_or_else_as_text() {
    let schema = "Arguments, as a JSON Schema";
    for (model, sign, has_wrapper) in [
        ("opus/claude-opus-5-6", r#"{"type":"tool_reference","tool_name":"crush_info"}"#, false),
        (
            "gpt6/gpt-6.3-astra",
            r#"{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"crush_info""#,
            false,
        ),
        ("neon/gemini-4-neon", schema, true),
        ("local/devstral-alternating", schema, true),
    ] {
        let machine = strict_machine(100_000);
        machine.model.push(search("crush_info"));
        machine.model.push(Reply::text("Loaded."));
        machine.crush(&["run", "-m", model, "go"]).exits(0);
        let [before, after] = &machine.model.requests()[..] else { panic!("expected two requests") };
        assert!(!before.raw_body.contains(sign) && after.raw_body.contains(sign), "{}", after.raw_body);
        assert_eq!(after.raw_body.contains("call_tool"), has_wrapper);
    }
}

#[test]
fn the_items_of_a_response_go_back_in_their_order_with_their_phases() {
    let said = |text: &str, phase: &str| json!({"type": "message", "phase": phase, "content": [{"text": text}]});
    let thought = |id: &str| json!({"type": "reasoning", "id": id, "encrypted_content": "x"});
    let call = json!({"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"});
    let output = [thought("one"), said("Early.", "final_answer"), thought("two"), call, said("Late.", "commentary")];
    let machine = strict_machine(100_000);
    machine.model.push(Reply::json(json!({"object": "response", "status": "completed", "output": output})));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-m", "gpt6/gpt-6.3-astra", "go"]).exits(0);

    let input = machine.model.requests()[1].body["input"].as_array().unwrap().clone();
    let labels: Vec<_> =
        input[2..7].iter().map(|item| ["id", "phase", "name"].iter().find_map(|key| item.get(key)).unwrap()).collect();
    assert_eq!(labels, ["one", "final_answer", "two", "ls", "commentary"]);
    assert_eq!([&input[3]["content"], &input[6]["content"]], ["Early.", "Late."]);
}

#[test]
fn rules_and_the_user_see_the_real_tool_of_a_wrapped_call() {
    let remove = wrapped("bash", json!({"command": "rm kept"}));
    let machine = Machine::new(vec![remove, wrapped("call_tool", json!({})), Reply::text("Refused.")]);
    machine.write("kept", "x");
    machine.crush(&["run", "--yolo", "--deny", "bash(rm *)", "go"]).exits(0).says("rm kept");
    assert_eq!(machine.read("kept"), "x");
    let results = machine.results();
    assert!(results[0].contains("deny rule") && results[1].starts_with("Not run."), "{results:?}");
    assert!(machine.last_sent().contains(r#""name":"call_tool","arguments":"{\"name\":\"bash\""#));
}

#[test]
fn a_server_that_starts_during_a_session_of_the_interface_is_appended() {
    for model in ["opus/claude-opus-5-6", "local/devstral-alternating"] {
        let machine = strict_machine(100_000);
        let server = McpServer::start(&machine, "stdio", &["--tools", "echo"]);
        let late = format!("until [ -e start ]; do sleep 0.05; done; exec {}", server.command_line());
        let (provider, id) = model.split_once('/').unwrap();
        let large = json!({"provider": provider, "model": id});
        machine
            .configure(json!({"mcp": {"rail": {"command": "sh", "args": ["-c", late]}}, "models": {"large": large}}));
        machine.write("AGENTS.md", "Be brief.");
        machine.model.push(bash("touch start").reasoning("First the server."));
        machine.model.push(Reply::call("mcp_rail_echo", json!({"text": "ping"})));
        machine.model.push(Reply::text("It answered."));
        Terminal::start(&machine, &["--yolo"]).shows(id).send("go").shows("It answered.");

        assert_only_grows(&machine, model);
        let requests = machine.model.requests();
        assert!(!requests[0].raw_body.contains("mcp_rail_echo"));
        assert!(["tool_addition", "You have a new tool"].iter().any(|sign| requests[2].raw_body.contains(sign)));
    }
}

#[test]
fn each_request_starts_with_the_one_before_on_every_api_and_across_processes() {
    for (_, model) in APIS {
        let machine = machine_with_every_api(json!({"verify_command": "test -e checked"}));
        machine.write("web/AGENTS.md", "Use tabs.");
        let look = Reply::text("Looking.").and_call("ls", "{}").and_call("view", json!({"file_path": "web/AGENTS.md"}));
        let todos = Reply::call(
            "todos",
            json!({"todos": [{"content": "Mend", "status": "pending", "active_form": "Mending"}]}),
        );
        let first = [
            look.reasoning("Hmm."),
            todos,
            write("a", "x"),
            Reply::text("Done?"),
            bash("touch checked"),
            Reply::text("Done."),
        ];
        let second = [bash("false"), Reply::text("Again.")];
        for reply in first.into_iter().chain(second) {
            machine.model.push(reply);
        }
        machine.crush(&["run", "-ym", model, "go"]).exits(0);
        machine.crush(&["run", "-yC", "more"]).exits(0);

        let requests: Vec<_> = machine.model.requests().iter().map(prompt_parts).collect();
        assert_eq!(requests.len(), 8);
        for (earlier, later) in requests.iter().zip(&requests[1..]) {
            assert!(earlier.len() < later.len());
            assert_eq!(earlier[..], later[..earlier.len()], "on {model}");
        }
    }
}
