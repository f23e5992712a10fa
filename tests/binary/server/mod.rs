//! Tests of `crush serve` and its clients.

mod clients;
mod refusals;
mod routes;
mod runs;
mod workspaces;

use serde_json::{Value, json};

use crate::kit::{Api, Machine, Reply, Served};

/// Starts a server and opens the project's workspace for client 1. The `Api` is scoped to that workspace.
fn serve_project(script: Vec<Reply>) -> (Machine, Served, Api) {
    let machine = Machine::new(script);
    let served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, Value::Null);
    (machine, served, workspace)
}

/// Sends a prompt with the run id `run`, which may be empty, and checks that it is accepted.
fn send_prompt(workspace: &Api, session: &str, text: &str, run: &str) {
    assert_eq!(workspace.call("POST /agent", json!({"session_id": session, "prompt": text, "run_id": run})).0, 202);
}

/// Returns the value at the JSON `pointer` in each item of `list`.
fn pluck(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}
