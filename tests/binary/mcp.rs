//! Tests of MCP servers that misbehave or offer many tools, and of Docker's MCP catalog.

use serde_json::{Value, json};

use super::new_machine;
use crate::kit::{McpServer, Reply, Terminal, is_running};

#[test]
fn a_bad_server_loses_only_its_own_tools_and_leaves_no_process() {
    let machine = new_machine(vec![Reply::call("mcp_chatty_echo", json!({"text": "hi"})), Reply::text("Done.")]);
    let good = McpServer::start(&machine, "stdio", &[]);
    machine.write("launch.sh", format!(". ./$1.sh; exec {}", good.command_line()));
    let launched = |name| (name, json!({"command": "sh", "args": ["launch.sh", name]}));
    machine.write("chatty.sh", "echo Welcome to the server; (trap '' TERM; exec sleep 600) & echo $! > child.pid");
    machine.write("hanging.sh", "echo $$ > hanging.pid; echo loading >&2; trap '' TERM; exec sleep 600");
    machine.write("dying.sh", "echo \"no database for $TOKEN\" >&2; exit 3");
    machine.write("flooding.sh", "echo $$ > flooding.pid; exec yes");
    let mut servers: Value = ["chatty", "hanging", "dying", "flooding"].into_iter().map(launched).collect();
    servers["hanging"]["timeout"] = json!(1);
    servers["flooding"]["timeout"] = json!(1);
    servers["dying"]["env"] = json!({"TOKEN": "hunter2-hunter2"});
    servers["missing"] = json!({"command": "no-such-server"});
    machine.configure(json!({"mcp": servers}));

    let ran = machine.crush(&["run", "-y", "go"]).exits(0).says("cannot run no-such-server").says("flooding");
    let ran = ran.says("did not answer within 1 s; stderr: loading").says("exited with 3; stderr: no database for");
    assert!(!(ran.stderr + &machine.read(".crush/logs/crush.log")).contains("hunter2"));
    assert_eq!(machine.results(), ["echo: hi"]);
    assert!(["child.pid", "hanging.pid", "flooding.pid"].iter().all(|file| !is_running(&machine.project.join(file))));
}

#[test]
fn a_server_that_crashed_is_started_again() {
    let calls = ["crash", "echo"].map(|tool| Reply::call(&format!("mcp_rail_{tool}"), json!({"text": "hi"})));
    let machine = new_machine(calls.into_iter().chain([Reply::text("Done.")]).collect());
    McpServer::start(&machine, "stdio", &[]).install(&machine, json!({}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert!(machine.results()[0].ends_with("exited with 7; stderr: out of seats"), "{:?}", machine.results());
    assert_eq!(machine.results()[1], "echo: hi");
}

#[test]
fn the_interface_does_not_wait_for_a_server() {
    let machine = new_machine(vec![Reply::text("Hello there.")]);
    machine.write("hang.sh", "echo $$ > pid; exec sleep 600");
    machine.configure(json!({"mcp": {"slow": {"command": "sh", "args": ["hang.sh"], "timeout": 600}}}));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("starting").send("hi").shows("Hello there.").press("\x03").press_after_a_pause("\x03").exits(0);
    assert!(!is_running(&machine.project.join("pid")));
}

#[test]
fn two_hundred_tools_add_little_to_a_request_and_one_is_found_and_called() {
    let machine = new_machine(vec![Reply::text("None.")]);
    machine.crush(&["run", "go"]).exits(0);
    let nouns = "invoice ticket customer branch release comment label project webhook secret";
    let verbs = "create update delete archive restore list count export import merge \
        split assign watch lock unlock approve reject rename copy refund";
    let names = nouns.split(' ').flat_map(|noun| verbs.split(' ').map(move |verb| format!("{verb}_{noun}_record")));
    McpServer::start(&machine, "stdio", &["--tools", &names.collect::<Vec<_>>().join(" ")])
        .install(&machine, json!({}));
    let wanted = "mcp_rail_refund_ticket_record";
    machine.model.push(Reply::call("tool_search", json!({"query": "refund a ticket"})));
    machine.model.push(Reply::call(wanted, json!({"text": "7"})).and_call("mcp_rail_lock_label_record", json!({})));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-y", "go"]).exits(0);

    let requests = machine.model.requests();
    let results = machine.results();
    assert!(requests[1].bytes - requests[0].bytes < 6000, "{} against {}", requests[1].bytes, requests[0].bytes);
    assert!(results[0].lines().nth(1).unwrap().starts_with(wanted), "{results:?}");
    assert!(results[0].contains(&format!("## {wanted}\n")) && requests[1].body["tools"] == requests[2].body["tools"]);
    assert_eq!(results[1..], ["refund_ticket_record: 7", "lock_label_record: "]);
}

#[test]
fn a_long_name_gets_an_alias_that_leads_back_to_it() {
    let machine = new_machine(Vec::new());
    let long = "list.every_open_pull_request_".repeat(3);
    McpServer::start(&machine, "stdio", &["--tools", &format!("{long}a {long}b")]).install(&machine, json!({}));
    let listed: Value = machine.crush(&["mcp", "list", "--json"]).stdout.parse().unwrap();
    let alias = listed[0]["tools"][1].as_str().unwrap();
    assert!(alias.len() <= 64 && !alias.contains('.') && listed[0]["tools"][0] != alias);
    for reply in [Reply::call(alias, json!({})), Reply::text("Done.")] {
        machine.model.push(reply);
    }
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), [format!("{long}b: ")]);
}

#[test]
fn a_memory_add_on_is_called_and_reported() {
    let calls = Reply::call("mcp_deja_recall", json!({"text": "go build"})).and_call("crush_info", json!({}));
    let machine = new_machine(vec![calls, Reply::text("Done.")]);
    let mut server = McpServer::start(&machine, "stdio", &["--tools", "recall"]).config.clone();
    server["type"] = "stdio".into();
    machine.configure(json!({"mcp": {"deja": server}}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results()[0], "recall: go build");
    assert!(machine.results()[1].contains("deja = connected (1 tools, 0 resources)"));
}

#[test]
fn dockers_catalog_is_turned_on_and_off() {
    let mut machine = new_machine(Vec::new());
    let server = McpServer::start(&machine, "stdio", &["--tools", "mcp-find mcp-add"]);
    machine.install("docker", &format!("test \"$*\" = 'mcp gateway run' || exit 0\nexec {}", server.command_line()));
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("◆ one").press("/docker").shows("Enable Docker").press("\r").shows("2 tools");
    assert!(machine.crush(&["mcp", "list"]).stdout.contains("mcp_docker_mcp-find"));
    terminal.press("/docker").shows("Disable Docker").press("\r").shows("catalog is off");
    assert_eq!(machine.crush(&["mcp", "list"]).stdout, "No MCP server is configured.\n");
}

#[test]
fn a_tools_error_does_not_give_away_a_secret() {
    let machine = new_machine(vec![Reply::call("mcp_rail_fail", json!({"text": "TOKEN"})), Reply::text("Done.")]);
    McpServer::start(&machine, "stdio", &[]).install(&machine, json!({"env": {"TOKEN": "hunter2-hunter2"}}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), ["sold out[redacted]"]);
}
