//! The official conformance suite for MCP clients. It starts a server and runs [`client`] against it.

use serde_json::{Value, json};

use super::{installed, node};
use crate::kit::{Machine, Reply, Terminal, approving, free_port};

/// The suite's core scenarios, except `sse-retry`, which depends on timing.
const SCENARIOS: &str = "initialize tools_call elicitation-sep1034-client-defaults auth/metadata-default \
    auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 auth/basic-cimd auth/pre-registration \
    auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none \
    auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined \
    auth/scope-step-up auth/scope-retry-limit";

/// Set `CRUSH_MCP_SCENARIOS`, for example to `sse-retry`, to run other scenarios.
#[test]
#[ignore = "run by tests/interop.sh"]
fn the_core_scenarios_pass() {
    let results = tempfile::tempdir().unwrap();
    let tests = std::env::current_exe().unwrap();
    // The suite adds the server's address as a last argument.
    let launcher = results.path().join("client.sh");
    let launch = format!("SERVER_URL=$1 exec '{}' --ignored --exact interop::mcp_conformance::client", tests.display());
    std::fs::write(&launcher, launch).unwrap();
    let scenarios = std::env::var("CRUSH_MCP_SCENARIOS").unwrap_or(SCENARIOS.into());
    let mut failures = Vec::new();
    for scenario in scenarios.split_whitespace() {
        let mut suite = node();
        suite.arg(installed("npm/node_modules/.bin/conformance")).current_dir(&results);
        suite.args(["client", "--scenario", scenario, "--command", &format!("/bin/sh {}", launcher.display())]);
        let output = suite.output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if !output.status.success() || !said.contains("OVERALL: PASSED") {
            failures.push(format!("{scenario}:\n{said}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Does what a user would: signs in when told to, and has a model call every tool.
#[test]
#[ignore = "run by the conformance suite"]
fn client() {
    let [url, scenario, context] = ["SERVER_URL", "MCP_CONFORMANCE_SCENARIO", "MCP_CONFORMANCE_CONTEXT"]
        .map(|name| std::env::var(name).unwrap_or_default());
    let machine = Machine::new(Vec::new());
    let context = context.parse::<Value>().unwrap_or_default();
    let server = json!({
        "type": "http", "url": url, "oauth": scenario.starts_with("auth/"), "oauth_callback_port": free_port(),
        "oauth_client_id": context["client_id"], "oauth_client_secret": context["client_secret"],
        "oauth_client_metadata_url": "https://conformance-test.local/client-metadata.json",
    });
    machine.configure(json!({"mcp": {"suite": server}}));
    let use_tools = || {
        if approving(machine.spawn(&["mcp", "login", "suite"])).code != Some(0) {
            return vec!["crush mcp login".into()];
        }
        let listed: Value = machine.crush(&["mcp", "list", "--json"]).exits(0).stdout.parse().unwrap();
        for tool in listed[0]["tools"].as_array().unwrap() {
            machine.model.push(Reply::call(tool.as_str().unwrap(), json!({"a": 2, "b": 3})));
        }
        machine.model.push(Reply::text("Done."));
        if scenario.starts_with("elicitation") {
            // Only a person can accept the defaults: ctrl+left skips to the form's last tab, and `y` sends it.
            let mut terminal = Terminal::start(&machine, &["--yolo"]);
            terminal.shows(" tool").send("go").answer("\x1b[1;5D").shows("Send this to").press("y").shows("Done.");
        } else {
            machine.crush(&["run", "-y", "go"]).exits(0);
        }
        machine.results()
    };
    let mut results = use_tools();
    if results.iter().any(|result| result.contains("crush mcp login")) {
        results = use_tools();
    }
    let is_served =
        results.iter().all(|result| !result.contains("crush mcp login") && !result.contains("suite failed"));
    assert_eq!(is_served, scenario != "auth/scope-retry-limit", "{results:?}");
}
