//! Compares which of the project's texts reach the model, and when.

use serde_json::json;

use super::{Agent, review};
use crate::kit::Reply;

/// Each marker, with the number of the first request that holds it. The model reads a file in `src/api` after request
/// 0, loads the skill after request 1, and starts the sub-agent after request 2.
const FIRST_SEEN: [(&str, Option<usize>); 20] = [
    ("ROOT_MEMORY", Some(0)),
    ("HTML_COMMENT", None),
    ("IMPORTED_FILE", Some(0)),
    ("QUOTED_IMPORT", None),
    ("FOLDER_MEMORY", Some(0)),
    ("LOCAL_MEMORY", Some(0)),
    ("SUBFOLDER_MEMORY", Some(1)),
    ("UNVISITED_MEMORY", None),
    ("PLAIN_RULE", Some(0)),
    ("MATCHING_RULE", Some(1)),
    ("UNMATCHED_RULE", None),
    ("SKILL_DESCRIPTION", Some(0)),
    ("SKILL_BODY", Some(2)),
    ("AGENT_DESCRIPTION", Some(0)),
    ("AGENT_BODY", Some(3)),
    ("COMMAND_BODY", Some(0)),
    ("FIRST=cart", Some(0)),
    ("SECOND=staging", Some(0)),
    ("ALL=cart staging", Some(0)),
    ("SHELL_OUTPUT", Some(0)),
];

#[test]
#[ignore = "needs Claude Code"]
fn the_same_instructions_reach_the_model() {
    for agent in [Agent::ClaudeCode, Agent::Crush] {
        let machine = agent.run("/ship cart staging", |project| {
            let read = |path: &str| Reply::call("Read", json!({"file_path": format!("{project}/{path}")}));
            // Known difference: our model loads a skill by reading its file, and has no tool for that.
            let load_skill = match agent {
                Agent::ClaudeCode => Reply::call("Skill", json!({"skill": "migrate"})),
                Agent::Crush => read(".claude/skills/migrate/SKILL.md"),
            };
            vec![read("src/api/cart.ts"), load_skill, review("Review the cart."), Reply::text("It is fine.")]
        });
        let requests = machine.model.requests();
        let mut wrong = Vec::new();
        for (marker, expected) in FIRST_SEEN {
            let first_seen = requests.iter().position(|request| request.raw_body.contains(marker));
            if first_seen != expected {
                wrong.push((marker, first_seen));
            }
        }
        assert_eq!(wrong, [], "{agent:?}");
    }
}
