//! Tests of `crush run`: its input, output and errors.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use super::{bash, broken_project, new_machine};
use crate::kit::{Machine, Ran, Reply, Terminal};

#[test]
fn a_broken_project_is_fixed_over_either_api() {
    for model in ["one", "claude/two"] {
        let machine = broken_project();
        let ran = machine
            .crush(&["run", "-m", model, "--allow", "edit", "--allow", "bash(sh test.sh)", "fix", "it"])
            .exits(0);
        assert_eq!(ran.stdout, "Let me look.\n\nFixed the **typo**.\n");
        assert_eq!(ran.stderr, "• view greet.sh\n• edit greet.sh\n• bash sh test.sh\n");
        assert_eq!(machine.read("greet.sh"), "echo hello\n");
        assert!(machine.last_sent().contains("PASSED"));
    }
}

#[test]
fn the_first_request_is_small_and_later_ones_only_add_to_it() {
    let machine = broken_project();
    machine.write("AGENTS.md", "Keep it POSIX.");
    machine.crush(&["run", "--yolo", "fix it"]).exits(0);
    machine.model.push(Reply::text("Again."));
    machine.crush(&["run", "-C", "thanks"]).exits(0);

    let requests = machine.model.requests();
    assert!(requests[0].bytes < 10_000, "{}", requests[0].bytes);
    assert!(requests[0].body["messages"][0]["content"].as_str().unwrap().contains("Keep it POSIX."));
    let names = "agent bash call_tool edit fetch glob grep job_kill job_output ls multiedit recall todos tool_search view write";
    assert_eq!(requests[0].tool_names().join(" "), names);
    for pair in requests.windows(2) {
        let earlier = pair[0].body["messages"].as_array().unwrap();
        let later = pair[1].body["messages"].as_array().unwrap();
        assert!(later.starts_with(earlier) && pair[0].body["tools"] == pair[1].body["tools"]);
    }
}

#[test]
fn a_subfolders_instructions_arrive_once_when_work_reaches_it() {
    let view = |name: &str| Reply::call("view", json!({"file_path": format!("web/src/{name}")}));
    let machine = new_machine(vec![view("a"), view("b"), Reply::text("Done.")]);
    for path in ["web/src/a", "web/src/b"] {
        machine.write(path, "x");
    }
    machine.write("web/AGENTS.md", "No frameworks.");
    machine.crush(&["run", "look"]).exits(0);
    let mentions: Vec<_> = machine.results().iter().map(|result| result.contains("No frameworks.")).collect();
    assert_eq!(mentions, [true, false]);
}

