//! Tests of servers that speak only a revision without the `initialize` handshake, beside those that speak an older one.

use serde_json::json;

use super::{call, connected, on_each};
use crate::kit::{Machine, McpServer, Reply};

fn speaking_only(revision: &str, transport: &str, script: Vec<Reply>) -> (Machine, McpServer) {
    let machine = Machine::new(script);
    let server = McpServer::start(&machine, transport, &["--only", revision]);
    server.install(&machine, json!({}));
    (machine, server)
}

fn a_server_without_a_handshake_is_called_and_answered(transport: &str) {
    let script = vec![call("echo", "hi"), call("ask", ""), call("ask", "again"), Reply::text("Done.")];
    let (machine, _server) = speaking_only("2026-07-28", transport, script);
    machine.crush(&["run", "-y", "go"]).exits(0);
    let endless = "The MCP server rail failed: it still wanted more input after 10 rounds";
    assert_eq!(machine.results(), ["echo: hi", r#"held {"action": "decline"}"#, endless]);
}

fn an_older_server_gets_only_its_handshake(transport: &str) {
    let (machine, server) = connected(transport, []);
    machine.crush(&["mcp", "list"]).exits(0);
    let heard = server.heard();
    let count = |method: &str| heard.iter().filter(|entry| entry["method"] == method).count();
    assert_eq!(["initialize", "server/discover", "subscriptions/listen"].map(count), [1, 0, 0]);
}

fn an_unknown_revision_is_named(transport: &str) {
    let (machine, _server) = speaking_only("2031-01-01", transport, Vec::new());
    let listed = machine.crush(&["mcp", "list"]).stdout;
    assert!(listed.contains("only unknown revisions of MCP (2031-01-01)"), "{listed}");
}

on_each!(stdio http: [
    a_server_without_a_handshake_is_called_and_answered,
    an_older_server_gets_only_its_handshake,
    an_unknown_revision_is_named,
]);
