//! Runs the binary against the reference MCP server, `server-everything`, on each transport.

use serde_json::json;

use super::{Server, installed, node};
use crate::kit::{Machine, Reply, Terminal};

const SCRIPT: &str = "npm/node_modules/.bin/mcp-server-everything";

fn serve(mode: &str) -> Server {
    Server::start("/", |port| {
        let mut command = node();
        command.arg(installed(SCRIPT)).arg(mode).env("PORT", port.to_string());
        command
    })
}

#[test]
#[ignore = "run by tests/interop.sh"]
fn its_tools_resources_and_prompts_work_on_every_transport() {
    let streamable = serve("streamableHttp");
    let legacy = serve("sse");
    let transports = [
        json!({"command": installed("node/bin/node"), "args": [installed(SCRIPT), "stdio"]}),
        json!({"type": "http", "url": format!("http://127.0.0.1:{}/mcp", streamable.port)}),
        json!({"type": "sse", "url": format!("http://127.0.0.1:{}/sse", legacy.port)}),
    ];
    for server in transports {
        let calls = Reply::call("mcp_all_get-sum", json!({"a": 2, "b": 40}))
            .and_call("mcp_all_get-structured-content", json!({"location": "Chicago"}))
            .and_call("mcp_all_trigger-long-running-operation", json!({"duration": 1, "steps": 2}))
            .and_call("list_mcp_resources", json!({"mcp_name": "all"}))
            .and_call("read_mcp_resource", json!({"mcp_name": "all", "uri": "demo://resource/dynamic/text/1"}))
            .and_call("mcp_all_get-tiny-image", json!({}));
        let machine = Machine::new(vec![calls, Reply::text("Done."), Reply::text("Sunny.")]);
        machine.configure(json!({"mcp": {"all": server}}));
        machine.crush(&["run", "-y", "go"]).exits(0);
        let expected = ["42", "temperature", "completed", "demo://resource/static/", "Resource 1", "image"];
        let results = machine.results();
        assert!(expected.iter().enumerate().all(|(at, part)| results[at].contains(part)), "{server}: {results:#?}");
        assert!(machine.last_sent().contains("data:image/png;base64,"));

        let mut terminal = Terminal::start(&machine, &[]);
        terminal.shows(" tools").press("/args-prompt").press_after_a_pause("\r").shows("city");
        terminal
            .press_after_a_pause("Oslo")
            .press_after_a_pause("\r")
            .press_after_a_pause("\r")
            .shows("Sunny.")
            .press("\x03")
            .press_after_a_pause("\x03")
            .exits(0);
        assert!(machine.last_sent().contains("weather in Oslo"), "{}", machine.last_sent());
    }
}
