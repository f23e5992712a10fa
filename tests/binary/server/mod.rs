//! `crush serve` and its clients.

mod clients;
mod guards;
mod routes;
mod runs;
mod workspaces;

use serde_json::{Value, json};

use crate::kit::{Api, Machine, Reply, Served};

/// A server with the project's workspace open for client 1.
fn serving(script: Vec<Reply>) -> (Machine, Served, Api) {
    let machine = Machine::new(script);
    let served = Served::start(&machine, &[]);
    let space = served.api.join(&machine, 1, Value::Null);
    (machine, served, space)
}

fn prompt(space: &Api, session: &str, text: &str, run: &str) {
    assert_eq!(space.call("POST /agent", json!({"session_id": session, "prompt": text, "run_id": run})).0, 202);
}

fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}
