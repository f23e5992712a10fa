//! Tests signing in to an MCP server with OAuth, on both HTTP transports.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{call, on_each};
use crate::kit::{Machine, McpServer, Reply, Terminal, approving, browse, eventually, free_port};

/// Sets up a server that requires OAuth. `mode` is how it identifies clients: `dynamic`, `known` or `document`.
fn oauth_server(transport: &str, mode: &str, mut settings: Value) -> (Machine, McpServer) {
    let machine = Machine::new(Vec::new());
    let server = McpServer::start(&machine, transport, &["--oauth", mode]);
    settings["oauth"] = json!(true);
    settings["oauth_callback_port"] = json!(free_port());
    server.install(&machine, settings);
    (machine, server)
}

fn log_in(machine: &Machine) {
    let stdout = approving(machine.spawn(&["mcp", "login", "rail"])).exits(0).stdout;
    assert!(stdout.ends_with("rail is connected.\n"), "{stdout}");
}

/// Runs a turn that calls `tool`, and returns the call's result.
fn result_of(machine: &Machine, tool: &str) -> String {
    machine.model.push(call(tool, "x"));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "--debug", "-y", "go"]).exits(0);
    machine.results().remove(0)
}

fn a_token_is_obtained_stored_refreshed_and_removed(transport: &str) {
    let (machine, server) = oauth_server(transport, "dynamic", json!({}));
    assert!(machine.crush(&["mcp", "list"]).exits(0).stdout.contains("`crush mcp login rail`"));
    log_in(&machine);
    let asked = &server.hears("path", "/authorize")["fields"];
    assert_eq!(json!([asked["client_id"], asked["scope"]]), json!(["registered", "read"]));
    let saved = machine.home.join(".local/share/crush/crush.json");
    assert!(std::fs::read_to_string(&saved).unwrap().contains("refresh-"));
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(result_of(&machine, "echo"), "echo: x");

    browse(&format!("{}/expire", server.origin));
    assert_eq!(result_of(&machine, "echo"), "echo: x");
    assert_eq!(server.hears("path", "/token")["fields"]["grant_type"], "refresh_token");
    let shown = machine.read(".crush/logs/crush.log") + &machine.crush(&["config"]).exits(0).stdout;
    assert!(!shown.contains("access-") && !shown.contains("refresh-"), "{shown}");

    machine.crush(&["mcp", "logout", "rail"]).exits(0);
    assert!(machine.crush(&["mcp", "list"]).stdout.contains("login"));
}

fn a_client_may_be_known_beforehand_or_by_its_document(transport: &str) {
    let known = json!({"oauth_client_id": "known", "oauth_client_secret": "$(echo known-secret)"});
    let document = json!({"oauth_client_metadata_url": "https://crush.invalid/client.json"});
    for (mode, settings, id) in [("known", known, "known"), ("document", document, "https://crush.invalid/client.json")]
    {
        let (machine, server) = oauth_server(transport, mode, settings);
        log_in(&machine);
        assert_eq!(server.hears("path", "/authorize")["fields"]["client_id"], id);
        browse(&format!("{}/expire", server.origin));
        assert_eq!(result_of(&machine, "echo"), "echo: x");
    }
    let (machine, _server) = oauth_server(transport, "known", json!({}));
    machine.crush(&["mcp", "login", "rail"]).exits(1).says("oauth_client_id");
}

fn a_step_up_keeps_the_scopes_that_were_granted(transport: &str) {
    let (machine, server) = oauth_server(transport, "dynamic", json!({}));
    log_in(&machine);
    assert!(result_of(&machine, "admin").contains("`crush mcp login rail`"));
    log_in(&machine);
    assert_eq!(server.hears("path", "/authorize")["fields"]["scope"], "read write");
    assert_eq!(result_of(&machine, "admin"), "admin: x");
}

fn a_token_never_goes_to_another_address(transport: &str) {
    let (machine, server) = oauth_server(transport, "dynamic", json!({}));
    log_in(&machine);
    let other = McpServer::start(&machine, transport, &["--oauth", "dynamic"]);
    let saved = "../home/.local/share/crush/crush.json";
    machine
        .write(saved, machine.read(saved).replace(&format!("{}/mcp", server.origin), &format!("{}/mcp", other.origin)));
    assert!(machine.crush(&["mcp", "list"]).stdout.contains("login"));
    assert_eq!(other.hears("path", "/mcp")["headers"]["authorization"], Value::Null);
}

fn the_interface_signs_in(transport: &str) {
    let (mut machine, _server) = oauth_server(transport, "dynamic", json!({}));
    machine.install("xdg-open", "printf %s \"$1\" > $HOME/part; mv $HOME/part $HOME/opened");
    machine.set("DISPLAY", ":none");
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("sign-in").press("/mcp").press_after_a_pause("\r").shows("Sign in, or").press_after_a_pause("\r");
    terminal.shows("/authorize").press_after_a_pause("\r");
    assert!(eventually(|| !machine.read("../home/opened").is_empty()), "{}", terminal.text());
    browse(&machine.read("../home/opened"));
    terminal.shows("11 tools");
}

on_each!(http sse: [
    a_token_is_obtained_stored_refreshed_and_removed,
    a_client_may_be_known_beforehand_or_by_its_document,
    a_step_up_keeps_the_scopes_that_were_granted,
    a_token_never_goes_to_another_address,
    the_interface_signs_in,
]);
