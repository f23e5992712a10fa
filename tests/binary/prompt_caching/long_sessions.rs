//! A seeded test of long sessions against the vendors' rules.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{MODELS, TIME_ZONES, extends, look_around, search, strict_machine, wrapped};
use crate::kit::{Machine, McpServer, Reply};

const TURNS: usize = 24;
const SEEDS: u64 = 4;

/// Returns one step of a turn. `number` makes it differ from every other, so that it is not taken for a loop.
fn random_step(rng: &mut Rng, number: usize) -> Reply {
    let step = match rng.u8(..10) {
        0 => search(rng.choice(["download", "crush_info", "sourcegraph", "mcp_rail_echo"]).unwrap()),
        1 => wrapped("crush_info", json!({})),
        2 => wrapped("mcp_rail_echo", json!({"text": "ping"})),
        3 => look_around(),
        4 | 5 => Reply::text("A long thought. ".repeat(rng.usize(..500) + 1)).reasoning("Hmm."),
        _ => Reply::call("view", json!({"file_path": "long.txt", "offset": number})).reasoning("Read on."),
    };
    step.and_call("glob", json!({"pattern": number.to_string()}))
}

/// Changes something between two turns, as the user or the world might.
fn random_change(rng: &mut Rng, machine: &mut Machine, server: &McpServer, model: &mut String) {
    match rng.u8(..14) {
        0 | 1 => *model = random_model(rng),
        2 => server.install(machine, json!({})),
        3 => machine.configure(json!({})),
        4 => machine.write("AGENTS.md", format!("Rule {}.", rng.u8(..))),
        5 => machine.set("TZ", rng.choice(TIME_ZONES).unwrap()),
        6 => {
            // Whether the last turn ended by adopting a summary depends on how soon that summary was ready.
            let ran = machine.crush(&["session", "compact"]);
            if ran.code != Some(0) {
                ran.exits(1).says("there is nothing new to summarise");
            }
        }
        7 => {
            machine.crush(&["session", "undo", "--chat-only"]).exits(0);
        }
        _ => {}
    }
}

/// Half of all picks are of the model with the strictest rules.
fn random_model(rng: &mut Rng) -> String {
    let (provider, _, id) = if rng.bool() { MODELS[0] } else { rng.choice(MODELS).unwrap() };
    format!("{provider}/{id}")
}

fn run_session(seed: u64) -> Machine {
    let mut rng = Rng::with_seed(seed);
    let mut machine = strict_machine(24_000);
    let server = McpServer::start(&machine, "stdio", &["--tools", "echo"]);
    machine.write("long.txt", (0..1000).map(|line| format!("This is line {line} of the file.\n")).collect::<String>());
    let mut model = random_model(&mut rng);
    for turn in 0..TURNS {
        machine.model.clear_script();
        let step_count = rng.usize(1..6);
        for step in 0..step_count {
            if rng.u8(..12) == 0 {
                machine.model.push(Reply::text(""));
            }
            machine.model.push(random_step(&mut rng, turn * 10 + step));
        }
        machine.model.push(Reply::text("Done.").reasoning("That is all."));

        let session = if turn == 0 { "--quiet" } else { "--continue" };
        let mode = if rng.u8(..3) == 0 { "--plan" } else { "--yolo" };
        // A limit ends the turn with a tool's result, which the next prompt then follows.
        let (max_steps, code) = if rng.u8(..6) == 0 { ("1", 3) } else { ("100", 0) };
        let ran = machine.crush(&["run", session, mode, "--max-steps", max_steps, "-m", &model, "go"]);
        assert_eq!(machine.model.refusals(), [""; 0], "seed {seed}, turn {turn}, on {model}");
        ran.exits(code);
        // Two turns are kept ahead, so that an undo always leaves a session to continue.
        if turn % 2 == 1 {
            random_change(&mut rng, &mut machine, &server, &mut model);
        }
    }
    machine
}

#[test]
fn no_request_is_refused_and_the_prefix_breaks_only_for_a_recorded_cause() {
    let seeds = std::env::var("CRUSH_TEST_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut causes = BTreeSet::new();
    for seed in 0..seeds {
        let machine = run_session(seed);
        let bill: Value = machine.crush(&["session", "cost", "--json"]).exits(0).stdout.parse().unwrap();
        let steps: Vec<_> =
            bill["requests"].as_array().unwrap().iter().filter(|row| row["purpose"] == "step").collect();
        let requests = machine.model.requests();
        assert_eq!(steps.len(), requests.len());
        for (index, pair) in requests.windows(2).enumerate() {
            let cause = steps[index + 1]["prefix_break"].as_str();
            let is_extension = pair[0].body["model"] == pair[1].body["model"] && extends(&pair[0], &pair[1]);
            assert!(
                is_extension || cause.is_some(),
                "seed {seed}, request {index}:\n{}\n{}",
                pair[0].body,
                pair[1].body
            );
            causes.extend(cause.map(str::to_owned));
        }
    }
    assert_eq!(Vec::from_iter(causes), ["model_change", "pruning", "summary", "undo"]);
}
