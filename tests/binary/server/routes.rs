//! Calls every route of the server and validates each answer against the OpenAPI description.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{pluck, send_prompt};
use crate::binary::bash;
use crate::kit::{Api, Machine, McpServer, Reply, Served, browse, client_id, eventually, free_port, script};

#[test]
fn every_route_works_and_answers_as_it_is_described() {
    let write = Reply::call("write", json!({"file_path": "a.txt", "content": "new"}));
    let mut machine = Machine::new(vec![write, bash("true"), Reply::text("Done.")]);
    machine.install("docker", "test \"$2\" = version");
    machine.write("main.toy", "BROKEN\n");
    machine.write(".crush/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nSweep.");
    machine.write(".crush/skills/torn/SKILL.md", "No front matter.");
    let rail = McpServer::start(&machine, "stdio", &[]);
    let mut guarded = McpServer::start(&machine, "http", &["--oauth", "dynamic"]);
    guarded.config["oauth"] = json!(true);
    guarded.config["oauth_callback_port"] = json!(free_port());
    let [command, args @ ..] = script("language_server.py");
    let toy = json!({"command": command, "args": args, "filetypes": ["toy"]});
    machine.configure(json!({"mcp": {"rail": rail.config, "guarded": guarded.config}, "lsp": {"toy": toy}}));
    let mut served = Served::start(&machine, &[]);
    let api = served.api.clone();
    let workspace = served.api.join(&machine, 1, Value::Null);
    let _keeps_it_open = workspace.events(1);
    check_session_routes(&machine, &workspace);
    check_config_routes(&machine, &workspace);
    check_project_and_skill_routes(&workspace);
    check_lsp_routes(&machine, &workspace);
    check_mcp_routes(&machine, &workspace, &rail);

    assert_eq!(
        (api.get("/v1/health"), &api.get("/v1/version")["version"]),
        (Value::Null, &json!(env!("CARGO_PKG_VERSION")))
    );
    assert_eq!(
        api.get("/v1/config"),
        json!({"create_grace_seconds": 30.0, "detach_grace_seconds": 10.0, "idle_timeout_seconds": 60.0})
    );
    assert_eq!(api.get("/v1/workspaces"), json!([workspace.get("")]));
    assert_eq!(api.get("/v1/docs/doc.json"), api.get("/v1/openapi.json"));
    assert!(
        api.get("/v1/docs/") == api.get("/v1/docs/index.html")
            && api.get("/v1/docs/").to_string().contains("/v1/health")
    );
    workspace.send(&format!("DELETE ?client_id={}", client_id(2)), Value::Null);
    for client in [1, 2] {
        api.send(&format!("DELETE /v1/clients/{}", client_id(client)), Value::Null);
    }
    api.post("/v1/control", json!({"command": "shutdown_if_idle"}));
    served.exits(0);
    assert_eq!(api.untried(), [""; 0]);
}

fn check_session_routes(machine: &Machine, workspace: &Api) {
    let mut events = workspace.events(2);
    let id = workspace.new_session();
    let session = |rest: &str| format!("/sessions/{id}{rest}");
    let agent = |rest: &str| format!("/agent/sessions/{id}{rest}");
    workspace.post(&format!("/current-session?client_id={}", client_id(2)), json!({"session_id": id}));
    workspace.post("/agent/init", Value::Null);
    send_prompt(workspace, &id, "go", "");
    let permission = events.until("permission_request");
    workspace.post("/permissions/skip", json!({"skip": true}));
    assert_eq!(workspace.get("/permissions/skip"), json!({"skip": true}));
    assert_eq!(json!([workspace.get("/agent")["is_busy"], workspace.get(&agent(""))["is_busy"]]), json!([true, true]));
    assert_eq!(
        (workspace.get(&agent("/prompts/queued")), workspace.get(&agent("/prompts/list"))),
        (json!(0), json!([]))
    );
    workspace.post(&agent("/prompts/clear"), Value::Null);
    workspace.post("/permissions/grant", json!({"permission": permission, "action": "allow"}));
    events.until("run_complete");
    workspace.post(&agent("/cancel"), Value::Null);
    assert_eq!(
        workspace.post("/questions/answer", json!({"batch_request_id": "a"})),
        workspace.post("/questions/cancel", Value::Null)
    );

    assert_eq!(
        workspace.post(&agent("/shell"), json!({"command": "printf hi; exit 3"})),
        json!({"output": "hi", "exit_code": 3})
    );
    assert_eq!(pluck(&workspace.get(&session("/messages/user")), "/parts/0/type"), json!(["shell_command", "text"]));
    assert_eq!(workspace.get("/messages/user"), workspace.get(&session("/messages/user")));
    assert_eq!(pluck(&workspace.get(&session("/history")), "/content"), json!(["", "new"]));
    let last_read = || workspace.get(&format!("/filetracker/lastread?session_id={id}&path=main.toy"));
    assert_eq!(last_read(), "0001-01-01T00:00:00Z");
    workspace.post("/filetracker/read", json!({"session_id": id, "path": "main.toy"}));
    assert!(last_read().as_str().unwrap().starts_with('2'));
    assert_eq!(
        workspace.get(&session("/filetracker/files")),
        json!(["a.txt", "main.toy"].map(|name| machine.project.join(name)))
    );

    workspace.post(&agent("/summarize"), Value::Null);
    let before = workspace.get(&session(""));
    let todos = json!([{"content": "Tidy", "status": "pending"}]);
    assert_eq!(before["summary_message_id"], workspace.get(&session("/messages"))[7]["id"]);
    let after = workspace
        .send(&format!("PUT {}", session("")), json!({"id": id, "title": "Mine", "cost": 2.5, "todos": todos}));
    assert_eq!(json!([after["title"], after["cost"], after["todos"]]), json!(["Mine", 2.5, todos]));
    assert!(["prompt_tokens", "summary_message_id"].iter().all(|kept| after[kept] == before[kept]));
    workspace.send(&format!("DELETE {}", session("")), Value::Null);
    assert_eq!(workspace.get("/sessions"), json!([]));
}