#[test]
fn slow_piped_input_is_announced_and_goes_before_the_arguments() {
    let machine = new_machine(vec![Reply::text("Seen.")]);
    let mut child = machine.command(&["run", "explain"]).stdin(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(notice.contains("--no-stdin"), "{notice}");
    child.stdin.take().unwrap().write_all("\u{feff}a log\r\n".as_bytes()).unwrap();
    Ran::of(child).exits(0);
    assert_eq!(machine.model.requests()[0].body["messages"][1]["content"], "a log\n\nexplain");
}

#[test]
fn no_stdin_leaves_an_open_pipe_alone() {
    let machine = new_machine(vec![Reply::text("Hi.")]);
    let mut child = machine.command(&["run", "--no-stdin", "hi"]).stdin(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    Ran::of(child).exits(0);
}

#[test]
fn a_key_in_the_environment_is_the_only_set_up() {
    for (key, endpoint, path, header) in [
        ("ANTHROPIC_API_KEY", "ANTHROPIC_API_ENDPOINT", "/messages", "x-api-key"),
        ("OPENAI_API_KEY", "OPENAI_API_ENDPOINT", "/responses", "authorization"),
    ] {
        let machine = new_machine(vec![Reply::text("Hi.")]);
        machine.write("../home/.config/crush/crush.json", "");
        Ran::of(
            machine.command(&["run", "hi"]).env(key, Machine::KEY).env(endpoint, machine.model.url()).spawn().unwrap(),
        )
        .exits(0);
        let request = &machine.model.requests()[0];
        assert!(request.path.ends_with(path) && request.header(header).unwrap().ends_with(Machine::KEY));
    }
}

#[test]
fn a_mistake_gives_one_error_and_the_next_step() {
    let machine = new_machine(vec![Reply::error(401, &format!("bad key {}", Machine::KEY))]);
    let stderr = |args: &[&str], code| machine.crush(args).exits(code).stderr;
    assert_eq!(
        stderr(&["run", "--debug", "hi"], 1),
        "error: provider \"chat\" rejected the API key (401): bad key [redacted]\nhint: check providers.chat.api_key\n"
    );
    let log = machine.log();
    assert!(log.contains("\"level\":\"DEBUG\"") && log.contains("rejected the API key") && !log.contains(Machine::KEY));
    assert_eq!(
        stderr(&["run", "-m", "onee", "hi"], 1),
        "error: large model \"onee\" not found\nhint: did you mean one?\n"
    );
    assert!(stderr(&["run", " "], 2).starts_with("error: no prompt provided"));
    assert!(stderr(&["run", "-s", "nope", "hi"], 1).starts_with("error: session not found: nope"));
    assert!(stderr(&["run", "-c", "nowhere", "hi"], 1).starts_with("error: failed to change directory"));
    assert!(stderr(&[], 1).contains("crush run"));

    machine.write("../home/.config/crush/crush.json", "");
    assert!(stderr(&["run", "hi"], 1).starts_with("error: no providers configured\nhint: set an API key"));
    machine.write("crush.json", "{\n  \"a\" 1\n}");
    assert!(stderr(&["run", "hi"], 1).contains("project/crush.json:2:7: expected `:`"));
}

#[test]
fn a_limit_or_a_loop_exits_3() {
    let machine = new_machine(vec![Reply::text("Half").out_of_tokens()]);
    assert_eq!(machine.crush(&["run", "hi"]).exits(3).says("output limit").stdout, "Half\n");
    for _ in 0..6 {
        machine.model.push(bash("echo same"));
    }
    machine.crush(&["run", "hi"]).exits(3).says("the same call 6 times");
}

#[test]
fn an_answer_that_cannot_be_printed_is_not_a_success() {
    let machine = new_machine(vec![Reply::text("Hi.").held()]);
    let mut child = machine.spawn(&["run", "hi"]);
    drop(child.stdout.take());
    machine.model.wait_for_requests(1);
    machine.model.release();
    Ran::of(child).exits(1).says("cannot write to stdout");
}

#[test]
fn exit_never_waits_for_a_title() {
    let machine = new_machine(vec![bash("sleep 0.2"), Reply::text("Hi.")]);
    machine.model.set_side_reply(Reply::hang());
    machine.crush(&["run", "a  slow\ntitle"]).exits(0);
    Terminal::start(&machine, &["--continue"]).shows("crush  a slow title");
}

#[test]
fn a_socket_is_read_even_if_its_data_is_slow_to_come() {
    let machine = new_machine(vec![Reply::text("Hi.")]);
    let (mut ours, child) = run_on_a_socket(&machine);
    std::thread::sleep(std::time::Duration::from_millis(1600));
    ours.write_all(b"the diff").unwrap();
    drop(ours);
    Ran::of(child).exits(0);
    assert!(machine.last_sent().contains("the diff"));
}

#[test]
fn a_silent_socket_is_skipped_and_data_that_comes_after_that_fails_the_run() {
    let idle = new_machine(vec![Reply::text("Hi.")]);
    let (_kept_open, idle_child) = run_on_a_socket(&idle);
    let late = new_machine(vec![Reply::hang()]);
    let (mut ours, late_child) = run_on_a_socket(&late);
    late.model.wait_for_requests(1);
    ours.write_all(b"the diff").unwrap();
    Ran::of(late_child).exits(1).says("too late for the prompt");
    Ran::of(idle_child).exits(0).says("skipped");
}

/// Starts a run whose stdin is a socket. Returns the test's end of the socket, and the process.
fn run_on_a_socket(machine: &Machine) -> (std::os::unix::net::UnixStream, std::process::Child) {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    (ours, machine.command(&["run", "review"]).stdin(std::os::fd::OwnedFd::from(theirs)).spawn().unwrap())
}
