//! Providers cache the start of a request, so these tests check that each request begins with the previous one.

use serde_json::{Value, json};

use super::switching::{APIS, machine_with_every_api};
use crate::binary::bash;
use crate::binary::undo::write;
use crate::kit::{Reply, Request};

/// Returns the tools, the system prompt and then each message, whatever the API calls them.
fn cacheable_parts(request: &Request) -> Vec<Value> {
    /// Removes the `cache_control` markers, since they move with each request.
    fn without_cache_markers(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(without_cache_markers).collect(),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| *key != "cache_control")
                .map(|(key, inner)| (key, without_cache_markers(inner)))
                .collect(),
            leaf => leaf.clone(),
        }
    }
    let conversation = ["messages", "input", "contents"].iter().find_map(|key| request.body[key].as_array()).unwrap();
    ["tools", "system", "systemInstruction"]
        .iter()
        .map(|key| &request.body[key])
        .chain(conversation)
        .map(without_cache_markers)
        .collect()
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

        let requests: Vec<_> = machine.model.requests().iter().map(cacheable_parts).collect();
        assert_eq!(requests.len(), 8);
        for (earlier, later) in requests.iter().zip(&requests[1..]) {
            assert!(earlier.len() < later.len());
            assert_eq!(earlier[..], later[..earlier.len()], "on {model}");
        }
    }
}
