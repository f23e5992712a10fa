//! The fuzzer's way in.

use crush_domain::extension::agent_definition::{self, AgentDefinition};
use crush_domain::extension::skill;

use super::{body, parse, split};

/// The body is the end of the text, and a fault is told on one line.
pub fn front_matter(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    assert!(text.ends_with(body(&text)));
    let Some((yaml, rest)) = split(&text) else { return };
    let agent =
        parse::<agent_definition::FrontMatter>(yaml).map(|front| AgentDefinition::new(front, rest, &mut Vec::new()));
    for fault in [parse::<skill::FrontMatter>(yaml).err(), agent.err()].into_iter().flatten() {
        assert!(!fault.contains('\n'), "{fault}");
    }
}

#[cfg(test)]
include!("../../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("front_matter", front_matter);
}
