//! Runs one project that is set up for Claude Code through the real Claude Code and through us, against the same
//! scripted model, and compares what happens. Each known difference is an entry in the test that shows it.

mod hooks;
mod instructions;
mod permissions;
mod project;

use serde_json::{Value, json};

use super::other_agents::program;
use crate::kit::{Machine, Ran, Reply};

/// Claude Code offers `Glob` and `Grep` only when they are asked for.
const CLAUDE_TOOLS: &str = "Agent,Bash,Edit,Glob,Grep,Read,Skill,Write";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Agent {
    ClaudeCode,
    Crush,
}

impl Agent {
    /// Runs one unattended turn in a new, trusted copy of the project. The model gives `replies` and then an answer.
    /// `replies` is told the project's path, since Claude Code's tools take absolute paths.
    fn run(self, prompt: &str, replies: impl FnOnce(&str) -> Vec<Reply>) -> Machine {
        let mut machine = Machine::new(Vec::new());
        project::write(&machine);
        for reply in replies(machine.project.to_str().unwrap()).into_iter().chain([Reply::text("Done.")]) {
            machine.model.push(reply.usage(10, 10));
        }
        // Anything that either agent tries to fetch goes to our own server.
        machine.env.extend(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, machine.model.origin())));
        machine.set("NO_PROXY", "127.0.0.1");
        machine.set("TMPDIR", machine.home.to_str().unwrap().to_owned());
        let ran = match self {
            Self::ClaudeCode => run_claude_code(&mut machine, prompt),
            Self::Crush => {
                machine.crush(&["trust"]).exits(0);
                machine.crush(&["run", "--model", "claude/two", prompt])
            }
        };
        assert_eq!(ran.stdout.trim(), "Done.", "{self:?}: {ran:#?}");
        machine
    }
}

fn run_claude_code(machine: &mut Machine, prompt: &str) -> Ran {
    let trust = json!({"projects": {machine.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    machine.write("../home/.claude.json", trust.to_string());
    machine.env.extend([("ANTHROPIC_BASE_URL", machine.model.origin()), ("ANTHROPIC_API_KEY", Machine::KEY.into())]);
    let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"];
    machine.env.extend(quiet.map(|name| (name, "1".into())));
    machine.program = program("claude-code", "claude");
    machine.crush(&["-p", prompt, "--tools", CLAUDE_TOOLS])
}

/// Returns the `tool_result` blocks of the last request, in their order.
fn results(machine: &Machine) -> Vec<Value> {
    let request = machine.model.requests().pop().unwrap();
    let messages = request.body["messages"].as_array().unwrap();
    let blocks = messages.iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.filter(|block| block["type"] == "tool_result").cloned().collect()
}

/// Returns the events that the project's logging hook has got, with `PROJECT` in place of the project's path.
fn events(machine: &Machine) -> Vec<Value> {
    let log = machine.read("../home/events").replace(machine.project.to_str().unwrap(), "PROJECT");
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Builds a call that hands `prompt` to the project's sub-agent, and waits for it.
fn review(prompt: &str) -> Reply {
    let input =
        json!({"description": "Review", "prompt": prompt, "subagent_type": "reviewer", "run_in_background": false});
    Reply::call("Agent", input)
}
