//! Tests of which clients share a workspace, and of how long a workspace and the server stay open.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{pluck, send_prompt, serve_project};
use crate::binary::{bash, signal};
use crate::kit::{Api, Machine, McpServer, Reply, Served, client_id, eventually, is_running};

fn is_open(workspace: &Api) -> bool {
    workspace.call("GET ", Value::Null).0 == 200
}

/// Starts a server and opens a workspace. It stays open for `create` before its first event stream, and for `detach`
/// after its last one.
fn serve_with_grace_periods(create: &str, detach: &str, script: Vec<Reply>) -> (Machine, Served, Api) {
    let mut machine = Machine::new(script);
    machine.set("CRUSH_SERVER_CREATE_GRACE", create);
    machine.set("CRUSH_SERVER_DETACH_GRACE", detach);
    let served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, Value::Null);
    (machine, served, workspace)
}

#[test]
fn clients_are_grouped_by_their_resolved_folder() {
    let (machine, served, first) = serve_project(Vec::new());
    machine.write("sub/a", "");
    std::os::unix::fs::symlink(&machine.project, machine.home.join("link")).unwrap();
    let second = served.api.join(&machine, 2, json!({"path": machine.home.join("link/sub/..")}));
    let other = served.api.join(&machine, 2, json!({"path": machine.project.join("sub")}));
    assert!(first.prefix == second.prefix && first.prefix != other.prefix);
    assert_eq!(
        pluck(&served.api.get("/v1/workspaces"), "/path"),
        json!([machine.project, machine.project.join("sub")])
    );
    let projects = machine.home.join(".local/share/crush/projects.json");
    assert!(eventually(|| std::fs::read_to_string(&projects).is_ok_and(|text| text.contains("project"))));
}

#[test]
fn clients_share_sessions_history_permissions_and_servers() {
    let machine = Machine::new(vec![bash("touch made"), Reply::text("Done.")]);
    let rail = McpServer::start(&machine, "stdio", &[]);
    rail.install(&machine, json!({}));
    let served = Served::start(&machine, &[]);
    let first = served.api.join(&machine, 1, Value::Null);
    let second = served.api.join(&machine, 2, Value::Null);
    let session = first.new_session();
    let mut events = second.events(2);
    send_prompt(&first, &session, "go", "");
    second.post("/permissions/grant", json!({"permission": events.until("permission_request"), "action": "allow"}));
    events.until("run_complete");
    assert_eq!(pluck(&second.get("/sessions"), "/id"), json!([session]));
    assert_eq!(
        pluck(&second.get(&format!("/sessions/{session}/messages")), "/role"),
        json!(["user", "assistant", "tool", "assistant"])
    );
    assert_eq!(second.get("/mcp/states")["rail"]["state"], "connected");
    assert_eq!(rail.heard().iter().filter(|message| message["method"] == "initialize").count(), 1);
}

#[test]
fn a_session_is_busy_during_a_turn_and_counts_the_clients_that_show_it() {
    let (_machine, _served, workspace) = serve_project(vec![Reply::hang()]);
    let session = workspace.new_session();
    let status = || {
        json!([
            workspace.get("/sessions")[0]["is_busy"],
            workspace.get(&format!("/sessions/{session}"))["attached_clients"]
        ])
    };
    let show = |client, id: &str| {
        workspace.call(&format!("POST /current-session?client_id={}", client_id(client)), json!({"session_id": id})).0
    };
    assert_eq!((show(1, &session), status()), (409, json!([false, 0])));

    let mut first = workspace.events(1);
    let _again = workspace.events(1);
    let second = workspace.events(2);
    send_prompt(&workspace, &session, "go", "");
    assert_eq!((show(1, &session), show(2, &session), show(2, "unknown"), status()), (200, 200, 404, json!([true, 2])));
    drop(second);
    assert!(eventually(|| status() == json!([true, 1])));
    let _back = workspace.events(2);
    workspace.post(&format!("/agent/sessions/{session}/cancel"), Value::Null);
    assert_eq!(first.until("run_complete")["cancelled"], true);
    assert_eq!((status(), show(1, ""), status()), (json!([false, 2]), 200, json!([false, 1])));
}

