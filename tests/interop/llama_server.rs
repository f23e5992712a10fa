//! Runs the binary against a small real model that llama-server serves.

use std::process::Command;

use serde_json::json;

use super::{Server, installed};
use crate::kit::{Machine, Reply};

/// A chat template that supports tools, which the model's own template does not.
const TEMPLATE: &str = r#"{% for tool in tools or [] %}Tool: {{ tool.function.name }}
{% endfor %}{% for turn in messages %}<|im_start|>{{ turn.role }}
{{ turn.content or '' }}{% for call in turn.tool_calls or [] %}<tool_call>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"#;

fn tools_except_view() -> Vec<&'static str> {
    crush_domain::tool::builtin::names().filter(|name| *name != "view").collect()
}

/// Starts llama-server with a context window of `window` tokens.
fn start(window: &str) -> Server {
    Server::start("/health", |port| {
        let mut command = Command::new(installed("llama/bin/llama-server"));
        command.env_clear().arg("-m").arg(installed("smol.gguf")).args(["--alias", "smol", "-n", "80", "-c", window]);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
        command.args(["-np", "1", "-t", "1", "--temp", "0", "--jinja", "--chat-template", TEMPLATE]);
        command
    })
}

/// The real model is too small to decide to call a tool, but it can imitate. The scripted model therefore answers the
/// first three prompts as examples.
#[test]
#[ignore = "needs llama-server and a model"]
fn llama_server_calls_a_tool_and_answers_over_both_apis() {
    let server = start("8192");
    for kind in ["openai-compat", "anthropic"] {
        let machine = Machine::new(Vec::new());
        let model =
            json!({"id": "smol", "context_window": 8192, "default_max_tokens": 80, "options": {"temperature": 0}});
        machine.configure(json!({
            "providers": {"llama": {"type": kind, "base_url": server.url(), "models": [model]}},
            "options": {"disabled_tools": tools_except_view(), "disabled_skills": ["crush-config", "crush-hooks", "jq"]},
        }));
        for (at, (city, weather)) in [("rome", "sunny"), ("oslo", "snowy"), ("lima", "foggy")].into_iter().enumerate() {
            machine.write(&format!("{city}.txt"), weather);
            machine.model.push(Reply::call("view", json!({"file_path": format!("{city}.txt")})));
            machine.model.push(Reply::text(format!("It says {weather}.")));
            let prompt = format!("What does {city}.txt say?");
            let mut args = vec!["run", "-m", "one", &prompt];
            if at > 0 {
                args.push("--continue");
            }
            machine.crush(&args).exits(0);
        }
        machine.write("paris.txt", "rainy");
        let ran = machine
            .crush(&["run", "--continue", "-m", "smol", "What does paris.txt say?"])
            .exits(0)
            .says("• view paris.txt");
        assert!(ran.stdout.contains("rainy"), "{kind}: {ran:#?}");
    }
}

/// The model is too small to be sure of calling the tool, so only the cache and the window are asserted.
#[test]
#[ignore = "needs llama-server and a model"]
fn the_live_check_fits_a_real_window_and_sees_a_real_cache_hit() {
    let server = start("2048");
    let machine = Machine::new(Vec::new());
    let models = json!([{"id": "smol", "context_window": 100_000}]);
    machine.configure(
        json!({"providers": {"llama": {"type": "openai-compat", "base_url": server.url(), "models": models}}}),
    );
    let report = machine.crush(&["doctor", "--live", "-m", "smol"]).stdout;
    assert!(report.contains("window is only 2048 tokens") && report.contains("ok      cache"), "{report}");
}

#[test]
#[ignore = "needs llama-server and a model"]
fn llama_servers_model_is_discovered_and_a_real_overflow_is_recovered_from() {
    let server = start("2048");
    let machine = Machine::new(Vec::new());
    let configure = |models| {
        machine.configure(json!({
        "providers": {"llama": {"type": "llamacpp", "base_url": server.url(), "models": models}},
        "options": {"disabled_tools": tools_except_view(), "disabled_skills": ["crush-config", "crush-hooks", "jq"]},
        }))
    };
    configure(json!([]));
    assert_eq!(machine.crush(&["models", "smol"]).exits(0).stdout, "llama/smol\n");
    let ran = machine.crush(&["run", "-m", "smol", "Say hello."]);
    assert!(!ran.stdout.trim().is_empty(), "{ran:#?}");

    // The config overstates the window, so that only the server's error can reveal the overflow.
    configure(json!([{"id": "smol", "context_window": 100_000}]));
    machine.model.push(Reply::text("The sky is blue and the grass is green. ".repeat(300)));
    machine.crush(&["run", "-m", "one", "Describe the view."]).exits(0);
    let ran = machine.crush(&["run", "--continue", "-m", "smol", "What colour is the sky?"]).says("Summarising");
    assert!(!ran.stdout.trim().is_empty() && !ran.stderr.contains("error:"), "{ran:#?}");
}
