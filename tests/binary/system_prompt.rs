//! Tests of what the system prompt says about the repository and the run.

use serde_json::json;

use super::new_machine;
use crate::kit::{Machine, Reply};

fn system_prompt(machine: &Machine, request: usize) -> String {
    machine.model.requests()[request].body["messages"][0]["content"].as_str().unwrap().to_owned()
}

#[test]
fn the_git_status_comes_last_and_is_never_updated() {
    let machine = new_machine(vec![Reply::text("One."), Reply::text("Two."), Reply::text("Three.")]);
    machine.write("AGENTS.md", "Use tabs.");
    machine.write("a.txt", "old");
    machine.commit();
    machine.write("a.txt", "changed");
    machine.write("hidden.txt", "");
    machine.crush(&["run", "--deny", "view(hidden.txt)", "go"]).exits(0);
    let first = system_prompt(&machine, 0);
    let (shared, status) = first.split_once("# Git, when this conversation began\n").unwrap();
    let commit = machine.git(&["log", "--format=%h %s"]);
    assert_eq!(status, format!("Branch: main\nUncommitted:\n M a.txt\nLatest commits:\n{}", commit.trim()));
    assert!(shared.contains("Use tabs.") && shared.contains("Nobody can answer") && shared.contains("compacted"));

    machine.git(&["switch", "-qc", "other"]);
    machine.crush(&["run", "--continue", "go on"]).exits(0);
    assert_eq!(system_prompt(&machine, 1), first);
    assert!(!machine.last_sent().contains("system-update"));

    machine.crush(&["run", "-m", "claude/two", "go"]).exits(0);
    let blocks = &machine.model.requests()[2].body["system"];
    assert!(blocks[0]["cache_control"].is_object() && blocks[1].get("cache_control").is_none());
    assert!(blocks[1]["text"].as_str().unwrap().contains("Branch: other"));
}

#[test]
fn reading_the_git_status_runs_no_program_that_the_repository_names() {
    let machine = new_machine(vec![Reply::text("Done.")]);
    machine.write(".gitattributes", "*.txt filter=Own");
    machine.write("a.txt", "old");
    machine.commit();
    let program = format!("touch {}/ran; cat", machine.home.display());
    for key in ["core.fsmonitor", "filter.Own.clean", "filter.Own.process", "core.pager", "gpg.program"] {
        machine.git(&["config", key, &program]);
    }
    machine.git(&["config", "filter.Own.required", "true"]);
    machine.git(&["config", "log.showSignature", "true"]);
    // The size is the same, so git has to look at the content.
    machine.write("a.txt", "new");
    machine.crush(&["run", "go"]).exits(0);
    assert!(system_prompt(&machine, 0).contains(" M a.txt"));
    assert!(!machine.home.join("ran").exists());
}

#[test]
fn a_git_that_hangs_costs_only_the_list_of_changes() {
    let mut machine = new_machine(vec![Reply::text("Done.")]);
    machine.commit();
    machine.install("git", "exec sleep 600");
    machine.crush(&["run", "go"]).exits(0);
    assert!(system_prompt(&machine, 0).ends_with("Branch: main"));
}

#[test]
fn a_gpt_model_is_offered_one_tool_that_edits() {
    let machine = new_machine(vec![Reply::text("Done.")]);
    let provider = json!({"base_url": machine.model.url(), "api_key": "k", "models": [{"id": "gpt-5"}]});
    machine.configure(json!({"providers": {"other": provider}}));
    machine.crush(&["run", "-m", "other/gpt-5", "go"]).exits(0);
    let mut tools = machine.model.requests()[0].tool_names();
    tools.retain(|tool| ["apply_patch", "edit", "multiedit", "write"].contains(&tool.as_str()));
    assert_eq!(tools, ["apply_patch"]);
}
