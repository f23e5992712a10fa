//! `crush serve` and its clients.

mod clients;
mod refusals;
mod routes;
mod runs;
mod workspaces;

use serde_json::{Value, json};

use crate::kit::{Api, Machine, Reply, Served};

/// A server with the project's workspace open for client 1.
fn serve_project(script: Vec<Reply>) -> (Machine, Served, Api) {
    let machine = Machine::new(script);
    let served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, Value::Null);
    (machine, served, workspace)
}

fn send_prompt(workspace: &Api, session: &str, text: &str, run: &str) {
    assert_eq!(workspace.call("POST /agent", json!({"session_id": session, "prompt": text, "run_id": run})).0, 202);
}

fn pluck(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}
