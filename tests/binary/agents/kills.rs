//! Kills the server and its clients at random moments. The random numbers are seeded, and `CRUSH_TEST_KILLS` sets the
//! number of kills.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::binary::disasters::assert_nothing_was_lost;
use crate::kit::{Terminal, signal};

const ROUNDS_PER_SESSION: usize = 10;

fn script_turn(machine: &Machine, round: usize) {
    machine.model.clear_script();
    for step in 0..4 {
        machine.model.push(bash(&format!("echo {round}.{step} | tee -a trace")));
    }
    machine.model.push(Reply::text("Done."));
}

/// Waits until the session's turn has ended, however it does.
fn wait_for_end(machine: &Machine, id: &str) {
    let is_running = |agent: &Value| agent["id"] == id && (agent["state"] == "working" || agent["state"] == "waiting");
    assert!(eventually(|| !list_agents(machine).iter().any(is_running)), "{:?}", list_agents(machine));
}

/// Starts a turn in the background, and kills one of the processes that it involves after `delay`.
fn run_and_kill(machine: &Machine, id: &str, victim: usize, delay: Duration) {
    let args = ["run", "--bg", "-y", "--session", id, "go on"];
    if victim == 0 {
        let mut starter = machine.spawn(&args);
        std::thread::sleep(delay / 3);
        starter.kill().unwrap();
        starter.wait().unwrap();
        return;
    }
    machine.crush(&args).exits(0);
    let mut attached = Terminal::start(machine, &["attach", id]);
    std::thread::sleep(delay);
    if victim == 1 {
        signal(attached.pid(), Signal::KILL);
        attached.is_gone();
        return assert!(machine.crush(&["agents", "wait", id]).exits(0).stdout.ends_with("Done.\n"));
    }
    for server in servers(machine) {
        // The server may have finished and exited meanwhile.
        let _ = kill_process(Pid::from_raw(server.try_into().unwrap()).unwrap(), Signal::KILL);
    }
}

#[test]
fn random_kills_lose_no_stored_message_and_leave_every_session_able_to_go_on() {
    let kills = std::env::var("CRUSH_TEST_KILLS").map_or(ROUNDS_PER_SESSION, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(22);
    for _ in 0..kills.div_ceil(ROUNDS_PER_SESSION) {
        let mut machine = repository();
        machine.set("CRUSH_SERVER_CREATE_GRACE", "2");
        machine.set("CRUSH_SERVER_DETACH_GRACE", "0");
        script_turn(&machine, 0);
        let started = Instant::now();
        let id = start_in_background(&machine, &["-y", "start"]);
        machine.crush(&["agents", "wait", &id]).exits(0);
        let whole_turn = started.elapsed();
        for round in 1..=ROUNDS_PER_SESSION {
            script_turn(&machine, round);
            run_and_kill(&machine, &id, random.usize(0..4), whole_turn.mul_f64(random.f64() * 0.8));
            assert!(eventually(|| servers(&machine).is_empty()), "the server has not exited: {}", machine.log());
            wait_for_end(&machine, &id);
            machine.model.clear_script();
            machine.model.push(Reply::text("Still here."));
            assert_eq!(machine.crush(&["run", "--session", &id, "are you there"]).exits(0).stdout, "Still here.\n");
        }
        assert_nothing_was_lost(&machine, 0);
    }
}