#[test]
fn a_session_that_is_shown_still_follows_what_other_processes_store() {
    let (machine, _served, workspace) = serve_project(vec![Reply::text("Outside.")]);
    let _events = workspace.events(1);
    let id = workspace.new_session();
    workspace.post(&format!("/current-session?client_id={}", client_id(1)), json!({"session_id": id}));
    machine.crush(&["run", "-s", &id, "hi"]).exits(0);
    assert_eq!(workspace.get(&format!("/sessions/{id}"))["message_count"], 2);
    machine.crush(&["session", "delete", &id]).exits(0);
    assert_eq!(workspace.call(&format!("GET /sessions/{id}"), Value::Null).0, 404);
}

#[test]
fn the_first_client_fixes_the_flags_and_a_mismatch_is_logged_without_values() {
    let machine = Machine::new(vec![bash("echo $WORD"), Reply::text("Done.")]);
    let served = Served::start(&machine, &[]);
    served.api.join(&machine, 1, json!({"yolo": true, "debug": true, "env": ["WORD=first-value"]}));
    assert!(!machine.log().contains("mismatch"));
    let workspace = served.api.join(&machine, 2, json!({"env": ["WORD=second-value"]}));
    assert_eq!(
        json!([workspace.get("")["yolo"], workspace.get("")["debug"], workspace.get("/permissions/skip")["skip"]]),
        json!([true, true, true])
    );
    let mut events = workspace.events(2);
    send_prompt(&workspace, &workspace.new_session(), "go", "");
    events.until("run_complete");
    assert!(machine.results()[0].contains("first-value"));

    let log = machine.log();
    let line: Value = log.lines().find(|line| line.contains("mismatch")).unwrap().parse().unwrap();
    assert_eq!(json!([line["level"], line["existing_yolo"], line["requested_yolo"]]), json!(["DEBUG", true, false]));
    assert!(!log.contains("-value") && !workspace.get("").to_string().contains("-value"));
    let other_channels = json!({"path": machine.project, "client_id": client_id(3), "channels": ["a"]});
    assert_eq!(served.api.call("POST /v1/workspaces", other_channels).0, 409);
}

#[test]
fn a_workspace_lives_until_its_last_stream_closes_and_then_ends_its_turns() {
    let (machine, served, workspace) = serve_with_grace_periods("600", "0", vec![bash("echo $$ > pid; sleep 600")]);
    workspace.post("/permissions/skip", json!({"skip": true}));
    let first = workspace.events(1);
    let second = workspace.events(2);
    let session = workspace.new_session();
    send_prompt(&workspace, &session, "go", "");
    workspace.post(&format!("/current-session?client_id={}", client_id(1)), json!({"session_id": session}));
    drop(first);
    assert!(eventually(
        || workspace.get("/sessions")[0]["attached_clients"] == 0 && machine.read("pid").ends_with('\n')
    ));
    assert!(is_running(&machine.project.join("pid")));

    drop(second);
    assert!(eventually(|| !is_open(&workspace)) && !is_running(&machine.project.join("pid")));
    let reopened = served.api.join(&machine, 1, Value::Null);
    assert!(reopened.prefix != workspace.prefix && reopened.get("/sessions")[0]["message_count"] == 3);
}

#[test]
fn a_new_workspace_waits_for_its_stream_but_not_for_ever() {
    let (_machine, _served, long_grace) = serve_with_grace_periods("600", "0", Vec::new());
    let (_machine, _served, short_grace) = serve_with_grace_periods("200ms", "600", Vec::new());
    assert!(eventually(|| !is_open(&short_grace)) && is_open(&long_grace));
}

#[test]
fn a_dropped_stream_keeps_the_workspace_open_for_a_while_unless_it_was_released() {
    let (_machine, _served, workspace) = serve_with_grace_periods("600", "600", Vec::new());
    let show = || workspace.call(&format!("POST /current-session?client_id={}", client_id(1)), json!({})).0;
    drop(workspace.events(1));
    assert!(eventually(|| show() == 409) && is_open(&workspace));

    let stream = workspace.events(1);
    workspace.send(&format!("DELETE ?client_id={}", client_id(1)), Value::Null);
    assert!(is_open(&workspace));
    drop(stream);
    assert!(eventually(|| !is_open(&workspace)));
}

