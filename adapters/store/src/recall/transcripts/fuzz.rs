//! The entry point through which the fuzzer feeds arbitrary bytes to the parsers of transcripts.

use crush_domain::environment::Environment;
use crush_domain::recall::{self, Credentials};
use crush_domain::session::message::{Message, MessageId};

use super::line::{Header, JsonLines};
use super::{claude_code, codex};

/// Checks that whatever a transcript holds can be indexed, and that no passage of it is empty.
pub fn transcripts(data: &[u8]) {
    let credentials = Credentials::new(Vec::new(), &Environment::default());
    let mut lines = JsonLines::new(data);
    while let Some(line) = lines.next_line().expect("bytes in memory can always be read") {
        for parse_line in [claude_code::parse_line, codex::parse_line] {
            let Some((role, parts)) = parse_line(&line.value, &mut Header::default()) else { continue };
            let message = Message::new(MessageId(String::new()), role, parts, 0);
            let passages = recall::passages(&message, |text| credentials.remove(text));
            assert!(passages.iter().all(|passage| !passage.text.is_empty()));
        }
    }
}

#[cfg(test)]
include!("../../../../../tests/fuzz/replay.rs");

#[test]
fn seeds_and_past_findings_pass() {
    replay("transcripts", transcripts);
}
