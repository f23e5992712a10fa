//! Tests with the plugins of Claude Code's official marketplace. No server of theirs is reached: the remote one is
//! turned off, and programs of ours stand in for `npx` and for the language server.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::kit::{McpServer, test_data};

/// A machine that has installed every plugin which the archive both lists and holds.
fn machine_with_all() -> Machine {
    let mut machine = machine();
    let market = beside(&machine, "market");
    std::fs::create_dir(&market).unwrap();
    let archive = test_data("compat/fixtures/claude-plugins-official.tar.xz");
    assert!(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(&market).status().unwrap().success());
    let server = McpServer::start(&machine, "stdio", &[]).command_line();
    machine.install("npx", &format!("echo \"$*\" > \"$HOME/npx\"; exec {server}"));
    machine.install("pyright-langserver", "exit 1");
    machine.set("GITHUB_PERSONAL_ACCESS_TOKEN", "unused");
    machine.configure(json!({"mcp": {"plugin_github_github": {"disabled": true}}}));

    machine.crush(&["plugin", "marketplace", "add", "../market"]).exits(0);
    let catalog: Value = machine.read("../market/.claude-plugin/marketplace.json").parse().unwrap();
    for entry in catalog["plugins"].as_array().unwrap() {
        if entry["source"].as_str().is_some_and(|path| market.join(path).is_dir()) {
            install(&machine, &format!("{}@claude-plugins-official", entry["name"].as_str().unwrap())).exits(0);
        }
    }
    assert_eq!(listed(&machine).as_array().unwrap().len(), 9);
    let config = machine.crush(&["config"]).exits(0).stdout;
    let remote: Vec<_> = config.lines().filter(|line| line.starts_with("mcp.") && line.contains(".url")).collect();
    assert!(remote.len() == 1 && remote[0].starts_with("mcp.plugin_github_github."), "{config}");
    machine
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn their_hooks_and_servers_work() {
    let machine = machine_with_all();
    let config = machine.crush(&["config"]).exits(0);
    assert_eq!(config.stderr, "");
    assert_has(&config.stdout, &["mcp.plugin_github_github.url", "lsp.pyright.command"]);
    assert_has(&machine.crush(&["mcp", "list"]).exits(0).stdout, &["mcp_plugin_playwright_playwright_"]);
    assert_eq!(machine.read("../home/npx"), "@playwright/mcp@latest\n");

    let rule = "---\nname: no-echo\nenabled: true\nevent: bash\npattern: echo\naction: block\n---\nNo echo here.\n";
    machine.write(".claude/hookify.no-echo.local.md", rule);
    assert_has(&echo(&machine), &["hook"]);
    assert_has(&machine.last_sent(), &["'explanatory' output style"]);

    // The loop's Stop hook removes the state of a loop that has reached its limit.
    let state = ".claude/ralph-loop.local.md";
    machine.write(state, "---\niteration: 1\nmax_iterations: 1\ncompletion_promise: null\n---\nAgain.\n");
    assert_eq!(result_of(&machine, bash("printf ran")), "ran");
    assert!(!machine.project.join(state).exists());
    // The caches that the Python hooks have left are not edits.
    machine.crush(&["plugin", "update"]).exits(0);
}

#[test]
#[ignore = "needs CRUSH_TEST_DATA"]
fn their_commands_agents_and_skills_are_offered_under_the_plugins_name() {
    let machine = machine_with_all();
    machine.model.push(Reply::text("Done."));
    machine.crush(&["run", "-y", "/feature-dev:feature-dev a teapot"]).exits(0);
    assert_has(&machine.last_sent(), &["Initial request: a teapot"]);
    let request = machine.model.requests().pop().unwrap().body.to_string();
    assert_has(&request, &["feature-dev:code-explorer", "pr-review-toolkit:code-reviewer", "hookify:writing-"]);
}