#[test]
fn a_deleted_client_releases_its_workspaces_and_an_idle_server_exits() {
    let mut machine = Machine::new(Vec::new());
    machine.set("CRUSH_SERVER_IDLE_TIMEOUT", "0.2");
    let mut served = Served::start(&machine, &[]);
    let workspace = served.api.join(&machine, 1, Value::Null);
    let api = served.api.clone();
    let mut events = workspace.events(1);
    let home = api.join(&machine, 2, json!({"path": machine.home}));
    assert_eq!(api.call("POST /v1/control", json!({"command": "shutdown"})).0, 409);
    api.send(&format!("DELETE /v1/clients/{}", client_id(1)), Value::Null);
    assert!(!is_open(&workspace) && events.next().is_none());
    assert_eq!(api.call("POST /v1/workspaces", json!({"path": machine.project, "client_id": client_id(1)})).0, 409);

    home.send(&format!("DELETE ?client_id={}", client_id(2)), Value::Null);
    served.exits(0);
    assert!(!std::path::Path::new(&api.host["unix://".len()..]).exists());
}

#[test]
fn a_signal_stores_the_reply_so_far_and_tells_the_clients() {
    let (machine, mut served, workspace) = serve_project(vec![Reply::text("So far").then_hang()]);
    let mut events = workspace.events(1);
    send_prompt(&workspace, &workspace.new_session(), "go", "r");
    while events.until("message")["parts"][0]["data"]["text"] != "So far" {}
    signal(served.child.id(), Signal::TERM);
    assert_eq!(events.until("run_complete")["cancelled"], true);
    served.exits(0);
    assert!(machine.crush(&["session", "last"]).stdout.contains("So far"));
}

#[test]
fn each_workspace_has_its_own_config_environment_and_trust() {
    let echo_variables = || [bash("echo $WORD-$OWN-$CRUSH_SERVER_TOKEN"), Reply::text("Done.")];
    let mut machine = Machine::new([echo_variables(), echo_variables()].concat());
    machine.set("WORD", "server");
    machine.set("CRUSH_SERVER_TOKEN", "token");
    machine.write("../a/crush.json", r#"{"env": {"OWN": "a"}}"#);
    machine.write("../b/crush.json", r#"{"env": {"OWN": "b"}}"#);
    let served = Served::start(&machine, &[]);
    let request = |name: &str, env: &[String]| json!({"path": machine.home.with_file_name(name), "client_id": client_id(1), "yolo": true, "env": env});
    let trusting = "CRUSH_TRUST_PROJECT=1".to_owned();
    let a = served.api.join(&machine, 1, request("a", std::slice::from_ref(&trusting)));
    let (status, refusal) = served.api.call("POST /v1/workspaces", request("b", &[]));
    assert!(
        status == 409 && refusal.to_string().contains("b/crush.json") && refusal.to_string().contains("crush trust")
    );

    let whole = machine.env.iter().filter(|(name, _)| *name != "WORD").map(|(name, value)| format!("{name}={value}"));
    let whole: Vec<_> = whole.chain([trusting, format!("HOME={}", machine.home.display())]).collect();
    let b = served.api.join(&machine, 1, request("b", &whole));
    for (workspace, expected) in [(a, "server-a-"), (b, "-b-")] {
        let mut events = workspace.events(1);
        send_prompt(&workspace, &workspace.new_session(), "go", "");
        events.until("run_complete");
        assert_eq!(machine.results()[0].trim(), expected);
    }
}

#[test]
fn a_second_server_is_kept_off_the_address_and_out_of_the_data_directory() {
    let (machine, served, _space) = serve_project(Vec::new());
    machine.crush(&["server"]).exits(1).says("running there already");
    let other = Served::start(&machine, &["-H", &format!("unix://{}/other.sock", machine.home.display())]);
    let (status, refusal) =
        other.api.call("POST /v1/workspaces", json!({"path": machine.project, "client_id": client_id(1)}));
    assert!(status == 409 && refusal.to_string().contains(&format!("process {}", served.child.id())), "{refusal}");
    other.api.join(&machine, 1, json!({"env": ["CRUSH_SKIP_DATADIR_LOCK=1"]}));
}
