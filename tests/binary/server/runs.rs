//! Prompts, their events and what they ask, over the API.

use serde_json::{Value, json};

use super::{each, prompt, serving};
use crate::binary::bash;
use crate::kit::{ModelServer, Reply, eventually};

#[test]
fn a_turn_is_told_in_whole_messages_and_ends_with_its_run() {
    let write = Reply::call("write", json!({"file_path": "a.txt", "content": "new"})).reasoning("Hm.");
    let (machine, _served, space) = serving(vec![write, Reply::text("Done.")]);
    let mut events = space.events(1);
    let session = space.new_session();
    let attachments = json!([{"file_path": "n.txt", "mime_type": "text/plain", "content": "bm90ZXM="}]);
    space.post("/agent", json!({"session_id": session, "prompt": "go", "run_id": "r", "attachments": attachments}));
    let asked = events.until("permission_request");
    let path = machine.project.join("a.txt");
    assert_eq!(asked["params"], json!({"file_path": path, "old_content": "", "new_content": "new"}));
    assert_eq!(json!([asked["tool_name"], asked["action"], asked["session_id"]]), json!(["write", "write", session]));
    let grant =
        |action| space.post("/permissions/grant", json!({"permission": asked, "action": action}))["resolved"].take();
    assert_eq!([grant("allow_session"), grant("deny")], [true, false]);
    assert_eq!(
        events.until("permission_notification"),
        json!({"tool_call_id": "call_1_1", "granted": true, "denied": false})
    );
    assert_eq!([events.until("file")["content"].take(), events.until("file")["content"].take()], ["", "new"]);
    assert_eq!(events.until("agent_event")["type"], "agent_finished");

    let complete = events.until("run_complete");
    let messages = space.get(&format!("/sessions/{session}/messages"));
    assert_eq!(
        complete,
        json!({"session_id": session, "run_id": "r", "message_id": messages[3]["id"], "text": "Done."})
    );
    assert_eq!(each(&messages[0]["parts"], "/type"), json!(["text", "binary", "finish"]));
    assert_eq!(each(&messages[1]["parts"], "/type"), json!(["reasoning", "tool_call", "finish"]));
    let told: Vec<_> =
        events.heard.iter().map(|it| &it["payload"]).filter(|it| it["payload"]["id"] == messages[3]["id"]).collect();
    assert_eq!(
        (&told[0]["type"], *told.last().unwrap()),
        (&json!("created"), &json!({"type": "updated", "payload": messages[3]}))
    );
    assert!(machine.last_sent().contains("notes"));
    assert!(eventually(|| space.get("/sessions")[0]["title"] == ModelServer::SIDE_TEXT));
}

#[test]
fn each_run_gets_a_turn_of_its_own_and_an_end_even_if_it_fails_or_is_dropped() {
    let script = vec![Reply::text("One.").held(), Reply::error(400, "no thanks"), Reply::hang()];
    let (machine, _served, space) = serving(script);
    let mut events = space.events(1);
    let session = space.new_session();
    let route = |name: &str| format!("/agent/sessions/{session}/{name}");
    let mut end = || {
        let complete = events.until("run_complete");
        json!([complete["run_id"], complete["text"], complete["error"].is_string(), complete["cancelled"]])
    };
    for run in ["a", "b", "c", "d"] {
        prompt(&space, &session, run, run);
    }
    assert_eq!(space.get(&route("prompts/list")), json!(["b", "c", "d"]));
    machine.model.release();
    assert_eq!([end(), end()], [json!(["a", "One.", false, null]), json!(["b", null, true, null])]);

    machine.model.wait_for_requests(3);
    prompt(&space, &session, "joins", "");
    assert_eq!(space.get(&route("prompts/queued")), 2);
    assert_eq!(space.call(&format!("DELETE /sessions/{session}"), Value::Null).0, 409);
    space.post(&route("prompts/clear"), Value::Null);
    assert_eq!((end(), space.get(&route("prompts/queued"))), (json!(["d", null, false, true]), json!(0)));
    space.post(&route("cancel"), Value::Null);
    assert_eq!((end(), machine.model.requests().len()), (json!(["c", null, false, true]), 3));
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
    let (machine, _served, space) = serving(vec![ask(), Reply::text("Alone."), ask(), ask()]);
    let mut events = space.events(1);
    let session = space.new_session();
    prompt(&space, &session, "go", "");
    events.until("run_complete");
    assert!(machine.results()[0].contains("There is no tool"));

    space.post("/agent/init", json!({"interactive": true}));
    prompt(&space, &session, "again", "");
    let batch = events.until("question_batch_request");
    assert_eq!(space.events(2).until("question_batch_request"), batch);
    let responses = json!([{"request_id": batch["questions"][0]["id"], "selected_ids": ["b"]}]);
    let answer = |id: &Value| {
        space.post("/questions/answer", json!({"batch_request_id": id, "responses": responses}))["resolved"].take()
    };
    assert_eq!([answer(&json!("another")), answer(&batch["id"]), answer(&batch["id"])], [false, true, false]);
    assert_eq!(events.until("question_batch_notification")["batch_id"], batch["id"]);
    events.until("question_batch_request");
    assert_eq!(machine.results()[1], "Q: Which?\nA: Blue");
    assert_eq!(space.post("/questions/cancel", Value::Null)["resolved"], true);
    assert_eq!(events.until("run_complete")["cancelled"], true);
}

#[test]
fn a_session_grant_covers_what_was_asked_and_not_what_was_sent_back() {
    let (machine, _served, space) = serving(vec![bash("touch a"), bash("touch a"), bash("rm a")]);
    let mut events = space.events(1);
    prompt(&space, &space.new_session(), "go", "");
    let mut asked = events.until("permission_request");
    asked["params"]["command"] = "rm a".into();
    space.post("/permissions/grant", json!({"permission": asked, "action": "allow_session"}));
    let asked = events.until("permission_request");
    assert_eq!(asked["params"]["command"], "rm a");
    space.post("/permissions/grant", json!({"permission": asked, "action": "deny"}));
    events.until("run_complete");
    assert!(machine.project.join("a").exists());
}
