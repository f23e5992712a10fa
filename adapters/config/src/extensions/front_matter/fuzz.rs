//! The entry point through which the fuzzer tests the parser of front matter.

use crush_domain::extension::agent_definition::{self, AgentDefinition};
use crush_domain::extension::skill;

use super::{body, parse, split};

/// Checks that no input causes a panic, that the body is the end of the text, and that an error is one line.
pub fn front_matter(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    assert!(text.ends_with(body(&text)));
    let Some((yaml, rest)) = split(&text) else { return };
    match parse::<agent_definition::FrontMatter>(yaml) {
        Ok(front) => {
            // The definition may be invalid. Only a panic would be a finding.
            let _ = AgentDefinition::new(front, rest, &mut Vec::new());
        }
        Err(error) => assert!(!error.contains('\n'), "{error}"),
    }
    if let Err(error) = parse::<skill::FrontMatter>(yaml) {
        assert!(!error.contains('\n'), "{error}");
    }
}

#[cfg(test)]
include!("../../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("front_matter", front_matter);
}
