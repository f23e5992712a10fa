//! Runs the binary against a small real model that Ollama serves.

use std::process::Command;

use serde_json::json;

use super::{Server, installed};
use crate::kit::Machine;

#[test]
#[ignore = "needs Ollama and a model"]
fn ollamas_model_is_discovered_and_answers_without_the_tools_that_it_refuses() {
    let machine = Machine::with_catalog(Vec::new());
    let ollama = |port: u16| {
        let mut command = Command::new(installed("ollama/bin/ollama"));
        command.env_clear().env("HOME", &machine.home).env("OLLAMA_NO_CLOUD", "1");
        command.env("OLLAMA_HOST", format!("127.0.0.1:{port}")).current_dir(&machine.project);
        command
    };
    let server = Server::start("/", |port| {
        let mut command = ollama(port);
        command.arg("serve").env("OLLAMA_CONTEXT_LENGTH", "4096");
        command
    });
    let model = installed("smol.gguf");
    machine.write("Modelfile", format!("FROM {}\nPARAMETER num_thread 1\nPARAMETER num_predict 12\n", model.display()));
    let created = ollama(server.port).args(["create", "smol"]).output().unwrap();
    assert!(created.status.success(), "{created:?}");

    machine.configure(json!({"providers": {"ollama": {"type": "ollama", "base_url": server.url()}}}));
    assert_eq!(machine.crush(&["models", "smol:"]).exits(0).stdout, "ollama/smol:latest\n");
    let ran = machine.crush(&["run", "Say hello."]).says("takes no tools");
    assert!(!ran.stdout.trim().is_empty(), "{ran:#?}");

    // The model was trained for 8,192 tokens, and Ollama runs it with fewer.
    machine.write("AGENTS.md", "Keep every line short.\n".repeat(2000));
    machine.crush(&["run", &"Say hello. ".repeat(600)]).says("takes only about 4096 tokens");
}
