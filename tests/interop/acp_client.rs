//! Drives the real binary with the Agent Client Protocol's official TypeScript client.

use serde_json::{Value, json};

use super::{installed, node};
use crate::kit::{Machine, Reply};

#[test]
#[ignore = "run by tests/interop.sh"]
fn it_drives_a_turn_with_a_prompt_and_a_cancel_and_every_message_fits_the_schema() {
    let todos = json!({"todos": [{"content": "Mend", "status": "in_progress", "active_form": "Mending"}]});
    let machine = Machine::new(vec![
        Reply::call("view", json!({"file_path": "a.txt"})).and_call("todos", todos).reasoning("Hmm.").usage(900, 9),
        Reply::call("edit", json!({"file_path": "a.txt", "old_string": "helo", "new_string": "hello"})),
        Reply::text("Fixed."),
        Reply::text("Endless").then_hang(),
    ]);
    machine.write("a.txt", "helo\n");
    let plain = machine.command(&[]);
    let mut client = node();
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/acp_client.cjs")).arg(&machine.program);
    client.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(&machine.project);
    let output = client.env("NODE_PATH", installed("npm/node_modules")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let seen: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&seen["stops"], &seen["invalid"]), (&json!(["end_turn", "cancelled"]), &json!([])));
    let diff = &seen["asked"][0]["content"][0];
    assert_eq!((&diff["oldText"], &diff["newText"]), (&json!("helo\n"), &json!("hello\n")));
    assert_eq!(machine.read("a.txt"), "hello\n");
    for kind in ["agent_thought_chunk", "tool_call", "tool_call_update", "plan", "usage_update", "user_message_chunk"] {
        assert!(seen["kinds"].as_array().unwrap().contains(&kind.into()), "no {kind} in {seen}");
    }
}
