//! Tests that run the real binary against an MCP server, once for each transport.

mod oauth;
mod revisions;

use serde_json::{Value, json};

use crate::kit::{Machine, McpServer, Reply, Terminal};

const ESC: &str = "\x1b";

fn call(tool: &str, text: &str) -> Reply {
    Reply::call(&format!("mcp_rail_{tool}"), json!({"text": text}))
}

/// Sets up a machine with the scripted MCP server. The model follows `script` and then says "Done.".
fn connected(transport: &str, script: impl IntoIterator<Item = Reply>) -> (Machine, McpServer) {
    let machine = Machine::new(script.into_iter().chain([Reply::text("Done.")]).collect());
    let server = McpServer::start(&machine, transport, &[]);
    server.install(&machine, json!({}));
    (machine, server)
}

/// Returns the MCP tools that the latest request offered to the model, without their prefix.
fn offered_tools(machine: &Machine) -> Vec<String> {
    let tools = machine.model.requests().pop().unwrap().tool_names();
    tools.iter().filter_map(|name| name.strip_prefix("mcp_rail_")).map(str::to_owned).collect()
}

fn tools_give_text_structures_and_errors(transport: &str) {
    let (machine, _server) = connected(transport, [call("echo", "héllo"), call("structured", ""), call("fail", "")]);
    machine.crush(&["run", "--allow", "mcp_rail_*", "go"]).exits(0).says("sold out");
    assert_eq!(machine.results(), ["echo: héllo", r#"{"free":3}"#, "sold out"]);
    assert_eq!(offered_tools(&machine).len(), 11, "there are three pages");
    assert!(machine.model.requests()[0].body["messages"][0].to_string().contains("Count seats before you book."));
}

fn a_tool_gives_an_image(transport: &str) {
    let (machine, _server) = connected(transport, [call("picture", "")]);
    machine.crush(&["run", "-y", "-m", "claude/two", "go"]).exits(0);
    assert!(machine.last_sent().contains(r#""media_type":"image/png","data":"iVBOR"#), "{}", machine.last_sent());
}

fn a_call_needs_permission(transport: &str) {
    let (machine, server) = connected(transport, [call("echo", "x")]);
    machine.crush(&["run", "go"]).exits(3).says("--allow 'mcp_rail_echo'");
    assert!(server.heard().iter().all(|entry| entry["method"] != "tools/call"));
}

fn settings_choose_among_the_tools(transport: &str) {
    let (machine, server) = connected(transport, [call("fail", "")]);
    server.install(&machine, json!({"enabled_tools": ["echo", "fail", "grow"], "disabled_tools": ["fail"]}));
    machine.crush(&["run", "-y", "--deny", "mcp_rail_grow", "go"]).exits(0);
    assert_eq!(offered_tools(&machine), ["echo"]);
    assert!(server.heard().iter().all(|entry| entry["method"] != "tools/call"));

    let heard = server.heard().len();
    server.install(&machine, json!({"disabled": true}));
    assert_eq!(machine.crush(&["mcp", "list"]).exits(0).stdout, "rail: disabled\n");
    assert_eq!(server.heard().len(), heard);
}

fn values_are_expanded(transport: &str) {
    let (mut machine, server) = connected(transport, [call("variable", "SEAT")]);
    machine.set("ROW", "twelve");
    let values = json!({"SEAT": "$ROW-$(echo b)"});
    server.install(&machine, if transport == "stdio" { json!({"env": values}) } else { json!({"headers": values}) });
    machine.crush(&["run", "-y", "go"]).exits(0);
    let sent = server.heard().into_iter().filter_map(|entry| Some(entry.get("headers")?["seat"].clone()));
    let seen: Vec<_> = if transport == "stdio" { vec![json!(machine.results()[0])] } else { sent.collect() };
    assert!(!seen.is_empty() && seen.iter().all(|value| value == "twelve-b"), "{seen:?}");
}

fn resources_are_listed_and_read(transport: &str) {
    let read = Reply::call("read_mcp_resource", json!({"mcp_name": "rail", "uri": "rail://timetable"}));
    let (machine, _server) =
        connected(transport, [Reply::call("list_mcp_resources", json!({"mcp_name": "rail"})), read]);
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), ["rail://timetable (Timetable)", "Trains leave at nine."]);
}

fn a_prompt_and_a_resource_are_chosen_in_the_interface(transport: &str) {
    let (machine, _server) = connected(transport, [Reply::text("Booked.")]);
    let mut terminal = Terminal::start(&machine, &[]);
    terminal.shows("11 tools").press("/trip").shows("Plan a journey").press("\r").shows("city");
    terminal.press_after_a_pause("Oslo\r").shows("Booked.");
    assert!(machine.last_sent().contains("Take me to Oslo"));
    terminal.press("see @timet").shows("rail/Timetable").press("\t").press_after_a_pause("\r").shows("Done.");
    assert!(machine.last_sent().contains("Trains leave at nine."), "{}", machine.last_sent());
}

fn a_changed_list_reaches_the_model(transport: &str) {
    let (machine, _server) = connected(transport, [call("grow", ""), Reply::text("Grown."), call("sprout", "up")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("11 tools").send("grow").shows("Grown.");
    terminal.press("/mcp").press_after_a_pause("\r").shows("12 tools").press(ESC).press_after_a_pause("");
    terminal.send("use it").shows("Done.");
    assert!(machine.last_sent().contains("You have a new tool.\\n## mcp_rail_sprout"));
    assert_eq!(machine.results()[1], "sprout: up");
}

fn progress_shows_and_a_cancel_reaches_the_server(transport: &str) {
    let (machine, server) = connected(transport, [call("slow", "")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("11 tools").send("go").shows("1 of 4 warming up").press(ESC).press_after_a_pause(ESC);
    let cancelled = server.hears("method", "notifications/cancelled");
    assert_eq!(cancelled["params"]["requestId"], server.hears("method", "tools/call")["id"]);
    terminal.shows("Cancelled").send("again").shows("Done.");
}

fn a_server_asks_the_user(transport: &str) {
    let (machine, _server) = connected(transport, [call("ask", "")]);
    let mut terminal = Terminal::start(&machine, &["--yolo"]);
    terminal.shows("11 tools").send("go").shows("rail asks: How many?").answer("two\r");
    terminal.shows("must be a whole number").answer("2\r").shows("Done.");
    assert_eq!(machine.results(), [r#"{"action": "accept", "content": {"seats": 2}}"#]);

    machine.model.push(call("ask", ""));
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert_eq!(machine.results(), [r#"{"action": "decline"}"#]);
}

fn a_silent_call_times_out(transport: &str) {
    let (machine, server) = connected(transport, [call("slow", ""), call("echo", "still here")]);
    server.install(&machine, json!({"timeout": 2}));
    machine.crush(&["run", "-y", "go"]).exits(0);
    assert!(machine.results()[0].contains("timed out"), "{:?}", machine.results());
    assert_eq!(machine.results()[1], "echo: still here");
}

fn a_flood_or_a_crash_costs_only_that_call(transport: &str) {
    let view = Reply::call("ls", json!({}));
    let (machine, _server) = connected(transport, [call("flood", ""), call("echo", "on"), call("crash", ""), view]);
    machine.write("kept.txt", "");
    machine.crush(&["run", "-y", "go"]).exits(0);
    let results = machine.results();
    assert!([0, 2].iter().all(|&at| results[at].starts_with("The MCP server rail failed")), "{results:?}");
    assert!(!results[0].contains("timed out") && !results[0].contains("Transport"), "{results:?}");
    assert!(results[1] == "echo: on" && results[3].contains("kept.txt"), "{results:?}");
}

fn the_list_shows_its_state_and_tools(transport: &str) {
    let (machine, _server) = connected(transport, []);
    let listed = machine.crush(&["mcp", "list"]).exits(0).stdout;
    assert!(listed.starts_with("rail: connected (11 tools, 1 prompts, 1 resources)\n  mcp_rail_echo\n"), "{listed}");
    let listed: Value = machine.crush(&["mcp", "list", "--json"]).exits(0).stdout.parse().unwrap();
    assert_eq!((&listed[0]["state"], &listed[0]["tools"][1]), (&json!("connected"), &json!("mcp_rail_picture")));
}

/// Generates a module of the listed tests for each transport.
macro_rules! on_each {
    ($($transport:ident)+: $tests:tt) => { $(crate::contracts::mcp::on_each!(@ $transport $tests);)+ };
    (@ $transport:ident [$($test:ident,)+]) => {
        mod $transport {
            $(#[test]
            fn $test() {
                super::$test(stringify!($transport));
            })+
        }
    };
}
use on_each;

on_each!(stdio http sse: [
    tools_give_text_structures_and_errors,
    a_tool_gives_an_image,
    a_call_needs_permission,
    settings_choose_among_the_tools,
    values_are_expanded,
    resources_are_listed_and_read,
    a_prompt_and_a_resource_are_chosen_in_the_interface,
    a_changed_list_reaches_the_model,
    progress_shows_and_a_cancel_reaches_the_server,
    a_server_asks_the_user,
    a_silent_call_times_out,
    a_flood_or_a_crash_costs_only_that_call,
    the_list_shows_its_state_and_tools,
]);
