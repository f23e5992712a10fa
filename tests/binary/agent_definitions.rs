//! Tests of the sub-agents that users define in Markdown files, such as those in `.claude/agents`.

use serde_json::json;

use super::{bash, new_machine};
use crate::binary::undo::write;
use crate::kit::{Machine, Ran, Reply};

const AGENT_FILE: &str = ".claude/agents/mender.md";

fn task() -> serde_json::Value {
    json!({"prompt": "Mend it", "subagent_type": "mender"})
}

/// Returns a machine that defines the agent `mender`, and a model that delegates to it. The agent takes `steps`.
fn with_mender(front_matter: &str, steps: Vec<Reply>) -> Machine {
    let ends = [Reply::text("Mended."), Reply::text("Done.")];
    let machine = new_machine([Reply::call("agent", task())].into_iter().chain(steps).chain(ends).collect());
    machine.write(
        AGENT_FILE,
        format!("---\nname: mender\ndescription: Mends fences\n{front_matter}\n---\nYou mend fences.\n"),
    );
    machine
}

#[test]
fn a_defined_agent_has_its_own_prompt_tools_and_model_and_its_work_can_be_undone() {
    let machine = with_mender("tools: Read, Write\nmodel: chat/other", vec![write("a", "x"), bash("touch b")]);
    machine.configure(json!({"providers": {"chat": {"models": [{"id": "other"}]}}}));
    machine.write(AGENT_FILE, format!("\u{feff}{}", machine.read(AGENT_FILE).replace('\n', "\r\n")));
    machine.crush(&["run", "-y", "-m", "chat/one", "go"]).exits(0);
    let requests = machine.model.requests();
    assert!(requests[0].raw_body.contains("mender: Mends fences") && !requests[0].raw_body.contains("You mend"));
    assert!(requests[1].raw_body.contains("You mend fences.") && requests[1].body["model"] == "other");
    assert_eq!(requests[1].tool_names(), ["view", "write"]);
    assert!(machine.read("a") == "x" && !machine.project.join("b").exists());
    machine.crush(&["session", "undo"]).exits(0);
    assert!(!machine.project.join("a").exists());
}

#[test]
fn a_defined_agent_never_has_more_rights_than_its_parent() {
    let machine = with_mender("tools: Write, Bash, Edit", vec![write("a", "x"), bash("touch b"), write("c", "x")]);
    let guard = json!({"matcher": "write", "command": "case $CRUSH_TOOL_INPUT_FILE_PATH in *c) exit 2; esac"});
    machine.configure(json!({"hooks": {"PreToolUse": [guard]}}));
    machine.crush(&["run", "--allow", "edit(c)", "--deny", "bash", "go"]).exits(3).says("--allow");
    assert!(["a", "b", "c"].iter().all(|name| !machine.project.join(name).exists()));
    assert!(!machine.model.requests()[1].tool_names().contains(&"bash".into()));
}

#[test]
fn several_agents_run_at_once_and_count_against_the_step_limit() {
    let machine = with_mender("", Vec::new());
    machine.model.clear_script();
    let looking = || Reply::call("ls", json!({})).held();
    for reply in [Reply::call("agent", task()).and_call("agent", task()), looking(), looking()] {
        machine.model.push(reply);
    }
    let run = machine.spawn(&["run", "--max-steps", "3", "go"]);
    machine.model.wait_for_requests(3);
    for _ in 0..2 {
        machine.model.release();
    }
    Ran::of(run).exits(3).says("--max-steps 3");
    assert_eq!(machine.model.requests().len(), 3);
}

#[test]
fn a_bad_file_is_named_and_the_rest_work() {
    let machine = with_mender("tools: Raed", Vec::new());
    machine.write("../home/.claude/agents/vague.md", "---\nname: vague\n---\nDo.");
    machine.crush(&["run", "go"]).exits(0).says("vague.md is skipped: it needs a description").says("\"Raed\"");
}

#[test]
fn an_agent_with_a_guard_that_cannot_be_honoured_is_skipped() {
    let machine = new_machine(vec![Reply::text("Hi.")]);
    for (name, guard) in [("hooked", "hooks:\n  PreToolUse: []"), ("loner", "isolation: remote")] {
        let text = format!("---\nname: {name}\ndescription: Guarded helper.\n{guard}\n---\nWork.");
        machine.write(&format!(".claude/agents/{name}.md"), text);
    }
    machine.crush(&["run", "hi"]).exits(0).says("hooked.md is skipped").says("loner.md is skipped");
    assert!(!machine.model.requests()[0].raw_body.contains("Guarded helper"));
}
