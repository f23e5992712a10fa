//! Tests of `crush acp`, the Agent Client Protocol server. The test plays the editor and speaks JSON-RPC over stdio.

use crate::binary::limits::capped_machine;
use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::images;
use crate::binary::undo::write;
use crate::kit::{Machine, McpServer, Reply, eventually, is_running};

/// A fake editor that drives one `crush acp` process and records the session updates that it receives.
struct Editor {
    agent: Child,
    messages: Receiver<String>,
    updates: Vec<Value>,
    /// The options to pick for the coming permission requests, in order.
    choices: Vec<&'static str>,
}

impl Editor {
    fn start(machine: &Machine, choices: &[&'static str]) -> Self {
        let mut agent = machine.command(&["acp"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(agent.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        let mut editor = Self { agent, messages, updates: Vec::new(), choices: choices.into() };
        assert_eq!(editor.call("initialize", json!({"protocolVersion": 1}))["result"]["protocolVersion"], 1);
        editor
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.agent.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Waits for the next response. Until it comes, updates are recorded and permission requests are answered.
    fn response(&mut self) -> Value {
        loop {
            let message: Value = self.messages.recv_timeout(Duration::from_secs(30)).unwrap().parse().unwrap();
            match message["method"].as_str() {
                None => return message,
                Some("session/update") => self.updates.push(message["params"]["update"].clone()),
                Some(_) => {
                    let outcome = json!({"outcome": "selected", "optionId": self.choices.remove(0)});
                    self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": {"outcome": outcome}}));
                }
            }
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.response()
    }

    fn new_session(&mut self, machine: &Machine, servers: Value) -> Value {
        self.call("session/new", json!({"cwd": machine.project, "mcpServers": servers}))["result"]["sessionId"].clone()
    }

    #[track_caller]
    fn prompt(&mut self, session: &Value) {
        let response =
            self.call("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]}));
        assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
    }

    /// Returns the received session updates of one kind, joined as JSON text.
    fn updates_of(&self, kind: &str) -> String {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).map(Value::to_string).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // Waiting closes the agent's stdin, which makes it exit.
        let _ = self.agent.wait();
    }
}

#[test]
fn an_editors_image_is_scaled_down() {
    let machine = Machine::new(vec![Reply::text("Seen.")]);
    let mut editor = Editor::start(&machine, &[]);
    let session = editor.new_session(&machine, json!([]));
    let image = json!({"type": "image", "mimeType": "image/gif", "data": BASE64_STANDARD.encode(images::WIDE)});
    editor.call("session/prompt", json!({"sessionId": session, "prompt": [image]}));
    assert_eq!(images::size_sent(&machine), [2000, 10]);
}

#[test]
fn a_malformed_message_gets_an_error_and_the_connection_stays_open() {
    let machine = Machine::new(vec![Reply::text("Hello.")]);
    let mut editor = Editor::start(&machine, &[]);
    let request =
        |method: &str, params| json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).to_string();
    for (line, code) in [
        ("{nope".to_owned(), -32700),
        ("[".repeat(100_000), -32700),
        ("[]".into(), -32600),
        (r#"{"id": 7, "method": "initialize"}"#.into(), -32600),
        (request("session/dance", json!({})), -32601),
        (request("session/new", json!({"cwd": 4})), -32602),
        (request("session/new", json!({"cwd": "relative", "mcpServers": []})), -32602),
        (request("session/prompt", json!({"sessionId": "absent", "prompt": []})), -32002),
        (request("session/load", json!({"sessionId": "absent", "cwd": machine.project, "mcpServers": []})), -32002),
    ] {
        editor.send(&line);
        assert_eq!(editor.response()["error"]["code"], code, "{line:.80}");
    }
    let session = editor.new_session(&machine, json!([]));
    editor.prompt(&session);
    assert!(editor.updates_of("agent_message_chunk").contains("Hel"));
}

#[test]
fn a_plan_is_offered_carried_out_and_replayed_when_the_session_is_loaded() {
    let todos =
        Reply::call("todos", json!({"todos": [{"content": "Write a", "status": "pending", "active_form": "Writing"}]}));
    let machine = Machine::new(vec![Reply::text("The plan."), todos, write("a", "x"), Reply::text("Built.")]);
    let mut editor = Editor::start(&machine, &["accept-edits"]);
    let session = editor.new_session(&machine, json!([]));
    editor.call("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    editor.prompt(&session);
    assert!(machine.read("a") == "x" && editor.updates_of("current_mode_update").contains("accept-edits"));
    assert!(editor.updates_of("plan").contains("Write a"));
    drop(editor);

    let mut editor = Editor::start(&machine, &[]);
    assert_eq!(editor.call("session/list", json!({}))["result"]["sessions"][0]["sessionId"], session);
    editor.call("session/load", json!({"sessionId": session, "cwd": machine.project, "mcpServers": []}));
    assert!(
        editor.updates_of("user_message_chunk").contains("\"go\"")
            && editor.updates_of("agent_message_chunk").contains("Built.")
    );
    assert!(editor.updates_of("tool_call_update").contains(r#""newText":"x"#), "{:#?}", editor.updates);
}

#[test]
fn the_editors_mcp_servers_and_its_choice_of_model_are_used() {
    let machine = Machine::new(vec![Reply::call("mcp_rail_echo", json!({"text": "toot"})), Reply::text("Done.")]);
    let mut server = McpServer::start(&machine, "stdio", &[]).config.clone();
    server["name"] = "rail".into();
    server["env"] = json!([]);
    let mut editor = Editor::start(&machine, &["allow"]);
    let session = editor.new_session(&machine, json!([server]));
    editor.call("session/set_config_option", json!({"sessionId": session, "configId": "model", "value": "claude/two"}));
    editor.prompt(&session);
    let completed = editor.updates.iter().find(|update| update["status"] == "completed").unwrap();
    assert!(completed["content"].to_string().contains("toot"), "{completed}");
    assert_eq!(machine.model.requests()[1].body["model"], "two");
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit_named() {
    let mut machine = capped_machine(Vec::new());
    machine.set("INPUT", "/dev/stdin");
    let go = machine.project.join("go");
    machine.write("../home/.config/crush/crushrc", format!("until [[ -e '{}' ]]; do sleep 0.1; done", go.display()));
    let mut editor = Editor::start(&machine, &[]);
    editor.send(" ".repeat((64 << 20) + 1));
    assert_eq!(editor.response()["error"]["message"], "a message is at most 64 MiB");
    for id in 0..=1000 {
        editor.send(json!({"jsonrpc": "2.0", "id": id, "method": "session/list"}));
    }
    assert_eq!(editor.response()["error"]["message"], "1000 requests are already waiting");
    machine.write("go", "");
}

#[test]
fn a_filtered_reply_is_no_refusal_since_its_prompt_stays_in_the_conversation() {
    let filtered = json!({"choices": [{"delta": {"content": "It"}, "finish_reason": "content_filter"}]});
    let machine =
        Machine::new(vec![Reply::raw(200, "text/event-stream", format!("data: {filtered}\n\ndata: [DONE]\n\n"))]);
    let mut editor = Editor::start(&machine, &[]);
    let session = editor.new_session(&machine, json!([]));
    editor.prompt(&session);
    assert!(editor.updates_of("agent_message_chunk").contains("filter"), "{:#?}", editor.updates);
}

#[test]
fn a_cancel_does_not_wait_for_a_prompts_hook() {
    let machine = Machine::new(Vec::new());
    machine
        .configure(json!({"hooks": {"UserPromptSubmit": [{"command": "echo $$ > pid; sleep 600", "timeout": 600}]}}));
    let mut editor = Editor::start(&machine, &[]);
    let session = editor.new_session(&machine, json!([]));
    let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]});
    editor.send(json!({"jsonrpc": "2.0", "id": 1, "method": "session/prompt", "params": params}));
    assert!(eventually(|| !machine.read("pid").is_empty()));
    editor.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}));
    assert_eq!(editor.response()["result"]["stopReason"], "cancelled");
    assert!(eventually(|| !is_running(&machine.project.join("pid"))));
}
