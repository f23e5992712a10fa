//! Tests of the callers and requests that the server refuses, and of clients that misbehave.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::{send_prompt, serve_project};
use crate::kit::{Machine, Reply, Served, client_id, eventually};

const ANY_PORT: [&str; 2] = ["--host", "tcp://127.0.0.1:0"];

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn tcp_needs_the_token_and_no_page_of_another_origin_may_call() {
    let mut machine = Machine::new(vec![Reply::text("Hello.")]);
    let Served { api, .. } = &Served::start(&machine, &ANY_PORT);
    let status = |headers: &str| api.with_headers(headers).call("GET /v1/health", Value::Null).0;
    let from = |origin: &str| status(&format!("{}Origin: {origin}\r\n", api.headers));
    assert_eq!([status(""), status("Authorization: Bearer wrong\r\n"), status("Authorization: Bearer \r\n")], [401; 3]);
    assert_eq!([from("http://example.com"), from("null"), from("http://127.0.0.1:1")], [403; 3]);
    assert_eq!([status(&api.headers), from(&api.host.replace("tcp", "http"))], [200; 2]);
    let token_file = machine.home.join(".local/share/crush/server-token");
    assert_eq!(mode(&token_file), 0o600);

    assert_eq!(machine.crush(&["run", "-H", &api.host, "hi"]).exits(0).stdout, "Hello.\n");
    machine.set("CRUSH_SERVER_TOKEN", "wrong");
    machine.crush(&["run", "-H", &api.host, "hi"]).exits(1).says("set CRUSH_SERVER_TOKEN");
    assert!(!machine.log().contains(&std::fs::read_to_string(token_file).unwrap()));
}

#[test]
fn only_the_owner_can_use_the_socket_and_other_addresses_need_consent() {
    let (machine, served, _space) = serve_project(Vec::new());
    let socket = Path::new(&served.api.host["unix://".len()..]);
    assert!(
        mode(socket) == 0o600 && socket.ends_with(format!("crush-rs-{}.sock", rustix::process::geteuid().as_raw()))
    );
    let page = served.api.with_headers("Origin: http://localhost\r\n");
    assert_eq!(page.call("GET /v1/health", Value::Null).0, 403);
    machine.crush(&["serve", "-H", "tcp://0.0.0.0:0"]).exits(1).says("--insecure-http");
    machine.crush(&["run", "-H", "tcp://server.invalid:1", "hi"]).exits(1).says("--insecure-http");
    machine.crush(&["serve", "-H", "localhost:1"]).exits(1).says("invalid host");
    machine.crush(&["serve", "-H", "unix://.git"]).exits(1).says("cannot listen");
    machine.crush(&["models", "-H", "unix://a"]).exits(2).says("--host is for");
    machine.crush(&["run", "--insecure-http", "hi"]).exits(2).says("is for a --host");
}

#[test]
fn an_address_other_than_loopback_gets_neither_the_environment_nor_the_stored_token() {
    let mut machine = Machine::new(vec![crate::binary::bash("echo $WORD"), Reply::text("Done.")]);
    machine.set("WORD", "server");
    let served = Served::start(&machine, &ANY_PORT);
    // The address 0.0.0.0 does not count as loopback, yet it leads to the test's own server.
    let host = served.api.host.replace("127.0.0.1", "0.0.0.0");
    let args = ["run", "-y", "--insecure-http", "-H", &host, "hi"];
    machine.crush(&args).exits(1).says("wants its token");
    machine.set("CRUSH_SERVER_TOKEN", machine.read("../home/.local/share/crush/server-token"));
    machine.set("WORD", "client");
    machine.crush(&args).exits(0);
    assert_eq!(machine.results()[0].trim(), "server");
}

#[tokio::test]
async fn http_2_works_without_tls() {
    let mut machine = Machine::new(Vec::new());
    machine.set("CRUSH_SERVER_TOKEN", "given");
    let served = Served::start(&machine, &ANY_PORT);
    let client = crush_net::direct().unwrap().http2_prior_knowledge().build().unwrap();
    let answer =
        client.get(served.api.host.replace("tcp", "http") + "/v1/health").bearer_auth("given").send().await.unwrap();
    assert_eq!((answer.status().as_u16(), format!("{:?}", answer.version())), (200, "HTTP/2.0".into()));
}

