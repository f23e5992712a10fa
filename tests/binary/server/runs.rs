//! Tests of prompts over the HTTP API: their events, permission requests and questions.

use serde_json::{Value, json};

use super::{pluck, send_prompt, serve_project};
use crate::binary::bash;
use crate::kit::{ModelServer, Reply, eventually};

#[test]
fn a_turn_is_sent_as_whole_messages_and_ends_with_run_complete() {
    let write = Reply::call("write", json!({"file_path": "a.txt", "content": "new"})).reasoning("Hm.");
    let (machine, _served, workspace) = serve_project(vec![write, Reply::text("Done.")]);
    let mut events = workspace.events(1);
    let session = workspace.new_session();
    let attachments = json!([{"file_path": "n.txt", "mime_type": "text/plain", "content": "bm90ZXM="}]);
    workspace.post("/agent", json!({"session_id": session, "prompt": "go", "run_id": "r", "attachments": attachments}));
    let request = events.until("permission_request");
    let path = machine.project.join("a.txt");
    assert_eq!(request["params"], json!({"file_path": path, "old_content": "", "new_content": "new"}));
    assert_eq!(
        json!([request["tool_name"], request["action"], request["session_id"]]),
        json!(["write", "write", session])
    );
    let grant = |action| {
        workspace.post("/permissions/grant", json!({"permission": request, "action": action}))["resolved"].take()
    };
    assert_eq!([grant("allow_session"), grant("deny")], [true, false]);
    assert_eq!(
        events.until("permission_notification"),
        json!({"tool_call_id": "call_1_1", "granted": true, "denied": false})
    );
    assert_eq!([events.until("file")["content"].take(), events.until("file")["content"].take()], ["", "new"]);
    assert_eq!(events.until("agent_event")["type"], "agent_finished");

    let complete = events.until("run_complete");
    let messages = workspace.get(&format!("/sessions/{session}/messages"));
    assert_eq!(
        complete,
        json!({"session_id": session, "run_id": "r", "message_id": messages[3]["id"], "text": "Done."})
    );
    assert_eq!(pluck(&messages[0]["parts"], "/type"), json!(["text", "binary", "finish"]));
    assert_eq!(pluck(&messages[1]["parts"], "/type"), json!(["reasoning", "tool_call", "finish"]));
    let updates: Vec<_> = events
        .heard
        .iter()
        .map(|event| &event["payload"])
        .filter(|event| event["payload"]["id"] == messages[3]["id"])
        .collect();
    assert_eq!(
        (&updates[0]["type"], *updates.last().unwrap()),
        (&json!("created"), &json!({"type": "updated", "payload": messages[3]}))
    );
    assert!(machine.last_sent().contains("notes"));
    assert!(eventually(|| workspace.get("/sessions")[0]["title"] == ModelServer::SIDE_TEXT));
}

#[test]
fn each_run_gets_a_turn_of_its_own_and_an_end_even_if_it_fails_or_is_dropped() {
    let script = vec![Reply::text("One.").held(), Reply::error(400, "no thanks"), Reply::hang()];
    let (machine, _served, workspace) = serve_project(script);
    let mut events = workspace.events(1);
    let session = workspace.new_session();
    let route = |name: &str| format!("/agent/sessions/{session}/{name}");
    let mut next_completion = || {
        let complete = events.until("run_complete");
        json!([complete["run_id"], complete["text"], complete["error"].is_string(), complete["cancelled"]])
    };
    for run in ["a", "b", "c", "d"] {
        send_prompt(&workspace, &session, run, run);
    }
    assert_eq!(workspace.get(&route("prompts/list")), json!(["b", "c", "d"]));
    machine.model.release();
    assert_eq!(
        [next_completion(), next_completion()],
        [json!(["a", "One.", false, null]), json!(["b", null, true, null])]
    );

    machine.model.wait_for_requests(3);
    send_prompt(&workspace, &session, "joins", "");
    assert_eq!(workspace.get(&route("prompts/queued")), 2);
    assert_eq!(workspace.call(&format!("DELETE /sessions/{session}"), Value::Null).0, 409);
    workspace.post(&route("prompts/clear"), Value::Null);
    assert_eq!(
        (next_completion(), workspace.get(&route("prompts/queued"))),
        (json!(["d", null, false, true]), json!(0))
    );
    workspace.post(&route("cancel"), Value::Null);
    assert_eq!((next_completion(), machine.model.requests().len()), (json!(["c", null, false, true]), 3));
}

#[test]
fn questions_are_put_only_to_a_user_and_reach_a_client_that_comes_late() {
    let choices = json!([{"id": "r", "label": "Red"}, {"id": "b", "label": "Blue"}]);
    let ask = || {
        Reply::call(
            "question",
            json!({"questions": [{"type": "single_choice", "question": "Which?", "choices": choices}]}),
        )
    };
    let (machine, _served, workspace) = serve_project(vec![ask(), Reply::text("Alone."), ask(), ask()]);
    let mut events = workspace.events(1);
    let session = workspace.new_session();
    send_prompt(&workspace, &session, "go", "");
    events.until("run_complete");
    assert!(machine.results()[0].contains("There is no tool"));

    workspace.post("/agent/init", json!({"interactive": true}));
    send_prompt(&workspace, &session, "again", "");
    let batch = events.until("question_batch_request");
    assert_eq!(workspace.events(2).until("question_batch_request"), batch);
    let responses = json!([{"request_id": batch["questions"][0]["id"], "selected_ids": ["b"]}]);
    let answer = |id: &Value| {
        workspace.post("/questions/answer", json!({"batch_request_id": id, "responses": responses}))["resolved"].take()
    };
    assert_eq!([answer(&json!("another")), answer(&batch["id"]), answer(&batch["id"])], [false, true, false]);
    assert_eq!(events.until("question_batch_notification")["batch_id"], batch["id"]);
    events.until("question_batch_request");
    assert_eq!(machine.results()[1], "Q: Which?\nA: Blue");
    assert_eq!(workspace.post("/questions/cancel", Value::Null)["resolved"], true);
    assert_eq!(events.until("run_complete")["cancelled"], true);
}

#[test]
fn a_session_grant_covers_what_was_asked_and_not_what_was_sent_back() {
    let (machine, _served, workspace) = serve_project(vec![bash("touch a"), bash("touch a"), bash("rm a")]);
    let mut events = workspace.events(1);
    send_prompt(&workspace, &workspace.new_session(), "go", "");
    let mut request = events.until("permission_request");
    request["params"]["command"] = "rm a".into();
    workspace.post("/permissions/grant", json!({"permission": request, "action": "allow_session"}));
    let request = events.until("permission_request");
    assert_eq!(request["params"]["command"], "rm a");
    workspace.post("/permissions/grant", json!({"permission": request, "action": "deny"}));
    events.until("run_complete");
    assert!(machine.project.join("a").exists());
}
