//! Runs the binary against a server on the official MCP SDK that speaks only the 2026-07-28 revision.

use serde_json::json;

use super::{Server, installed, node};
use crate::kit::{Machine, Reply, Terminal};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/mcp_sdk_server.cjs");

#[test]
#[ignore = "run by tests/interop.sh"]
fn its_tools_questions_and_changing_lists_work_over_stdio_and_http() {
    let modules = installed("mcp-sdk/node_modules");
    let remote = Server::start("/", |port| {
        let mut command = node();
        command.arg(SCRIPT).env("NODE_PATH", &modules).env("PORT", port.to_string());
        command
    });
    let transports = [
        json!({"command": installed("node/bin/node"), "args": [SCRIPT], "env": {"NODE_PATH": modules}}),
        json!({"type": "http", "url": format!("http://127.0.0.1:{}/mcp", remote.port)}),
    ];
    for server in transports {
        let calls = Reply::call("mcp_rail_sum", json!({"a": 2, "b": 40}))
            .and_call("read_mcp_resource", json!({"mcp_name": "rail", "uri": "rail://timetable"}))
            .and_call("mcp_rail_book", json!({}));
        let machine = Machine::new(vec![calls, Reply::text("Done.")]);
        machine.configure(json!({"mcp": {"rail": server}}));
        machine.crush(&["run", "-y", "go"]).exits(0);
        assert_eq!(machine.results(), ["42", "Trains leave at nine.", "decline undefined"], "{server}");
        assert!(machine.last_sent().contains("Count seats before you book."));

        machine.model.push(Reply::call("mcp_rail_book", json!({})));
        machine.model.push(Reply::call("mcp_rail_grow", json!({})));
        machine.model.push(Reply::text("Booked."));
        let mut terminal = Terminal::start(&machine, &["--yolo"]);
        terminal.shows("3 tools").send("go").shows("rail asks: How many?").answer("2\r").shows("Booked.");
        assert_eq!(machine.results(), ["accept 2", "grown"], "{server}");
        terminal.press("\x04").shows("4 tools");
    }
}