#[test]
fn bad_requests_get_their_own_status() {
    let (machine, served, workspace) = serve_project(Vec::new());
    let api = &served.api;
    let session = workspace.new_session();
    let attached =
        |content: &str| json!({"session_id": session, "attachments": [{"file_name": "a", "content": content}]});
    for (api, request, body, status) in [
        (api, "GET /v1/workspaces/unknown/sessions", Value::Null, 404),
        (api, "POST /v1/workspaces", json!({"client_id": client_id(1)}), 400),
        (api, "POST /v1/workspaces", json!({"path": machine.project, "client_id": "me"}), 400),
        (api, "POST /v1/workspaces", json!({"path": machine.project.join("missing"), "client_id": client_id(1)}), 400),
        (api, "POST /v1/control", json!({"command": "reboot"}), 400),
        (&workspace, "GET /events", Value::Null, 400),
        (&workspace, "GET /sessions/unknown", Value::Null, 404),
        (&workspace, "DELETE /sessions/unknown", Value::Null, 404),
        (&workspace, "GET /sessions/unknown/history", Value::Null, 404),
        (&workspace, "GET /lsps/unknown/diagnostics", Value::Null, 404),
        (&workspace, "POST /agent/sessions/unknown/shell", json!({"command": "true"}), 404),
        (&workspace, "POST /agent", json!({"session_id": "unknown", "prompt": "hi"}), 404),
        (&workspace, "POST /agent", json!({"session_id": session, "prompt": " "}), 400),
        (&workspace, "POST /agent", attached("not base64"), 400),
        (&workspace, "POST /agent", attached("/w=="), 400),
        (&workspace, "POST /sessions", json!([]), 400),
        (&workspace, "POST /permissions/grant", json!({"permission": {"id": "a"}, "action": "maybe"}), 400),
        (&workspace, "POST /config/set", json!({"scope": 2, "key": "options.debug", "value": true}), 400),
        (&workspace, "POST /config/set", json!({"key": "options.debug", "value": "perhaps"}), 400),
        (&workspace, "POST /config/set", json!({"key": "options.storage", "value": "tape"}), 400),
        (
            &workspace,
            "POST /config/model",
            json!({"model_type": "large", "model": {"provider": "chat", "model": "none"}}),
            400,
        ),
        (&workspace, "POST /skills/read", json!({"skill_id": "/etc/passwd"}), 404),
        (&workspace, "POST /mcp/auth", json!({"name": "unknown"}), 404),
    ] {
        assert_eq!(api.call(request, body.clone()).0, status, "{request} {body}");
    }
    for (body, status) in [(b"{\"title\":".to_vec(), 400), (vec![b'['; 10_000], 400), (vec![b' '; (32 << 20) + 1], 413)]
    {
        assert_eq!(workspace.open("POST /sessions", &body).0, status);
    }
    assert_eq!([api.open("GET /v2", b"").0, api.open("PUT /v1/health", b"").0], [404, 405]);
    assert_eq!(workspace.post("/sessions", json!({"TiTLe": "Loud", "extra": null}))["title"], "Loud");
    workspace.post("/agent/update", Value::Null);
}

#[test]
fn no_response_or_log_holds_a_secret() {
    let machine = Machine::new(Vec::new());
    let unlabelled = "a1b2c3d4e5f6a1b2c3d4e5f6a1b2";
    let server = json!({"command": "run", "args": ["--token", "hidden-1", unlabelled], "env": {"A": "hidden-2"}, "disabled": true});
    machine
        .configure(json!({"mcp": {"rail": server}, "options": {"storage": "postgres://ann:hidden 3@db.invalid/app"}}));
    let served = Served::start(&machine, &["--debug", "--storage", "memory"]);
    let workspace = served.api.join(&machine, 1, json!({"env": ["PASS=hidden-4"]}));
    workspace.post(
        "/config/provider-key",
        json!({"provider_id": "chat", "kind": "oauth", "api_key": {"access_token": "hidden-5"}}),
    );
    let refusal = workspace.call("POST /config/compact", json!({"enabled": "hidden-6"})).1;
    let all = json!([
        served.api.get("/v1/workspaces"),
        workspace.get("/config"),
        workspace.get("/providers"),
        refusal,
        machine.log()
    ])
    .to_string();
    assert!(
        all.contains("--token") && [Machine::KEY, "hidden", unlabelled].iter().all(|secret| !all.contains(secret)),
        "{all}"
    );
}

#[test]
fn a_client_that_stops_reading_is_dropped_alone_and_catches_up_on_return() {
    let large = || Reply::text("word ".repeat(600_000));
    let (machine, _served, workspace) = serve_project(vec![large(), large()]);
    workspace.post("/config/set", json!({"key": "options.disable_auto_summarize", "value": true}));
    let mut reader = workspace.events(1);
    let (_, mut stalled) = workspace.open(&format!("GET /events?client_id={}", client_id(2)), b"");
    for _ in 0..2 {
        send_prompt(&workspace, &workspace.new_session(), "go", "");
        assert_eq!(reader.until("run_complete")["text"].as_str().unwrap().len(), 3_000_000);
    }
    assert!(eventually(|| !workspace.new_session().is_empty() && machine.log().contains("stopped reading")));
    let mut rest = Vec::new();
    stalled.read_to_end(&mut rest).unwrap();
    assert!(rest.len() < 8 << 20 && rest.ends_with(b"}\n\n"));

    machine.model.push(crate::binary::bash("touch a"));
    send_prompt(&workspace, &workspace.new_session(), "go", "");
    assert_eq!(reader.until("permission_request"), workspace.events(2).until("permission_request"));
}
