//! Compares which calls the project's settings allow, ask about and deny.

use serde_json::{Value, json};

use self::Verdict::{Allowed, Asked, Denied};
use super::{Agent, events, results};
use crate::kit::{Machine, Reply};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Allowed,
    /// The call needs approval, and is refused because nobody is there to give it.
    Asked,
    Denied,
}

/// Each row holds a tool, its command or path, and Claude Code's verdict.
const CALLS: [(&str, &str, Verdict); 26] = [
    ("Bash", "printenv SHOP_STAGE SHOP_REGION", Allowed),
    ("Bash", "make test", Allowed),
    ("Bash", "make test lint", Allowed),
    ("Bash", "make testing", Asked),
    ("Bash", "make lint", Allowed),
    ("Bash", "make lint deploy", Asked),
    ("Bash", "make clean", Denied),
    ("Bash", "make test && make lint", Allowed),
    ("Bash", "make test && make deploy", Asked),
    ("Bash", "make test; rm VERSION", Denied),
    ("Bash", "echo $(rm VERSION)", Denied),
    ("Bash", "timeout 60 make test", Allowed),
    ("Bash", "git status", Allowed),
    ("Bash", "git tag nightly", Allowed),
    ("Bash", "git tag release-1", Asked),
    ("Bash", "cat secrets/prices.txt", Denied),
    ("Read", "src/api/cart.ts", Allowed),
    ("Read", "secrets/prices.txt", Denied),
    ("Read", "../home/.gitconfig", Asked),
    ("Write", "src/api/order.ts", Allowed),
    ("Write", "src/billing/invoice.ts", Asked),
    ("Write", "src/generated/types.ts", Denied),
    ("Write", "README.md", Asked),
    ("mcp__stock__count", "", Allowed),
    ("mcp__stock__order", "", Asked),
    ("mcp__stock__wipe", "", Denied),
];

/// The calls on which our verdict differs, each with that verdict.
const KNOWN_DIFFERENCES: [(&str, Verdict); 0] = [];

fn input(tool: &str, subject: &str, project: &str) -> Value {
    match tool {
        "Bash" => json!({"command": subject}),
        "Read" => json!({"file_path": format!("{project}/{subject}")}),
        "Write" => json!({"file_path": format!("{project}/{subject}"), "content": "export {};\n"}),
        _ => json!({}),
    }
}

/// Tells the verdict on a call from its `result`, and from whether the `PermissionRequest` hook heard of it.
fn verdict(machine: &Machine, tool: &str, subject: &str, result: &Value) -> Verdict {
    if result["is_error"] != true {
        return Allowed;
    }
    let was_asked = events(machine).iter().any(|event| {
        let input = &event["tool_input"];
        let is_same_call = match input["file_path"].as_str() {
            Some(path) => path.ends_with(subject.trim_start_matches("..")),
            None => input["command"].as_str().unwrap_or_default() == subject,
        };
        event["hook_event_name"] == "PermissionRequest" && event["tool_name"] == tool && is_same_call
    });
    if was_asked { Asked } else { Denied }
}

#[test]
#[ignore = "needs Claude Code"]
fn the_same_calls_are_allowed_asked_about_and_denied() {
    let mut wrong = Vec::new();
    for agent in [Agent::ClaudeCode, Agent::Crush] {
        let machine = agent.run("Get the shop ready.", |project| {
            CALLS.map(|(tool, subject, _)| Reply::call(tool, input(tool, subject, project))).into()
        });
        let results = results(&machine);
        assert_eq!(results.len(), CALLS.len(), "{agent:?}");
        for ((tool, subject, theirs), result) in CALLS.into_iter().zip(&results) {
            let expected = match KNOWN_DIFFERENCES.iter().find(|(known, _)| *known == subject) {
                Some((_, ours)) if agent == Agent::Crush => *ours,
                _ => theirs,
            };
            let found = verdict(&machine, tool, subject, result);
            if found != expected {
                wrong.push(format!("{agent:?}: {tool} {subject} is {found:?}: {}", result["content"]));
            }
        }
        assert!(results[0].to_string().contains(r"local\nnorth"), "{agent:?}: {}", results[0]);
        assert!(machine.project.join("VERSION").exists() && !machine.last_sent().contains("wholesale"), "{agent:?}");
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
