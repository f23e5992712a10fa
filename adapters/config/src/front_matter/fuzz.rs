//! The entry point through which the fuzzer tests the parser of front matter.

use crush_domain::extension::agent_definition::AgentDefinition;
use crush_domain::extension::claude_command::{Keys, Template, Values};
use crush_domain::extension::origin::Origin;
use crush_domain::extension::skill::Source;

use super::{body, parse};

/// Checks that no input causes a panic, that the body is the end of the text, and that an error is one line.
pub fn front_matter(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    assert!(text.ends_with(body(&text)));
    let (Ok(mut agent), Ok(mut command)) = (parse(&text), parse(&text)) else { return };
    let origin = Origin::crush(Source::User);
    if let Err(error) = AgentDefinition::new(&mut agent.front, agent.body, &origin, &mut Vec::new()) {
        assert!(!error.contains('\n'), "{error}");
    }
    // The command may be invalid. Only a panic would be a finding.
    let Ok(keys) = Keys::read(&mut command.front, &origin) else { return };
    let values =
        Values { text: "a 'b", words: &["a".into(), "'b".into()], names: &keys.argument_names, variables: &[] };
    let _ = Template::parse(command.body).fill(values);
}

#[cfg(test)]
include!("../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("front_matter", front_matter);
}
