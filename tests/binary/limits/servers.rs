//! Tests of the limits on MCP servers, language servers and `crush serve`.

use serde_json::{Value, json};

use super::{MIB, capped_machine};
use crate::binary::bash;
use crate::binary::undo::{turn, write};
use crate::kit::{McpServer, Reply, Served, script};

#[test]
fn a_long_list_of_mcp_tools_is_cut() {
    for (count, page, listed) in [(5001, "1000", 5000), (501, "1", 500)] {
        let machine = capped_machine(Vec::new());
        let names: String = (0..count).map(|n| format!("t{n} ")).collect();
        McpServer::start(&machine, "stdio", &["--tools", &names, "--page", page]).install(&machine, json!({}));
        assert!(turn(&machine, "go", []).contains(&format!("all after the first {listed}")));
    }
}

#[test]
fn an_mcp_tools_schema_description_and_result_are_limited() {
    let machine = capped_machine(Vec::new());
    McpServer::start(&machine, "stdio", &["--tools", "vast wordy pictures flood"]).install(&machine, json!({}));
    let call = |name| Reply::call(&format!("mcp_rail_{name}"), "{}");
    let load = Reply::call("tool_search", json!({"query": "mcp_rail_wordy"}));
    assert!(turn(&machine, "go", [call("pictures"), call("flood"), load]).contains("vast (its schema is over 64 KiB)"));
    let offered = machine.model.requests().pop().unwrap().raw_body;
    assert!(offered.contains(&"w".repeat(4096)) && !offered.contains(&"w".repeat(4097)) && !offered.contains("_vast"));
    let results = machine.results();
    assert!(results[0].contains("A further image is left out") && results[1].contains("16 MiB"), "{results:.500?}");
}

#[test]
fn a_language_servers_open_files_and_messages_are_limited() {
    let machine = capped_machine(Vec::new());
    let [command, args @ ..] = script("language_server.py");
    machine.configure(json!({"lsp": {"toy": {"command": command, "args": args, "filetypes": ["toy"]}}}));
    let files: String = (0..=50).map(|n| format!("*** Add File: {n}.toy\n+a\n")).collect();
    let patch = Reply::call("apply_patch", json!({"input": format!("*** Begin Patch\n{files}*** End Patch")}));
    machine.write("large.toy", "\n".repeat(8 * MIB + 1));
    let symbols = Reply::call("lsp_symbols", json!({"file_path": "large.toy"}));
    let wait_for_shutdown = bash("until grep -qs 'not available' .crush/logs/crush.log; do sleep 0.1; done");
    let stderr =
        turn(&machine, "go", [patch, write("last.toy", "a"), symbols, write("flood.toy", "FLOOD"), wait_for_shutdown]);
    assert!(stderr.contains("a message over 64 MiB"), "{stderr}");
    let count_messages = |method| machine.read("server.log").lines().filter(|line| line.contains(method)).count();
    assert!(count_messages("didClose") >= 2 && count_messages("didOpen") == 53, "{:?}", machine.results());
}

#[test]
fn our_server_limits_request_bodies_and_queued_prompts() {
    let machine = capped_machine(vec![Reply::hang()]);
    let served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, Value::Null);
    assert_eq!(workspace.open("POST /sessions", &vec![b' '; 32 * MIB + 1]).0, 413);

    let prompt = json!({"session_id": workspace.new_session(), "prompt": "go"});
    workspace.post("/agent", prompt.clone());
    machine.model.wait_for_requests(1);
    for _ in 0..100 {
        workspace.post("/agent", prompt.clone());
    }
    let (status, refusal) = workspace.call("POST /agent", prompt);
    assert_eq!((status, &refusal["message"]), (409, &json!("100 prompts are already waiting")));
}
