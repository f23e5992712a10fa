//! Tests of local servers that list their own models, and of models with a small context window.

use serde_json::{Value, json};

use crate::kit::{Machine, ModelServer, Reply, Terminal};

fn model_list(ids: &[&str]) -> Reply {
    Reply::json(json!({"data": ids.iter().map(|id| json!({"id": id})).collect::<Value>()}))
}

/// Returns a machine with a provider of type `kind`, whose server lists the one model `m`.
fn local_machine(kind: &str, script: Vec<Reply>) -> Machine {
    let machine = Machine::with_catalog(script);
    machine.configure(json!({"providers": {"local": {"type": kind, "base_url": machine.model.url()}}}));
    machine.model.route("/v1/models", [model_list(&["m"])]);
    machine
}

/// Returns how many tools the last request offered.
fn tool_count(machine: &Machine) -> usize {
    machine.model.requests().last().unwrap().body["tools"].as_array().unwrap().len()
}

#[test]
fn each_kind_of_server_tells_its_window_and_a_small_one_gets_a_small_request() {
    for (kind, path, details) in [
        ("ollama", "/api/show", json!({"model_info": {"llama.context_length": 8192}})),
        ("llamacpp", "/props", json!({"default_generation_settings": {"n_ctx": 8192}})),
        ("lmstudio", "/api/v1/models", json!({"models": [{"key": "m", "max_context_length": 8192}]})),
        ("litellm", "/model/info", json!({"data": [{"model_name": "m", "model_info": {"max_input_tokens": 8192}}]})),
        (
            "omlx",
            "/v1/models/status",
            json!({"models": [{"id": "m", "max_context_window": 8192, "max_tokens": 32000}]}),
        ),
        ("openai-compat", "/v1/models", json!({"data": [{"id": "m", "max_model_len": 8192}]})),
    ] {
        let machine =
            local_machine(kind, vec![Reply::call("view", json!({"file_path": "AGENTS.md"})), Reply::text("Hi")]);
        machine.model.route(path, [Reply::json(details)]);
        machine.write("AGENTS.md", "Keep every line short.\n".repeat(2000));
        machine.crush(&["run", "Hi"]).exits(0);
        let last = machine.model.requests().remove(1);
        let asked_for = last.body["max_tokens"].as_u64().unwrap_or(0) as usize;
        assert!(tool_count(&machine) == 10 && last.bytes / 4 < 5000, "{kind}: {} bytes", last.bytes);
        assert!(asked_for < 8192 - 3000, "{kind}: {asked_for}");
    }
}

#[test]
fn a_cached_model_list_delays_nothing_and_a_new_model_is_found_by_name() {
    let machine = local_machine("openai-compat", vec![Reply::text("Hi"); 3]);
    machine.crush(&["run", "Hi"]).exits(0);
    assert!(tool_count(&machine) > 10);
    machine.model.route("/v1/models", [Reply::hang()]);
    assert_eq!(machine.crush(&["run", "Hi"]).exits(0).stderr, "");
    machine.model.route("/v1/models", [model_list(&["m", "pulled"])]);
    machine.crush(&["run", "-m", "pulled", "Hi"]).exits(0);
    assert_eq!(machine.crush(&["models", "local/"]).stdout, "");
    assert!(machine.crush(&["models"]).stdout.contains("local/m\nlocal/pulled\n"));
}

#[test]
fn a_silent_server_delays_no_other_and_is_named_when_it_is_wanted() {
    let machine = Machine::new(vec![Reply::text("Hi")]);
    let silent = ModelServer::start(Vec::new());
    silent.route("/v1/models", [Reply::text("").held(), Reply::error(500, "out of memory")]);
    machine.configure(json!({"providers": {"local": {"type": "ollama", "base_url": silent.url()}}}));
    assert_eq!(machine.crush(&["run", "Hi"]).exits(0).stderr, "");
    silent.route("/v1/models", [Reply::error(500, "out of memory")]);
    machine.crush(&["run", "-m", "local/m", "Hi"]).exits(1).says("could not list its models").says("out of memory");
}

#[test]
fn configured_models_are_added_to_only_when_that_is_asked_for() {
    let machine = local_machine("openai-compat", Vec::new());
    for (discovers, expected) in [(Value::Null, "local/own\n"), (true.into(), "local/m\nlocal/own\n")] {
        let provider =
            json!({"base_url": machine.model.url(), "discover_models": discovers, "models": [{"id": "own"}]});
        machine.configure(json!({"providers": {"local": provider}, "options": {"disable_default_providers": true}}));
        assert_eq!(machine.crush(&["models"]).stdout, expected);
    }
}

#[test]
fn a_model_that_refuses_tools_is_asked_without_them_from_then_on() {
    let machine = local_machine("ollama", vec![Reply::error(400, "library/m does not support tools")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.send("First").shows("takes no tools");
    machine.model.set_side_reply(Reply::text("Only talk."));
    terminal.press_after_a_pause("Second").press_after_a_pause("\r").shows("Only talk.");
    assert_eq!(machine.model.requests().len(), 1);
}

#[test]
fn cached_model_details_survive_a_failing_server() {
    let machine = local_machine("ollama", vec![Reply::text("Hi")]);
    machine.model.route(
        "/v1/models",
        [model_list(&["nomic-embed-text", "m"]), model_list(&["m"]), Reply::json(json!({"error": "loading"}))],
    );
    let shown = Reply::json(json!({"model_info": {"llama.context_length": 8192}}));
    machine.model.route("/api/show", [shown.clone(), shown, Reply::error(500, "busy")]);
    for _ in 0..3 {
        assert!(machine.crush(&["models"]).stdout.contains("local/m\n"));
    }
    machine.crush(&["run", "Hi"]).exits(0);
    assert_eq!(tool_count(&machine), 10);
}

#[test]
fn an_ollama_with_the_generic_type_has_its_window_checked_too() {
    let machine = Machine::new(vec![Reply::text("Hi")]);
    let models = json!([{"id": "m", "context_window": 131_072}]);
    let ollama = json!({"type": "openai-compat", "base_url": machine.model.origin() + "/v1", "models": models});
    machine.configure(json!({"providers": {"ollama": ollama}}));
    machine.model.route("/api/ps", [Reply::json(json!({"models": [{"name": "m", "context_length": 8192}]}))]);
    machine.write("AGENTS.md", "Keep every line short.\n".repeat(2000));
    machine.crush(&["run", "-m", "ollama/m", "Hi"]).exits(0).says("8192 tokens");
    let requests = machine.model.requests();
    assert!(requests.len() == 1 && requests[0].bytes / 4 < 8192, "{} bytes", requests[0].bytes);
}

#[test]
fn no_request_passes_the_window_that_ollama_really_runs_with() {
    let machine = local_machine("ollama", vec![Reply::text("Hi")]);
    machine.model.route("/api/show", [Reply::json(json!({"model_info": {"llama.context_length": 131_072}}))]);
    let loaded = json!({"models": [{"name": "m:latest", "context_length": 8192}]});
    machine.model.route("/api/ps", [Reply::json(json!({"models": []})), Reply::json(loaded)]);
    machine.model.route("/api/generate", [Reply::json(json!({"done_reason": "load"}))]);
    machine.write("AGENTS.md", "Keep every line short.\n".repeat(2000));
    machine.crush(&["run", "Hi"]).exits(0).says("8192 tokens");
    let requests = machine.model.requests();
    assert!(requests.len() == 1 && requests[0].bytes / 4 < 8192, "{} bytes", requests[0].bytes);
}
