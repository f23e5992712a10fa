//! Tests of what the model is shown of a command's output, and of background jobs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{bash, new_machine};
use crate::kit::{Machine, Reply, Terminal, eventually};

/// A command that ends once the test has made the file `go`.
const GATED: &str = "until [ -f go ]; do sleep 0.01; done; echo broke; exit 4";
/// A command that lets [`GATED`] end, and lasts until Crush has seen that.
const OPEN_GATE: &str = "touch go; while kill -0 $(cat pid) 2> /dev/null; do sleep 0.01; done; sleep 0.3";

fn start_job() -> Reply {
    Reply::call("bash", json!({"command": format!("echo $$ > pid; {GATED}"), "run_in_background": true}))
}

fn start_tty(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "tty": true}))
}

fn type_in(text: &str) -> Reply {
    Reply::call("bash", json!({"shell_id": "001", "command": text}))
}

/// Has the model give the replies and then an answer, and returns the results of all the session's calls.
fn run(machine: &Machine, replies: Vec<Reply>, options: &[&str]) -> Vec<String> {
    for reply in replies {
        machine.model.push(reply);
    }
    machine.model.push(Reply::text("Done."));
    machine.crush(&[&["run"], options, &["go"]].concat()).exits(0);
    machine.results()
}

fn saved_file(result: &str) -> PathBuf {
    let (_, rest) = result.split_once(" lines are in ").unwrap_or_else(|| panic!("no file in {result}"));
    rest.split_once(" …]").unwrap().0.into()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn long_output_is_kept_masked_and_can_be_read_unasked_until_its_session_is_deleted() {
    let machine = new_machine(Vec::new());
    machine.write("key", Machine::KEY);
    machine.commit();
    let command = "seq 5000; head -c 9 key; sleep 0.1; tail -c +10 key; echo; seq 5001 9000";
    let results = run(&machine, vec![bash("seq 3000"), bash(command)], &["--yolo"]);
    assert_eq!(results[0].lines().count(), 3000);
    assert!(results[1].len() < 6600 && results[1].contains("All 9001 lines") && results[1].ends_with("8999\n9000"));
    let file = saved_file(&results[1]);
    let folder = file.parent().unwrap();
    assert_eq!((mode(&file), mode(folder), folder.read_dir().unwrap().count()), (0o600, 0o700, 1));
    assert!(std::fs::read_to_string(&file).unwrap().contains("\n5000\n[masked:"));
    assert_eq!(machine.git(&["status", "--porcelain"]), "");

    let reads = vec![
        Reply::call("view", json!({"file_path": file, "offset": 4440, "limit": 10})),
        Reply::call("grep", json!({"pattern": "^4444$", "path": file})),
        bash(&format!("grep 4444 {}", file.display())),
    ];
    let results = run(&machine, reads, &["--continue"]);
    assert!(results.len() == 5 && results[2..].iter().all(|result| result.contains("4444")), "{:?}", &results[2..]);

    let session: Value = serde_json::from_str(&machine.crush(&["session", "last", "--json"]).stdout).unwrap();
    machine.crush(&["session", "delete", session["meta"]["id"].as_str().unwrap()]).exits(0);
    assert!(!folder.exists());
}

#[test]
fn a_sandboxed_command_can_read_saved_output_but_not_change_it_or_read_another_projects() {
    let machine = new_machine(Vec::new());
    machine.commit();
    machine.write("../home/.local/state/crush/output/other/session/a.log", "theirs\n");
    let read = "cat ~/.local/state/crush/output/*/*/*.log | grep -x -e 4444 -e theirs";
    let write = "for file in ~/.local/state/crush/output/*/*/*.log; do echo x >> $file; done";
    let results = run(&machine, vec![bash("seq 9000"), bash(read), bash(write)], &["--sandbox", "workspace"]);
    assert_eq!(results[1], "4444");
    assert!(results[2].contains("Read-only file system"), "{}", results[2]);
}

#[test]
fn git_takes_a_prepared_message_and_refuses_to_commit_without_one() {
    let machine = new_machine(Vec::new());
    machine.write("a", "base\n");
    machine.commit();
    let conflict = "git checkout -qb side && echo side > a && git commit -qam side && git checkout -q - && \
        echo main > a && git commit -qam main && git rebase side";
    let steps = [conflict, "echo both > a && git add a && git rebase --continue", "echo more > a && git commit -a"];
    let results = run(&machine, steps.map(bash).into(), &["--yolo"]);
    assert!(results[1].contains("Successfully rebased"), "{results:?}");
    assert!(results[2].contains("empty commit message") && results[2].ends_with("Exit code 1"), "{results:?}");
}

#[test]
fn the_next_step_tells_of_a_jobs_end_once() {
    let machine = new_machine(Vec::new());
    run(&machine, vec![start_job(), bash(OPEN_GATE), bash("true")], &["--yolo"]);
    assert_eq!(machine.last_sent().matches("ended with exit code 4:\\nbroke").count(), 1, "{}", machine.last_sent());
}

#[test]
fn a_sub_agents_job_passes_to_its_parent() {
    let machine = new_machine(Vec::new());
    machine.write(".claude/agents/starter.md", "---\nname: starter\ndescription: Starts\ntools: Bash\n---\nStart.\n");
    let delegate = Reply::call("agent", json!({"prompt": "Start it", "subagent_type": "starter"}));
    run(&machine, vec![delegate, start_job(), Reply::text("Started."), bash(OPEN_GATE)], &["--yolo"]);
    assert!(machine.last_sent().contains("ended with exit code 4:\\nbroke"), "{}", machine.last_sent());
}

#[test]
fn the_third_identical_step_is_followed_by_a_warning() {
    let machine = new_machine(Vec::new());
    run(&machine, vec![bash("seq 9000"), bash("seq 9000"), bash("seq 9000")], &["--yolo"]);
    assert!(machine.last_sent().contains("You are repeating yourself"));
}

#[test]
fn a_command_that_the_user_moves_to_the_background_wakes_the_session_when_it_ends() {
    let machine = new_machine(vec![bash(GATED), Reply::text("It runs."), Reply::text("It broke.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("go").shows("alt+z moves it to the background").press("\x1bz").shows("It runs.");
    assert!(machine.results()[0].starts_with("The user moved this command to the background"));
    machine.write("go", "");
    terminal.shows("Job 001 (`until").shows("It broke.");
    assert!(machine.last_sent().contains("ended with exit code 4:\\nbroke"));
}

#[test]
fn a_job_that_the_user_stops_is_reported_with_the_next_prompt() {
    let machine = new_machine(vec![start_job(), Reply::text("It runs."), Reply::text("Noted.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("go").shows("It runs.").press("\x02").shows("stop").press("x").shows("143").press("\x02");
    terminal.send("what now").shows("Noted.");
    let sent = machine.last_sent();
    assert!(sent.contains("what now") && sent.contains("was stopped by the user"), "{sent}");
}

#[test]
fn a_cancelled_session_is_not_woken() {
    let machine = new_machine(vec![start_job(), Reply::hang(), Reply::text("Noted.")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.send("go");
    machine.model.wait_for_requests(2);
    terminal.press("\x1b").shows("again to cancel").press("\x1b").shows("Cancelled");
    machine.write("go", "");
    assert!(eventually(|| !crate::kit::is_running(&machine.project.join("pid"))));
    terminal.send("what now").shows("Noted.");
    let sent = machine.last_sent();
    assert!(sent.contains("what now") && sent.contains("ended with exit code 4"), "{sent}");
}

#[test]
fn a_program_in_the_sandbox_can_be_typed_into_unasked_and_outlives_ctrl_c() {
    let machine = new_machine(Vec::new());
    machine.commit();
    let program = "trap 'echo caught' INT; while :; do read -p 'name? ' name < /dev/tty || continue; \
        [ $name = end ] && exit 5; touch $name; echo hello $name; done";
    let wait = Reply::call("job_output", json!({"shell_id": "001", "wait": true}));
    let steps = vec![start_tty(program), type_in("ann"), type_in("\u{3}"), type_in("end"), wait];
    let results = run(&machine, steps, &["--sandbox", "workspace"]).join("\n");
    for expected in ["name? ann\nhello ann", "caught", "Exit code 5"] {
        assert!(results.contains(expected), "{results}");
    }
    machine.crush(&["session", "undo"]).exits(0);
    assert!(!machine.project.join("ann").exists());
}

#[test]
fn typed_input_passes_neither_as_read_only_nor_by_a_pattern() {
    let machine = new_machine(vec![start_tty("cat"), type_in("ls"), Reply::text("Done.")]);
    machine.crush(&["run", "--allow", "bash(cat)", "--allow", "bash(ls *)", "go"]).exits(3);
    let results = machine.results();
    assert!(results[0].contains("as job 001") && results[1].contains("rules cannot judge"), "{results:?}");
}

#[test]
fn typed_input_cannot_get_past_a_deny_rule() {
    let machine = new_machine(vec![start_tty("cat"), type_in("rm a"), type_in("r\\"), Reply::text("Done.")]);
    machine.crush(&["run", "--yolo", "--deny", "bash(rm *)", "go"]).exits(3);
    let results = machine.results();
    assert!(results[1].contains("bash(rm *)"), "{results:?}");
    assert!(results[2].contains("cannot be checked against the deny rules"), "{results:?}");
}

#[test]
fn typed_input_waits_for_as_long_as_the_call_says() {
    let machine = new_machine(Vec::new());
    let input = json!({"shell_id": "001", "command": "go", "auto_background_after": 60});
    let replies = vec![start_tty("printf '> '; read line; sleep 2.5; echo finished"), Reply::call("bash", input)];
    let results = run(&machine, replies, &["--yolo"]);
    assert!(results[1].contains("finished"), "{}", results[1]);
}
