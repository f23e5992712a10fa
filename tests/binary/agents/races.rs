//! Tests of `crush run --race`.

use serde_json::json;

use super::*;
use crate::kit::Terminal;

const MODELS: &str = "race/wrong,race/right,race/wordy";

/// Returns a project whose check wants `ONE` in the list, and three models, of which the last two get that right.
fn contest(check: Option<&str>) -> Machine {
    let machine = repository();
    let models = ["wrong", "right", "wordy"].map(|id| json!({"id": id, "cost_per_1m_in": 1000}));
    let provider = json!({"base_url": machine.model.url(), "api_key": "k", "models": models});
    let options = check.map_or(json!({}), |check| json!({"verify_command": check}));
    machine.configure(json!({"providers": {"race": provider}, "options": options}));
    machine.model.set_side_reply(Reply::error(400, "no title"));
    for (model, command) in [
        ("wrong", "sed -i s/one/1/ list.txt"),
        ("right", "sed -i s/one/ONE/ list.txt"),
        ("wordy", "sed -i s/one/ONE/ list.txt; mkdir tests; echo true > tests/list.sh"),
    ] {
        let answers = std::iter::repeat_n(Reply::text(format!("I am {model}.")), 9);
        machine.model.script_for(model, std::iter::once(bash(command).usage(1000, 0)).chain(answers));
    }
    machine
}

const CHECK: Option<&str> = Some("grep -q ONE list.txt && test -e draft.txt");

fn column<'a>(result: &'a Value, key: &str) -> Vec<&'a Value> {
    result["candidates"].as_array().unwrap().iter().map(|candidate| &candidate[key]).collect()
}

#[test]
fn the_smallest_change_that_passes_wins_and_undo_takes_back_the_apply() {
    let machine = contest(CHECK);
    machine.write("draft.txt", "uncommitted\n");
    let own = LIST.replace("seven", "mine");
    machine.write("list.txt", &own);
    let ran = machine.crush(&["run", "-y", "--race", MODELS, "--apply", "--output-format", "json", "go"]).exits(0);
    let result: Value = ran.stdout.parse().unwrap();
    assert_eq!(column(&result, "model"), ["race/wrong", "race/right", "race/wordy"]);
    assert_eq!(column(&result, "check"), ["failed", "passed", "passed"]);
    assert_eq!(
        json!([column(&result, "winner"), column(&result, "changed_tests")]),
        json!([[false, true, false], [false, false, true]])
    );
    assert_eq!(column(&result, "files")[1], &json!(["list.txt"]));
    assert_eq!((&result["result"], &result["cost"]), (&json!("I am right."), &json!(3.0)));
    assert_eq!(machine.read("list.txt"), own.replace("one", "ONE"));

    machine.crush(&["session", "undo", result["session_id"].as_str().unwrap()]).exits(0);
    assert_eq!(machine.read("list.txt"), own);
    assert_eq!(machine.git(&["status", "--short"]), " M list.txt\n?? draft.txt\n");
    machine.crush(&["session", "apply", column(&result, "session_id")[2].as_str().unwrap()]).exits(0);
    assert_eq!(machine.read("tests/list.sh"), "true\n");
}

#[test]
fn a_failing_provider_stops_no_other_entry_and_the_checkout_stays_as_it_is() {
    let machine = contest(Some("grep -q ONE list.txt"));
    machine.model.script_for("right", [Reply::error(400, "out of credit")]);
    let ran = machine.crush(&["run", "-y", "--race", MODELS, "go"]).exits(0).says("race/wordy has won");
    assert!(ran.stdout.contains("out of credit") && ran.stdout.contains("winner; changed test files"), "{ran:?}");
    assert_eq!(machine.git(&["status", "--short"]), "");
    assert_eq!(machine.git(&["worktree", "list"]).lines().count(), 3, "only the entries with work keep a worktree");
}

#[test]
fn without_a_passing_entry_or_without_a_check_nothing_is_applied() {
    for (check, status, message) in [(Some("false"), 3, "no entry has"), (None, 0, "no verify-command")] {
        let machine = contest(check);
        machine.crush(&["run", "-y", "--race", MODELS, "--apply", "go"]).exits(status).says(message);
        assert_eq!(machine.git(&["status", "--short"]), "");
    }
}

#[test]
fn the_cost_limit_covers_all_entries_together() {
    let machine = contest(None);
    for model in ["wrong", "right", "wordy"] {
        machine.model.script_for(model, (0..20).map(|step| bash(&format!("echo {step}")).usage(1000, 0)));
    }
    let ran = machine.crush(&["run", "-y", "--race", MODELS, "--max-cost", "5.5", "--output-format", "json", "go"]);
    let cost = ran.exits(3).stdout.parse::<Value>().unwrap()["cost"].as_f64().unwrap();
    assert!((6.0..=8.0).contains(&cost), "each entry may have one request under way, but {cost} was spent");
}

#[test]
fn a_misspelt_model_stops_the_race_before_anything_is_paid_for() {
    let machine = contest(None);
    machine.crush(&["run", "--race", "race/right,race/rihgt", "go"]).exits(1).says("rihgt");
    machine.crush(&["run", "--race", "race/right", "go"]).exits(2).says("2 to 16 models");
    assert!(machine.model.requests().is_empty());
}

#[test]
fn a_race_in_the_interface_is_applied_with_one_key() {
    let machine = contest(CHECK);
    machine.write("draft.txt", "uncommitted\n");
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("What shall we work on").press("/").shows("Commands").press(&format!("race {MODELS} go\r"));
    terminal.shows("race/right has won").shows("changed test files").shows("ONE").press("a").shows("Applied");
    assert_eq!(machine.read("list.txt"), LIST.replace("one", "ONE"));
}
