//! Runs each job at one size and at ten times that size, to show how time and memory grow.

use std::time::Duration;

use serde_json::json;

use crate::kit::{Machine, McpServer, Reply};
use crate::samples::{self, command, machine};
use crate::steps::Run;

/// A job's name, its smaller size, its flags for `crush run`, and its setup.
type Job = (&'static str, usize, &'static [&'static str], Prepare);

/// Sets up the machine for a given size, and returns the model's replies before the final one.
type Prepare = fn(&Machine, usize) -> Vec<Reply>;

const JOBS: [Job; 9] = [
    ("messages in the session", 2000, &["-C"], |machine, size| stored(machine, 1, size)),
    ("sessions, starting one", 1000, &[], |machine, size| stored(machine, size, 2)),
    ("sessions, continuing one", 1000, &["-C"], |machine, size| stored(machine, size, 2)),
    ("files, reading one", 5000, &[], |machine, size| {
        in_tree(machine, size, "view", json!({"file_path": "packages/area-0/src/part-0/module_0.rs"}))
    }),
    ("files, searching all", 5000, &[], |machine, size| in_tree(machine, size, "grep", json!({"pattern": "absent"}))),
    ("bytes in a reply", 1_000_000, &[], |_, size| {
        vec![Reply::text("word ".repeat(size / 5)).and_call("ls", json!({}))]
    }),
    ("bytes in a file", 20_000_000, &[], |machine, size| {
        machine.write("large", "some text\n".repeat(size / 10));
        vec![Reply::call("view", json!({"file_path": "large"}))]
    }),
    ("bytes of a command's output", 20_000_000, &[], |_, size| vec![command(format!("yes | head -c {size}"))]),
    ("MCP tools", 400, &[], |machine, size| {
        let names: String = (0..size).map(|n| format!("tool_{n} ")).collect();
        let server = McpServer::start(machine, "stdio", &["--tools", &names]).config.clone();
        machine.write("crush.json", json!({"mcp": {"many": server}}).to_string());
        machine.crush(&["trust"]).exits(0);
        vec![Reply::call("tool_search", json!({"query": "tool 7"}))]
    }),
];

fn stored(machine: &Machine, sessions: usize, messages: usize) -> Vec<Reply> {
    samples::sessions(&machine.project, sessions, messages);
    Vec::new()
}

fn in_tree(machine: &Machine, files: usize, tool: &str, input: serde_json::Value) -> Vec<Reply> {
    samples::tree(&machine.project, files);
    vec![Reply::call(tool, input)]
}

/// Runs a job five times, and returns the time and the peak memory of the median run.
fn median_run(size: usize, flags: &[&str], prepare: Prepare) -> (Duration, String) {
    let machine = machine([]);
    let steps = prepare(&machine, size);
    rustix::fs::sync();
    let mut runs = Vec::new();
    for _ in 0..5 {
        machine.model.clear_script();
        for reply in &steps {
            machine.model.push(reply.clone());
        }
        machine.model.push(Reply::text("Done.").held());
        let run = Run::of(&machine, steps.len() + 1, flags);
        runs.push((run.to_last_request, run.peak));
    }
    runs.sort();
    runs.swap_remove(2)
}

pub(crate) fn main() {
    for (name, smaller, flags, prepare) in JOBS {
        let (few, few_peak) = median_run(smaller, flags, prepare);
        let (many, many_peak) = median_run(10 * smaller, flags, prepare);
        let growth = many.div_duration_f64(few);
        println!("{smaller:>9} {name:<28} {few:>8.1?}, {few_peak:<15} ×10: {many:>8.1?}, {many_peak:<15} ×{growth:.1}");
    }
}
