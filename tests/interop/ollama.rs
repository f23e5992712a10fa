//! Runs the binary against a small real model that Ollama serves.

use std::process::Command;

use serde_json::json;

use super::{Server, installed};
use crate::kit::{Machine, Reply};

/// A chat template that takes tools, which the model's own does not. It names them only, to keep the prompt short.
const TEMPLATE_WITH_TOOLS: &str = r#"TEMPLATE """{{ range .Tools }}{{ .Function.Name }} {{ end }}
{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
""""#;

/// Starts Ollama with a window of this many tokens and the model `smol`, which was trained for 8,192 and is not loaded.
fn start(machine: &Machine, window: &str, template: &str) -> Server {
    let ollama = |program: &str, port: u16| {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &machine.home).env("OLLAMA_NO_CLOUD", "1");
        command.env("OLLAMA_HOST", format!("127.0.0.1:{port}")).current_dir(&machine.project);
        command
    };
    let program = installed("ollama/bin/ollama").display().to_string();
    let server = Server::start("/", |port| {
        let mut command = ollama("/bin/sh", port);
        command.args(["-c", r#"exec "$0" serve >>"$HOME/ollama.log" 2>&1"#, &program]);
        command.env("OLLAMA_CONTEXT_LENGTH", window).env("OLLAMA_DEBUG", "1");
        command
    });
    let model = installed("smol.gguf");
    let parameters = "PARAMETER num_thread 1\nPARAMETER num_predict 12\nPARAMETER temperature 0";
    machine.write("Modelfile", format!("FROM {}\n{parameters}\n{template}\n", model.display()));
    let created = ollama(&program, server.port).args(["create", "smol"]).output().unwrap();
    assert!(created.status.success(), "{created:?}");
    server
}

/// Whether Ollama's log says that it has dropped messages or cut a prompt.
fn has_cut_a_prompt(machine: &Machine) -> bool {
    machine.read("../home/ollama.log").contains("truncating input")
}

#[test]
#[ignore = "needs Ollama and a model"]
fn ollamas_model_is_discovered_and_answers_without_the_tools_that_it_refuses() {
    let machine = Machine::with_catalog(Vec::new());
    let server = start(&machine, "4096", "");
    machine.configure(json!({"providers": {"ollama": {"type": "ollama", "base_url": server.url()}}}));
    assert_eq!(machine.crush(&["models", "smol:"]).exits(0).stdout, "ollama/smol:latest\n");
    let ran = machine.crush(&["run", "Say hello."]).says("takes no tools");
    assert!(!ran.stdout.trim().is_empty(), "{ran:#?}");
}

#[test]
#[ignore = "needs Ollama and a model"]
fn ollama_never_gets_a_prompt_that_it_would_cut() {
    let machine = Machine::new(Vec::new());
    let server = start(&machine, "4096", TEMPLATE_WITH_TOOLS);
    let configure = |name: &str, kind| {
        let model = json!({"id": "smol", "context_window": 8192, "default_max_tokens": 12});
        let provider = json!({"type": kind, "base_url": server.url(), "models": [model]});
        machine.configure(json!({"providers": {name: provider}}));
    };
    configure("ollama", "ollama");
    // Each digit is a token, so this text is four times as long as its size suggests.
    let digits = |count: usize| "1234567890".repeat(count / 10);

    // The very first request finds the model unloaded. No room can be made for its prompt.
    let ran = machine.crush(&["run", "-m", "smol", &digits(4200)]).exits(1);
    let ran = ran.says("takes only about 4096 tokens").says("OLLAMA_CONTEXT_LENGTH");
    assert_eq!(ran.stdout, "");

    // A history with a call in it fits at first, and then grows past the window, although its size does not show that.
    machine.write("a.txt", "sunny ".repeat(150));
    machine.model.push(Reply::call("view", json!({"file_path": "a.txt"})).reasoning("Look."));
    machine.model.push(Reply::text("It is sunny."));
    machine.crush(&["run", "-m", "one", "What does a.txt say?"]).exits(0);
    let ran = machine.crush(&["run", "--continue", "-m", "smol", "Say it again."]);
    assert!(!ran.stdout.trim().is_empty() && !ran.stderr.contains("Summarising"), "{ran:#?}");
    machine.model.push(Reply::text(digits(3900)));
    machine.crush(&["run", "--continue", "-m", "one", "Count."]).exits(0);
    machine.crush(&["run", "--continue", "-m", "smol", "Say it again."]).says("Summarising");
    assert!(!has_cut_a_prompt(&machine));

    // Under another name and type nothing is checked, which shows that the log does tell of a cut.
    configure("plain", "openai-compat");
    machine.model.push(Reply::text(digits(4200)));
    machine.crush(&["run", "-m", "one", "Count."]).exits(0);
    let mut unchecked = machine.spawn(&["run", "--continue", "-m", "plain/smol", "Say hello."]);
    let was_cut = crate::kit::eventually(|| has_cut_a_prompt(&machine));
    unchecked.kill().unwrap();
    unchecked.wait().unwrap();
    assert!(was_cut);
}
