//! Tests of how a run handles kills, signals, huge output and provider failures.

use rustix::process::Signal;
use serde_json::json;

use super::{bash, signal};
use crate::kit::{Machine, Ran, Reply, eventually, is_running};

#[test]
fn a_signal_ends_every_child_process_and_the_session_can_be_continued() {
    for (signal_to_send, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let ignores_signals = "trap '' INT TERM; setsid sleep 600 & echo $! > child; echo $$ > shell; wait";
        let machine =
            Machine::new(vec![bash("sleep 600 & echo $! > earlier"), bash(ignores_signals), Reply::text("Back.")]);
        let child = machine.spawn(&["run", "-y", "go"]);
        assert!(eventually(|| machine.read("shell").ends_with('\n')));
        signal(child.id(), signal_to_send);
        Ran::of(child).exits(code);
        assert!(["earlier", "child", "shell"].iter().all(|name| !is_running(&machine.project.join(name))));

        machine.crush(&["run", "-C", "again"]).exits(0);
        assert!(machine.results()[1].contains("Cancelled"));
    }
}

#[test]
fn a_call_that_a_kill_cut_short_is_reported_as_interrupted() {
    let machine = Machine::new(vec![bash("kill -9 $PPID"), Reply::text("Back.")]);
    assert_eq!(machine.crush(&["run", "-y", "go"]).code, None);
    machine.crush(&["run", "-C", "again"]).exits(0);
    assert!(machine.results()[0].starts_with("Interrupted"));
}

#[test]
#[cfg(target_os = "linux")]
fn huge_output_keeps_its_start_and_end_and_uses_little_memory() {
    let flood = "echo FIRST; head -c 200000000 /dev/zero | tr '\\0' x; echo; echo LAST";
    let flood = Reply::call("bash", json!({"command": flood, "auto_background_after": 3600}));
    let machine = Machine::new(vec![flood, bash("grep VmHWM /proc/$PPID/status"), Reply::text("Done.")]);
    machine.crush(&["run", "-y", "go"]).exits(0);
    let results = machine.results();
    assert!(results[0].starts_with("FIRST") && results[0].contains("x\nLAST") && results[0].len() < 7000);
    let peak_kib: u64 = results[1].split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(peak_kib < 100 * 1024, "{peak_kib} KiB");
}

#[test]
fn a_retry_is_announced_and_never_doubles_the_text() {
    let limited = Reply::error(429, "slow down").header("retry-after", "0");
    let machine = Machine::new(vec![limited, Reply::text("Half an").then_cut(), Reply::text("Whole answer")]);
    assert_eq!(
        machine.crush(&["run", "hi"]).exits(0).says("slow down; retry 1").says("broke off").stdout,
        "Whole answer\n"
    );
}

#[test]
fn a_silent_provider_ends_in_an_error() {
    let machine = Machine::new(vec![Reply::text("Half").then_hang(); 3]);
    machine.configure(json!({"options": {"idle_timeout": 1}}));
    assert_eq!(machine.crush(&["run", "hi"]).exits(1).says("retry 2 of 2").says("options.idle_timeout").stdout, "");
}

#[test]
fn a_spent_quota_stops_at_once() {
    let machine = Machine::new(vec![Reply::error(429, "weekly limit reached").header("retry-after", "259200")]);
    machine.crush(&["run", "hi"]).exits(1).says("weekly limit reached");
    assert_eq!(machine.model.requests().len(), 1);
}

#[test]
fn a_damaged_database_is_named_and_left_alone() {
    let machine = Machine::new(Vec::new());
    machine.write(".crush/crush.db", "not a database, but somebody's only copy of something");
    machine.crush(&["run", "hi"]).exits(1).says(".crush/crush.db");
    assert!(machine.read(".crush/crush.db").starts_with("not a database") && machine.model.requests().is_empty());
}

#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    let mut machine = Machine::new(vec![bash("kill -HUP $PPID; sleep 0.1"), Reply::text("Done.")]);
    let crush = std::mem::replace(&mut machine.program, "nohup".into());
    machine.crush(&[crush.to_str().unwrap(), "run", "-y", "go"]).exits(0);
}

#[test]
fn the_log_does_not_follow_a_projects_link() {
    let machine = Machine::new(vec![Reply::text("Hi.")]);
    machine.write(".crush/logs/keep", "");
    std::os::unix::fs::symlink(machine.home.join("victim"), machine.project.join(".crush/logs/crush.log")).unwrap();
    machine.crush(&["run", "hi"]).exits(0);
    assert!(!machine.home.join("victim").exists());
}
