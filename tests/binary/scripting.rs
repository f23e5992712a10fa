//! Tests of `crush run` as a script uses it: JSON output, limits, output schemas and attachments.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{bash, broken_project, new_machine, signal};
use crate::kit::{Machine, Ran, Reply};

const JSON: &str = "--output-format=json";
const STREAM: &str = "--output-format=stream-json";

/// Parses every line of stdout and validates it against the documented schema.
#[track_caller]
fn validated_lines(ran: &Ran) -> Vec<Value> {
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:run", include_str!("../../docs/run-output.schema.json").parse().unwrap()).unwrap();
    let schema = compiler.compile("urn:run", &mut schemas).unwrap();
    let lines: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    for line in &lines {
        if let Err(error) = schemas.validate(line, schema) {
            panic!("{line}: {error:#}");
        }
    }
    lines
}

/// Returns the result object, which must be the only line of stdout.
#[track_caller]
fn result_object(ran: Ran) -> Value {
    let [result] = <[Value; 1]>::try_from(validated_lines(&ran)).unwrap();
    result
}

/// Returns a machine whose model costs a dollar for each thousand input tokens.
fn priced_machine(script: Vec<Reply>) -> Machine {
    let machine = new_machine(script);
    let provider = json!({"base_url": machine.model.url(), "models": [{"id": "m", "cost_per_1m_in": 1000}]});
    machine.configure(
        json!({"providers": {"priced": provider}, "models": {"large": {"provider": "priced", "model": "m"}}}),
    );
    machine.model.set_side_reply(Reply::error(400, "no title"));
    machine
}

#[test]
fn json_is_one_object_that_counts_this_run() {
    let machine = priced_machine(vec![
        bash("ls").usage(1000, 5),
        Reply::text("Two.").usage(2000, 7),
        Reply::text("More.").usage(500, 1),
    ]);
    let first = result_object(machine.crush(&["run", JSON, "go"]).exits(0));
    let usage = json!({"input": 3000, "output": 12, "cache_read": 0, "cache_write": 0});
    let id = first["session_id"].as_str().unwrap();
    assert_eq!(
        first,
        json!({"type": "result", "session_id": id, "result": "Two.", "stop_reason": "end_turn", "is_error": false,
            "steps": 2, "cost": 3.0, "usage": usage})
    );
    let second = result_object(machine.crush(&["run", JSON, "-s", id, "on"]).exits(0));
    assert_eq!((&second["steps"], &second["cost"], &second["session_id"]), (&json!(1), &json!(0.5), &json!(id)));
}

#[test]
fn a_stream_reports_each_step_and_ends_with_the_result() {
    let events = validated_lines(&broken_project().crush(&["run", "-y", STREAM, "go"]).exits(0));
    let kinds: Vec<_> =
        events.iter().map(|event| event["type"].as_str().unwrap()).filter(|kind| *kind != "text_delta").collect();
    assert_eq!(kinds.join(" "), format!("start {}assistant result", "assistant tool_call tool_result ".repeat(3)));
    let streamed: String = events
        .iter()
        .filter(|event| event["type"] == "text_delta")
        .filter_map(|event| event["text"].as_str())
        .collect();
    assert_eq!(streamed, "Let me look.Fixed the **typo**.");
}

