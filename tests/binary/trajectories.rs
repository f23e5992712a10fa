//! Tests of `crush session export --format atif`. The interop tests give the same sessions to Harbor's validator.

use serde_json::{Value, json};

use super::bash;
use crate::kit::{Machine, ModelServer, Reply};

/// A GIF of one pixel.
const PIXEL: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// Runs a session with images, odd calls, a loaded tool, a sub-agent, a summary and a failed request.
pub(crate) fn eventful_session() -> Machine {
    let look = Reply::call("view", json!({"file_path": "dot.gif"})).and_call("ls", "[1, 2]").and_call("ls", "{\"path");
    let machine = Machine::new(vec![
        look.reasoning("Let me see.").usage(1000, 10),
        Reply::call("tool_search", json!({"query": "crush_info"})).usage(2000, 20),
        Reply::call("agent", json!({"prompt": "Count the dots"})).usage(3000, 30),
        Reply::text("One dot.").usage(400, 4),
        Reply::text("Done.").usage(5000, 50),
        Reply::error(400, "no more"),
    ]);
    machine.write("dot.gif", PIXEL);
    machine.crush(&["run", "--yolo", "--attach", "dot.gif", "What is this?"]).exits(0);
    machine.crush(&["session", "compact"]).exits(0);
    machine.crush(&["run", "-C", "And now?"]).exits(1);
    machine
}

fn trajectory(machine: &Machine) -> Value {
    machine.crush(&["session", "export", "--format", "atif"]).exits(0).stdout.parse().unwrap()
}

fn sources(trajectory: &Value) -> Vec<&str> {
    trajectory["steps"].as_array().unwrap().iter().map(|step| step["source"].as_str().unwrap()).collect()
}

#[test]
fn a_trajectory_holds_what_was_sent_and_what_each_step_cost() {
    let machine = eventful_session();
    let trajectory = trajectory(&machine);
    let steps = trajectory["steps"].as_array().unwrap();
    let first_request = &machine.model.requests()[0].body;
    assert_eq!(sources(&trajectory)[..3], ["system", "user", "agent"]);
    assert_eq!(steps[0]["message"], first_request["messages"][0]["content"]);
    let tools = trajectory["agent"]["tool_definitions"].as_array().unwrap();
    assert_eq!(tools.len(), first_request["tools"].as_array().unwrap().len() + 1);
    assert!(tools.iter().any(|tool| tool["function"]["name"] == "crush_info"));

    let look = &steps[2];
    assert_eq!(json!([look["model_name"], look["reasoning_content"]]), json!(["chat/one", "Let me see."]));
    assert_eq!(json!([look["metrics"]["prompt_tokens"], look["metrics"]["completion_tokens"]]), json!([1000, 10]));
    let odd_call = &look["tool_calls"][1];
    assert_eq!(json!([odd_call["arguments"], odd_call["extra"]["raw_arguments"]]), json!([{}, "[1, 2]"]));
    assert_eq!(look["observation"]["results"][1]["extra"]["is_error"], true);

    let subagent = &trajectory["subagent_trajectories"][0];
    let delegation = steps.iter().find(|step| step["tool_calls"][0]["function_name"] == "agent").unwrap();
    let reference = &delegation["observation"]["results"][0]["subagent_trajectory_ref"][0];
    assert_eq!(reference["trajectory_id"], subagent["trajectory_id"]);
    assert_eq!(sources(subagent), ["system", "user", "agent"]);
    assert_eq!(subagent["steps"][2]["metrics"]["prompt_tokens"], 400);
    assert_eq!(trajectory["final_metrics"]["total_prompt_tokens"], 11_400);

    let summary = steps.iter().find(|step| step["extra"]["context_management"].is_object()).unwrap();
    assert!(summary["source"] == "system" && summary["message"].as_str().unwrap().contains(ModelServer::SIDE_TEXT));
}

#[test]
fn images_become_files_beside_a_file_and_notes_on_stdout() {
    let machine = eventful_session();
    assert_eq!(
        trajectory(&machine)["steps"][1]["message"],
        "What is this?\n\n[Content of the type image/gif is left out.]"
    );

    machine.write("out/other", "");
    machine.crush(&["session", "export", "--format", "atif", "-o", "out/run.json"]).exits(0);
    let written: Value = machine.read("out/run.json").parse().unwrap();
    let attached = &written["steps"][1]["message"][1]["source"];
    assert_eq!(attached, &written["steps"][2]["observation"]["results"][0]["content"][1]["source"]);
    let path = attached["path"].as_str().unwrap();
    assert!(path.starts_with("run.images/"), "{path}");
    assert_eq!(std::fs::read(machine.project.join("out").join(path)).unwrap(), PIXEL);
}

#[test]
fn a_change_of_mode_is_a_system_step_and_uncounted_tokens_are_left_out() {
    let machine = Machine::new(vec![Reply::text("Hello."), Reply::text("The plan.")]);
    machine.crush(&["run", "one"]).exits(0);
    machine.crush(&["run", "-C", "--plan", "two"]).exits(0);
    let trajectory = trajectory(&machine);
    assert_eq!(sources(&trajectory), ["system", "user", "agent", "user", "system", "agent"]);
    assert_eq!(trajectory["final_metrics"], json!({"total_steps": 6}));

    machine.crush(&["session", "undo", "--to", "1"]).exits(0);
    machine.crush(&["session", "export", "--format", "atif"]).exits(1).says("no messages");
}

#[test]
fn no_other_output_holds_the_system_prompt_or_the_tools() {
    let machine = Machine::new(vec![bash("true"), Reply::text("Done.")]);
    let run = ["run", "--yolo", "--output-format", "stream-json", "--append-system-prompt", "Mind the quokka.", "go"];
    let mut outputs = vec![machine.crush(&run).exits(0).stdout];
    outputs.push(machine.crush(&["session", "last", "--json"]).exits(0).stdout);
    outputs.push(machine.crush(&["session", "last"]).exits(0).stdout);
    for format in ["md", "json", "html"] {
        outputs.push(machine.crush(&["session", "export", "--format", format]).exits(0).stdout);
    }
    for output in outputs {
        assert!(output.contains("Done.") && !output.contains("quokka") && !output.contains("multiedit"), "{output}");
    }
    assert!(trajectory(&machine).to_string().contains("quokka"));
}