fn check_config_routes(machine: &Machine, workspace: &Api) {
    let mut events = workspace.events(2);
    workspace.post("/config/set", json!({"scope": 1, "key": "env.Word", "value": "$HOME"}));
    events.until("config_changed");
    assert!(machine.read(".crush/crush.json").contains("Word") && workspace.get("/config")["env"]["Word"] == "$HOME");
    workspace.post("/config/remove", json!({"scope": 1, "key": "env.Word"}));
    workspace.post("/config/compact", json!({"scope": 0, "enabled": true}));
    let config = workspace.get("/config");
    assert_eq!(json!([config["env"], config["options"]["tui"]["compact_mode"]]), json!([{}, true]));

    workspace.post("/config/model", json!({"model_type": "large", "model": {"provider": "claude", "model": "two"}}));
    workspace.post("/config/provider-key", json!({"provider_id": "claude", "kind": "string", "api_key": "new$key"}));
    workspace.post("/config/refresh-oauth", json!({"provider_id": "claude"}));
    workspace.post("/agent/update", Value::Null);
    machine.model.push(Reply::text("Hi."));
    send_prompt(workspace, &workspace.new_session(), "hi", "");
    events.until("run_complete");
    assert_eq!(machine.model.requests().pop().unwrap().header("x-api-key"), Some("new$key"));
    assert_eq!(workspace.get("/agent")["model_cfg"], workspace.get("/agent/default-small-model?provider_id=claude"));
    assert_eq!(pluck(&workspace.get("/providers"), "/models/0/id"), json!(["one", "two"]));
}

fn check_project_and_skill_routes(workspace: &Api) {
    assert_eq!(workspace.get("/project/needs-init")["needs_init"], true);
    workspace.post("/project/init", Value::Null);
    assert_eq!(workspace.get("/project/needs-init")["needs_init"], false);
    assert!(workspace.get("/project/init-prompt")["prompt"].as_str().unwrap().contains("AGENTS.md"));

    let tidy = workspace.get("/skills").as_array_mut().unwrap().pop().unwrap();
    let read = workspace.post("/skills/read", json!({"skill_id": tidy["id"]}));
    assert!(
        tidy["label"] == "project:tidy"
            && BASE64_STANDARD.decode(read["content"].as_str().unwrap()).unwrap().ends_with(b"Sweep.")
    );
    let invalid = workspace.get("")["skills"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(json!([invalid["name"], invalid["state"]]), json!(["torn", 1]));
}

fn check_lsp_routes(machine: &Machine, workspace: &Api) {
    let mut events = workspace.events(2);
    workspace.post("/lsps/start", json!({"path": "main.toy"}));
    while events.until("lsp_event")["diagnostic_count"] != 1 {}
    let uri = format!("file://{}/main.toy", machine.project.display());
    assert_eq!(workspace.get("/lsps/toy/diagnostics")[uri][0]["message"], "this is broken");
    assert_eq!(workspace.get("/lsps")["toy"]["state"], 2);
    workspace.post("/lsps/stop", Value::Null);
    assert_eq!(workspace.get("/lsps")["toy"]["state"], 0);
}

fn check_mcp_routes(machine: &Machine, workspace: &Api, rail: &McpServer) {
    let listings = || rail.heard().iter().filter(|message| message["method"] == "prompts/list").count();
    for what in ["tools", "prompts", "resources"] {
        let before = listings();
        workspace.post(&format!("/mcp/refresh-{what}"), json!({"name": "rail"}));
        assert!(eventually(|| listings() > before));
    }
    let offered = &workspace.get("/mcp/prompts")[0];
    let args = json!({offered["arguments"][0]["id"].as_str().unwrap(): "Oslo"});
    let text = workspace
        .post("/mcp/get-prompt", json!({"client_id": "rail", "prompt_id": offered["prompt_id"], "args": args}));
    assert!(text["prompt"].as_str().unwrap().contains("Oslo"));
    assert!(
        workspace.post("/mcp/read-resource", json!({"name": "rail", "uri": "rail://timetable"}))[0]["text"].is_string()
    );

    assert_eq!(pluck(&workspace.get("/mcp/pending-auth"), "/name"), json!(["guarded"]));
    assert_eq!(workspace.get("/mcp/auth-url?name=guarded"), json!({}));
    let host = workspace.host.clone();
    let prefix = workspace.prefix.clone();
    let user = std::thread::spawn(move || {
        let workspace = Api::unchecked(host, prefix);
        let mut url = Value::Null;
        let ask =
            || serde_json::from_reader::<_, Value>(workspace.open("GET /mcp/auth-url?name=guarded", b"").1).unwrap();
        assert!(eventually(|| {
            url = ask()["auth_url"].take();
            url.is_string()
        }));
        browse(url.as_str().unwrap());
    });
    assert_eq!(workspace.post("/mcp/auth", json!({"name": "guarded"})), json!({}));
    user.join().unwrap();
    assert_eq!(workspace.get("/mcp/states")["guarded"]["state"], "connected");

    let is_saved = || machine.read("../home/.local/share/crush/crush.json").contains("gateway");
    workspace.post("/mcp/docker/enable", Value::Null);
    assert!(is_saved());
    workspace.post("/mcp/docker/disable", Value::Null);
    assert!(!is_saved());
}