#[test]
fn every_failure_is_json_too() {
    let machine = new_machine(vec![Reply::error(400, "bad \u{9b}31m"), bash("touch a"), Reply::text("No.")]);
    machine.write("bad.json", r#"{"type": "thing"}"#);
    for (flags, code, reason, cause) in [
        (&["--max-steps", "0"][..], 2, "error", "above 0"),
        (&["--max-cost", "NaN"], 2, "error", "above 0"),
        (&["--no-such-flag"], 2, "error", "--no-such-flag"),
        (&["--output-schema", "bad.json"], 2, "error", "bad.json is not a valid JSON Schema"),
        (&["--attach", "absent"], 2, "error", "absent"),
        (&["--max-cost", "1"], 1, "error", "chat/one has no price"),
        (&["--model", "absent"], 1, "error", "absent"),
        (&[], 1, "error", "bad"),
        (&[], 3, "needs_approval", "approval"),
    ] {
        let output = result_object(machine.crush(&[&["run", JSON, "go"], flags].concat()).exits(code));
        assert!(output["is_error"] == true && output["stop_reason"] == reason, "{output}");
        assert!(output["error"]["message"].as_str().unwrap().contains(cause), "{output}");
        assert_eq!(machine.model.requests().is_empty(), !flags.is_empty());
    }
    machine.model.push(Reply::hang());
    let run = machine.spawn(&["run", JSON, "go"]);
    machine.model.wait_for_requests(4);
    signal(run.id(), Signal::TERM);
    assert_eq!(result_object(Ran::of(run).exits(143))["stop_reason"], "interrupted");
}

#[test]
fn a_limit_stops_before_the_next_request_and_the_session_goes_on() {
    let delegate = Reply::call("agent", json!({"prompt": "Look"})).usage(400, 0);
    let machine = priced_machine(vec![delegate, Reply::text("Found.").usage(700, 0), bash("ls"), Reply::text("Done.")]);
    let stopped = result_object(machine.crush(&["run", JSON, "--max-cost", "1", "go"]).exits(3));
    assert_eq!((&stopped["stop_reason"], &stopped["steps"]), (&json!("max_cost"), &json!(2)));
    assert_eq!(
        result_object(machine.crush(&["run", JSON, "-C", "--max-steps=1", "on"]).exits(3))["stop_reason"],
        "max_steps"
    );
    assert_eq!(machine.crush(&["run", "-C", "--max-steps=1", "on"]).exits(0).stdout, "Done.\n");
    assert_eq!(machine.results()[0], "Found.");
}

#[test]
fn an_answer_is_validated_against_its_schema() {
    let machine =
        new_machine(["Sure!", r#"{"n": "2"}"#, "```json\n{\"n\": 2}\n```", "a", "b", "c"].map(Reply::text).into());
    machine.write("n.json", "\u{feff}{\"properties\":\r\n{\"n\": {\"type\": \"integer\"}}, \"required\": [\"n\"]}\r\n");
    assert_eq!(machine.crush(&["run", "--output-schema", "n.json", "go"]).exits(0).stdout, "{\"n\":2}\n");
    assert!(machine.last_sent().contains("want integer, but got string"), "{}", machine.last_sent());
    let failed = result_object(machine.crush(&["run", JSON, "--output-schema", "n.json", "go"]).exits(1));
    assert_eq!((&failed["stop_reason"], &failed["steps"]), (&json!("invalid_answer"), &json!(3)));
}

#[test]
fn files_and_images_are_sent_and_the_system_prompt_is_replaced_or_extended() {
    let machine = new_machine(vec![Reply::text("Seen."); 2]);
    let pixel = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    machine.write("dot.gif", pixel);
    machine.write("notes.txt", "Buy milk");
    machine.write("tone.md", "\u{feff}Be terse.\r\n");
    machine
        .crush(&["run", "-f", "notes.txt", "-f", "dot.gif", "--append-system-prompt-file", "tone.md", "go"])
        .exits(0);
    assert!(machine.last_sent().contains("Buy milk") && machine.last_sent().contains("data:image/"));
    machine.crush(&["run", "--system-prompt", "You are a poet.", "go"]).exits(0);
    let system_prompt =
        |index: usize| machine.model.requests()[index].body["messages"][0]["content"].as_str().unwrap().to_owned();
    let extended = system_prompt(0);
    let replaced = system_prompt(1);
    assert!(extended.ends_with("\n\nBe terse.") && replaced.starts_with("You are a poet."), "{extended}\n{replaced}");
    assert!(!replaced.contains(extended.lines().next().unwrap()));
}

#[cfg(target_os = "linux")]
#[test]
fn the_manuals_ci_job_runs_as_printed() {
    let page = include_str!("../../docs/scripting.md");
    let job = page.split_once("## A CI job").unwrap().1.split("```").nth(1).unwrap().strip_prefix("bash").unwrap();
    let answer = Reply::text(r#"{"fixed": true, "summary": "Fix the greeting"}"#);
    let machine = priced_machine(vec![bash("echo 'echo hello' > greet.sh").usage(100, 10), answer]);
    machine.write("greet.sh", "echo helo\n");
    machine.write("test.sh", "test \"$(sh greet.sh)\" = hello\n");
    machine.commit();
    let mut shell = machine.launch("/bin/bash".as_ref(), &["-c", job]);
    let path = format!("{}:/usr/bin:/bin", machine.program.parent().unwrap().display());
    Ran::of(shell.env("PATH", path).spawn().unwrap()).exits(0);
    assert_eq!(machine.git(&["show", "--format=%s", "--name-only"]), "Fix the greeting\n\ngreet.sh\n");
}
